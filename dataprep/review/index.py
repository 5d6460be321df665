"""What is needed to search and sort a dataset, gathered in one pass. Whole rows stay on disk until they are shown."""

import os
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import compress, count
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from dataprep.corrections.matching import comparable
from dataprep.dataset.columns import added_columns, all_columns
from dataprep.dataset.manifest import FIELDS, MANIFEST, REJECTED, REJECTED_CLIPS, STATE, RejectedClip, Rejection, Row
from dataprep.dataset.rows import row_decoder
from dataprep.errors import DataprepError
from dataprep.review.texts import TextBlock

_RATE = "chars_per_second"
_CHUNK_BYTES = 1 << 20
_CHUNK_ENTRIES = 10_000

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]
T = TypeVar("T")
Value = TypeVar("Value", bound=Hashable)

_decode_bare_row = msgspec.json.Decoder(Row).decode
_decode_rejected = msgspec.json.Decoder(RejectedClip).decode


class EntryKind(IntEnum):
    KEPT = 0
    REJECTED_CLIP = 1  # it has audio, and a limit or a correction left it out
    WITHOUT_AUDIO = 2


FILES = {
    EntryKind.KEPT: MANIFEST,
    EntryKind.REJECTED_CLIP: f"{STATE}/{REJECTED_CLIPS}",
    EntryKind.WITHOUT_AUDIO: REJECTED,
}


class ListEntry(NamedTuple):
    """One line of the page's table. It has a clip, a rejection or both."""

    clip: Row | None
    rejection: Rejection | None


class _Fields(msgspec.Struct, gc=False):
    """The part of a row that is indexed, beside its numbers. Skipping the rest makes decoding much faster."""

    id: str
    source: str = ""
    text: str | None = None
    raw_text: str | None = None
    speaker: str | None = None
    split: str | None = None
    warnings: tuple[str, ...] = ()
    columns: dict[str, Any] | None = None  # a rejected clip has those of passes here


class Categories(Generic[Value]):
    """A column with few distinct values. Each entry holds the number of its value."""

    def __init__(self) -> None:
        self._numbers: dict[Value, int] = defaultdict(count().__next__)

    def encode(self, values: Iterable[Value]) -> NDArray[np.int32]:
        return np.fromiter(map(self._numbers.__getitem__, values), np.int32)

    def number_of(self, value: Value) -> int:
        return self._numbers[value]

    def values(self) -> list[Value]:
        return list(self._numbers)


class ReviewIndex:
    """Entries are numbered: first the manifest's rows, then the rejections.

    It keeps its files open, so it stays whole when a run replaces them.
    """

    def __init__(self, out: Path, description: Mapping[str, Any]) -> None:
        self._out = out
        self.declared = all_columns(description)
        self._decode_row = row_decoder(added_columns(description))
        # A column may have any name, so its attribute is numbered.
        numbers = [name for name, column in self.declared.items() if column.is_number and name != _RATE]
        self._attributes = {name: f"number{place}" for place, name in enumerate(numbers)}
        self._fields: Any = msgspec.defstruct(
            "IndexedRow",
            [(attribute, float | None, None) for attribute in self._attributes.values()],
            bases=(_Fields,),
            rename={attribute: name for name, attribute in self._attributes.items()},
        )
        self._measure_chunks: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._descriptors: dict[EntryKind, int] = {}
        self._chunks: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.categories: dict[str, Categories[Any]] = {
            name: Categories() for name in ("split", "speaker", "warnings", "reason")
        }
        self.texts: list[TextBlock] = []  # what a search looks at, beside the speaker

        self._add([], EntryKind.KEPT, np.empty((0, 2), np.int64), reasons=[])  # an empty dataset has every column too
        for rows, lines in self._read(EntryKind.KEPT, self._fields):
            self._add(rows, EntryKind.KEPT, lines, reasons=[None] * len(rows))
        self._add_rejections()

        self.columns = {name: np.concatenate(self._chunks.pop(name)) for name in list(self._chunks)}
        self.measures = {name: np.concatenate(self._measure_chunks.pop(name)) for name in list(self._measure_chunks)}
        self.has_audio: Mask = self.columns["kind"] != EntryKind.WITHOUT_AUDIO
        self._id_order = np.argsort(self.columns["id_hash"])
        self._sorted_id_hashes = self.columns.pop("id_hash")[self._id_order]

    def __len__(self) -> int:
        return len(self.columns["kind"])

    def for_each_entry(
        self, name: str, function: Callable[[Any], object], columns: Mapping[str, NDArray[Any]] | None = None
    ) -> NDArray[Any]:
        """A function of each entry's value in a column of categories. It is called once for each distinct value."""
        results = np.array([function(value) for value in self.categories[name].values()] or [False])
        chosen: NDArray[Any] = results[(columns or self.columns)[name]]
        return chosen

    def entry(self, number: int) -> ListEntry:
        ((kind, line),) = self.lines([number])
        try:
            if kind == EntryKind.KEPT:
                return ListEntry(self._decode_row(line), None)
            if kind == EntryKind.WITHOUT_AUDIO:
                return ListEntry(None, msgspec.json.decode(line, type=Rejection))
            rejected = _decode_rejected(line)
            return ListEntry(rejected.clip, rejected.rejection)
        except msgspec.DecodeError as error:
            raise self._damaged(kind, error) from None

    def clip(self, number: int) -> Row:
        clip = self.entry(number).clip
        assert clip is not None  # the caller has chosen entries with audio
        return clip

    def clips(self, numbers: Sequence[int] | Numbers) -> Iterator[Row]:
        """Much quicker than `clip`, but a kept one lacks the columns of passes."""
        for kind, line in self.lines(numbers):
            try:
                yield _decode_bare_row(line) if kind == EntryKind.KEPT else _decode_rejected(line).clip
            except msgspec.DecodeError as error:
                raise self._damaged(kind, error) from None

    def lines(self, numbers: Sequence[int] | Numbers) -> Iterator[tuple[EntryKind, bytes]]:
        kinds = list(EntryKind)
        for first in range(0, len(numbers), _CHUNK_ENTRIES):
            chunk = numbers[first : first + _CHUNK_ENTRIES]
            places = zip(self.columns["kind"][chunk].tolist(), *self.columns["line"][chunk].T.tolist(), strict=True)
            for kind, offset, size in places:
                yield kinds[kind], os.pread(self._descriptors[kind], size, offset)

    def with_ids(self, ids: list[str]) -> Iterator[tuple[int, int, Row]]:
        """The clips that may have these ids, each after the id's place and its own number.

        Only hashes are kept, so the caller checks each.
        """
        hashes = _hashes(ids)
        firsts = self._sorted_id_hashes.searchsorted(hashes, "left")
        counts = self._sorted_id_hashes.searchsorted(hashes, "right") - firsts
        places = np.repeat(np.arange(len(ids)), counts)
        among_namesakes = np.arange(len(places)) - places.searchsorted(places)
        numbers = self._id_order[firsts[places] + among_namesakes]
        has_audio = self.has_audio[numbers]
        numbers = numbers[has_audio]
        return zip(places[has_audio].tolist(), numbers.tolist(), self.clips(numbers), strict=True)

    def find(self, names: list[tuple[str, str]]) -> Iterator[tuple[int, int, Row]]:
        """As `with_ids`, by id and checksum. That makes sure that an id still means the audio that the user heard."""
        for place, number, clip in self.with_ids([id for id, _ in names]):
            if (clip.id, clip.checksum) == names[place]:
                yield place, number, clip

    def from_files(self, sources: Iterable[str]) -> Iterator[tuple[int, Row]]:
        """The clips that may come from these recordings, each after its number."""
        hashes = [hash(source) for source in sources]
        numbers = np.flatnonzero(np.isin(self.columns["source_hash"], hashes) & self.has_audio)
        return zip(numbers.tolist(), self.clips(numbers), strict=True)

    def _add_rejections(self) -> None:
        """rejected.jsonl says what was rejected. The state folder adds the whole row of those that have audio."""
        unclaimed: dict[Rejection, NDArray[np.int64]] = {}
        for rejections, lines in self._read(EntryKind.WITHOUT_AUDIO, Rejection):
            unclaimed.update(zip(rejections, lines, strict=True))
        with_clip: Any = msgspec.defstruct("IndexedRejection", [("rejection", Rejection), ("clip", self._fields)])
        for rows, lines in self._read(EntryKind.REJECTED_CLIP, with_clip):
            is_current = [unclaimed.pop(row.rejection, None) is not None for row in rows]
            rows = list(compress(rows, is_current))
            reasons: list[str | None] = [row.rejection.reason for row in rows]
            self._add([row.clip for row in rows], EntryKind.REJECTED_CLIP, lines[is_current], reasons=reasons)
        if unclaimed:
            # The detail stands in for the text, so that a search finds it.
            fields = [
                self._fields(rejection.id, rejection.source, raw_text=rejection.detail) for rejection in unclaimed
            ]
            reasons = [rejection.reason for rejection in unclaimed]
            self._add(fields, EntryKind.WITHOUT_AUDIO, np.stack(list(unclaimed.values())), reasons=reasons)

    def _read(self, kind: EntryKind, row_type: type[T]) -> Iterator[tuple[list[T], NDArray[np.int64]]]:
        """Chunks of rows, each with the offsets and sizes of their lines."""
        try:
            descriptor = os.open(self._out / FILES[kind], os.O_RDONLY)
        except (FileNotFoundError, PermissionError):
            if kind == EntryKind.KEPT:
                raise
            return
        self._descriptors[kind] = descriptor
        weakref.finalize(self, os.close, descriptor)
        decode = msgspec.json.Decoder(row_type).decode
        position = 0
        with open(descriptor, "rb", buffering=1 << 16, closefd=False) as file:
            while lines := file.readlines(_CHUNK_BYTES):
                sizes = np.fromiter(map(len, lines), np.int64)
                offsets = position + np.cumsum(sizes) - sizes
                position += int(sizes.sum())
                is_row = [not line.isspace() for line in lines]
                try:
                    rows = list(map(decode, compress(lines, is_row)))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise self._damaged(kind, error) from None
                yield rows, np.stack([offsets, sizes], axis=1)[is_row]

    def _add(self, rows: list[Any], kind: EntryKind, lines: NDArray[np.int64], *, reasons: list[str | None]) -> None:
        chunk: dict[str, NDArray[Any]] = {
            "kind": np.full(len(rows), kind, np.int8),
            "line": lines,
            "id_hash": _hashes([row.id for row in rows]),
            "source_hash": _hashes([row.source for row in rows]),
            "reason": self.categories["reason"].encode(reasons),
        }
        for name in ("split", "speaker", "warnings"):
            chunk[name] = self.categories[name].encode(map(attrgetter(name), rows))
        for name, values in self._measures_of(rows).items():
            self._measure_chunks[name].append(values)
        for name, values in chunk.items():
            self._chunks[name].append(values)
        if rows:
            self.texts.append(TextBlock([_search_text(row) for row in rows]))

    def _measures_of(self, rows: list[_Fields]) -> dict[str, NDArray[Any]]:
        measures = {}
        for name, attribute in self._attributes.items():
            if name in FIELDS:
                values = list(map(attrgetter(attribute), rows))
            else:
                values = [row.columns.get(name) if row.columns else getattr(row, attribute) for row in rows]
            measures[name] = _as_floats(values)
        characters = _as_floats([len(row.text) - row.text.count(" ") if row.text else None for row in rows])
        with np.errstate(divide="ignore", invalid="ignore"):
            return measures | {_RATE: characters / measures["duration"]}

    def _damaged(self, kind: EntryKind, error: Exception) -> DataprepError:
        return DataprepError(
            f"{self._out / FILES[kind]} has a line that is not a valid row: {error}. "
            "Run `dataprep update` to write it again."
        )


def _search_text(row: _Fields) -> str:
    return f"{row.id} {row.source} {row.raw_text or ''} {row.text or ''}"


def _hashes(names: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, map(comparable, names)), np.int64, len(names))


def _as_floats(values: list[Any]) -> NDArray[np.float64]:
    """None becomes NaN. NumPy is slow at that, so a measurement that was not made takes a short cut."""
    if values and values[0] is None and values.count(None) == len(values):
        return np.full(len(values), np.nan)
    return np.array(values, np.float64)
