"""The files of a prepared dataset."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec

from dataprep.errors import DataprepError, UsageError
from dataprep.files import StrPath

LOOSE_FORMAT = 1  # one file for each clip
PACKED_FORMAT = 2  # the clips lie in tar files
COLUMNS_FORMAT = 3  # passes have added columns, which dataset.json declares, or the clips have tracks
NEWEST_FORMAT = COLUMNS_FORMAT
MANIFEST = "manifest.jsonl"
REJECTED = "rejected.jsonl"
DESCRIPTION = "dataset.json"
REPORT = "report.html"
CORRECTIONS = "corrections.csv"
STATE = ".state"
REJECTED_CLIPS = "rejected-clips.jsonl"  # in the state folder

T = TypeVar("T")
SHARED_TRACK = "shared_track"  # a key of `extra`

_Bytes = Annotated[int, msgspec.Meta(ge=0)]


class ClipPlace(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """Where a clip's WAV or FLAC file lies: it is the file at `path`, or a range of the bytes of that pack."""

    path: str  # as `audio_filepath` in the manifest
    offset: int | None = None
    size: int | None = None

    @property
    def is_packed(self) -> bool:
        """Also where a user's copy of the row has lost the offset, so that a pack is never taken for a clip."""
        return self.offset is not None or self.path.endswith(".tar")


class Row(msgspec.Struct, kw_only=True, gc=False):
    """One line of manifest.jsonl. The defaults let a user's own trimmed copy be read too."""

    id: str
    audio_filepath: str
    audio_offset: _Bytes | msgspec.UnsetType = msgspec.UNSET  # only a packed clip has these two
    audio_size: _Bytes | msgspec.UnsetType = msgspec.UNSET
    duration: float = 0.0
    num_samples: int
    sample_rate: int
    channels: int
    text: str | None = None
    raw_text: str | None = None
    speaker: str | None = None
    language: str | None = None
    split: str = "train"
    source: str = ""
    warnings: list[str] = []
    source_start: float | None = None
    source_end: float | None = None
    source_format: str = ""
    source_rate: int = 0
    source_channels: int = 0
    peak_db: float | None = None
    rms_db: float | None = None
    clipped_share: float | None = None
    loudness: float | msgspec.UnsetType | None = msgspec.UNSET
    snr: float | msgspec.UnsetType | None = msgspec.UNSET
    bandwidth: float | msgspec.UnsetType | None = msgspec.UNSET
    checksum: str = ""
    extra: dict[str, str] = {}
    # These are left out of a row to which they do not apply.
    label: str | msgspec.UnsetType | None = msgspec.UNSET
    source_channel: int | msgspec.UnsetType | None = msgspec.UNSET
    text_origin: str | msgspec.UnsetType | None = msgspec.UNSET
    speaker_origin: str | msgspec.UnsetType | None = msgspec.UNSET
    tracks: list[str] | msgspec.UnsetType = msgspec.UNSET  # their names. They share the channels equally, in order
    # Formats 1 and 2 have these three columns here in their stored plans too.
    heard: str | msgspec.UnsetType | None = msgspec.UNSET
    mismatch: float | msgspec.UnsetType | None = msgspec.UNSET
    words: list[tuple[str, float, float]] | msgspec.UnsetType | None = msgspec.UNSET
    heard_language: str | msgspec.UnsetType | None = msgspec.UNSET
    # Any other column of a pass. In the manifest each is a field like the rest: see rows.py.
    columns: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET

    def get(self, name: str) -> Any:
        """A field, a pass's column, or else a column of the corpus, which `extra.NAME` always means. Or None."""
        if name in FIELDS and (value := getattr(self, name)) is not msgspec.UNSET:
            return value
        if self.columns and name in self.columns:
            return self.columns[name]
        return self.extra.get(name.removeprefix("extra."), self.extra.get(name))

    def has(self, name: str) -> bool:
        """Whether the row holds this field or column of a pass, even as null."""
        if name in FIELDS:
            return getattr(self, name) is not msgspec.UNSET
        return name in (self.columns or ())

    def set(self, name: str, value: Any) -> None:
        if name in FIELDS:
            setattr(self, name, value)
        else:
            self.columns = {**(self.columns or {}), name: value}

    def unset(self, name: str) -> None:
        if name in FIELDS:
            setattr(self, name, msgspec.UNSET)
        elif self.columns:
            self.columns = {other: value for other, value in self.columns.items() if other != name} or msgspec.UNSET

    @property
    def place(self) -> ClipPlace:
        offset = None if self.audio_offset is msgspec.UNSET else self.audio_offset
        size = None if self.audio_size is msgspec.UNSET else self.audio_size
        return ClipPlace(self.audio_filepath, offset, size)

    @property
    def track_count(self) -> int:
        return len(self.tracks) if self.tracks else 1

    @property
    def track_channels(self) -> int:
        """How many channels each track has."""
        return self.channels // self.track_count

    @property
    def shared_track(self) -> str | None:
        """A file that is also a track of other recordings."""
        return self.extra.get(SHARED_TRACK) if self.tracks else None

    @property
    def chars_per_second(self) -> float | None:
        return speaking_rate(self.text, self.duration)


def speaking_rate(text: str | None, seconds: float) -> float | None:
    return (len(text) - text.count(" ")) / seconds if text and seconds else None


STORED_FIELDS = tuple(name for name in Row.__struct_fields__ if name != "columns")
FIELDS = frozenset((*STORED_FIELDS, "chars_per_second"))
NUMBER_FIELDS = frozenset(
    field.name for field in msgspec.structs.fields(Row) if {int, float} & {field.type, *get_args(field.type)}
) | {"chars_per_second"}


class Rejection(msgspec.Struct, frozen=True, order=True, gc=False):
    id: str
    source: str
    reason: str
    detail: str


class RejectedClip(msgspec.Struct, gc=False):
    """A clip that has audio and was left out. Its row is kept so that `dataprep review` can play it."""

    rejection: Rejection
    clip: Row


def find_manifest(path: StrPath) -> Path:
    """The manifest of a dataset that is given by its folder or by the file, once its format is known to be ours."""
    path = Path(path).absolute()
    manifest = path / MANIFEST if path.is_dir() else path
    read_description(manifest.parent)
    if manifest.is_file():
        return manifest
    if (manifest.parent / STATE).is_dir() and manifest.name == MANIFEST:
        raise DataprepError(
            f"{manifest.parent} is unfinished: it has no manifest yet. `dataprep status` on it says what is missing."
        )
    raise UsageError(f"{path} is not a prepared dataset: there is no {manifest}. Make one with `dataprep prepare`.")


def read_description(out: Path) -> dict[str, Any]:
    """dataset.json, or nothing where there is none of ours."""
    try:
        description = msgspec.json.decode((out / DESCRIPTION).read_bytes(), type=dict[str, Any])
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return {}
    version = description.get("format_version")
    if not isinstance(version, int):
        return {}
    if version > NEWEST_FORMAT:
        raise DataprepError(
            f"{out} is in format {version}, and this dataprep reads up to {NEWEST_FORMAT}. Upgrade dataprep."
        )
    return description


def read_lines(path: Path, kind: type[T]) -> Iterator[T]:
    """For rows with the columns of their passes, see `read_rows`."""
    return decode_lines(path, msgspec.json.Decoder(kind).decode)


def decode_lines(path: Path, decode: Callable[[bytes], T]) -> Iterator[T]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                yield decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise DataprepError(f"{path}, line {number}, is not a valid row: {error}. {_remedy(path)}") from None


def _remedy(path: Path) -> str:
    if path.name == MANIFEST:
        return "Restore it with `dataprep verify OUT --repair`."
    if path.name in (REJECTED, REJECTED_CLIPS):
        return "Run `dataprep update OUT` to write it again."
    return "Correct that line, or remove it."
