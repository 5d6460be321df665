"""List DATA once, and sort what is there into audio and possible transcripts."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from dataprep.corpus.file_table import FileTable
from dataprep.corpus.paths import (
    AUDIO_EXTENSIONS,
    HEADERLESS_EXTENSIONS,
    extension_of,
    name_of,
    without_audio_extension,
)
from dataprep.dataset.clips import AUDIO_FOLDER
from dataprep.dataset.manifest import DESCRIPTION, MANIFEST, STATE, Rejection
from dataprep.errors import UsageError
from dataprep.execution.blocks import map_blocks
from dataprep.files import StrPath, printable
from dataprep.sources.archives.index import Interests
from dataprep.sources.archives.kinds import can_open, is_archive, is_parquet
from dataprep.sources.archives.pieces import join_pieces, may_be_piece
from dataprep.sources.entries import Entry, Unreadable
from dataprep.sources.folder import Folder
from dataprep.sources.pcm import Pcm
from dataprep.sources.source import Source, open_source
from dataprep.spill.records import Block, decode_block, encode_block
from dataprep.spill.sorted_map import SortedMap

TEXT_EXTENSIONS = frozenset(
    "ass csv data eaf epub fileids flist ids json jsonl lab list lst ndjson ods parquet psv sbv scp srt ssa stm tab "
    "text textgrid trans transcription trn tsv txt vtt xls xlsm xlsx".split()
)
_ARCHIVE_EXTENSIONS = frozenset("7z bz2 gz rar tar tbz tbz2 tgz txz xz zip zst".split())
_USED_EXTENSIONS = AUDIO_EXTENSIONS | TEXT_EXTENSIONS
_USUAL_ENDINGS = (".wav", ".flac", ".mp3", ".opus", ".txt")
_LONGEST_DESCRIPTION = 16 << 20
_FILES_AT_ONCE = 4096
_AUDIO_MAGIC = re.compile(
    rb"R(IFF|F64)....WAVE|fLaC|OggS|NIST_1A|ID3[\2-\4]|FORM....AIF|....ftypM4A|\x1aE\xdf\xa3", re.S
)


@dataclass(frozen=True)
class Stated:
    """What the user says of DATA's files. Each function takes an entry's name."""

    is_text: Callable[[str], bool] = lambda name: False  # whatever its extension
    pcm_of: Callable[[str], Pcm | None] = lambda name: None  # the form of a file of bare samples
    key: str = ""  # differs where `is_text` does, since an archive's transcripts are copied when it is listed
    encoding: str | None = None  # of the names in a zip file

    def interests(self) -> Interests:
        def is_text(name: str, first_bytes: bytes) -> bool:
            return self.is_text(name) or (has_name_of_text(name) and not _AUDIO_MAGIC.match(first_bytes))

        return Interests(lambda name: extension_of(name) in AUDIO_EXTENSIONS, is_text, self.key, self.encoding)


@dataclass
class Listing:
    """The files of DATA by kind. Audio and texts are sorted by name."""

    source: Source
    stated: Stated = Stated()
    audio: FileTable = field(default_factory=FileTable)
    texts: SortedMap[Entry] = field(default_factory=lambda: SortedMap(Entry))
    archives: list[Entry] = field(default_factory=list)  # those that were not opened
    others: dict[str, Entry] = field(default_factory=dict)  # the first file of each other extension
    other_counts: Counter[str] = field(default_factory=Counter)  # how many have each of those extensions
    rejections: list[Rejection] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)  # files, and folders with their closing slash
    datasets: list[str] = field(default_factory=list)  # the prepared ones that were passed over
    stand_ins: dict[str, list[str]] = field(default_factory=dict)  # the first tracks, by the stem of another track

    def add_all(self, found: Iterable[Entry | Unreadable]) -> None:
        pieces = []
        for item in found:
            if isinstance(item, Unreadable):
                self.add_unreadable(item)
            elif not item.name.endswith(_USUAL_ENDINGS) and _may_be_piece(item):
                pieces.append(item)
            else:
                self.add(item)
        self.archives, others = join_pieces(pieces, self.archives, self.source.open_start)
        for entry in others:
            self.add(entry)
        self.audio.sort()

    def add(self, entry: Entry) -> None:
        extension = extension_of(entry.name)
        if pcm := self.stated.pcm_of(entry.name):
            self.audio.add(replace(entry, pcm=pcm))
        elif extension in AUDIO_EXTENSIONS or (not extension and self._starts_as_audio(entry)):
            self.audio.add(entry)
        elif extension in TEXT_EXTENSIONS or has_name_of_text(entry.name) or self.stated.is_text(entry.name):
            self.texts[entry.name] = entry
        elif extension in _ARCHIVE_EXTENSIONS or is_archive(entry.name):
            self.archives.append(entry)
        else:
            self.others.setdefault(extension, entry)
            self.other_counts[extension] += 1

    def add_unreadable(self, unreadable: Unreadable) -> None:
        """It is reported if it might have been, or held, audio or a transcript."""
        extension = extension_of(unreadable.name)
        if not extension or extension in _USED_EXTENSIONS or is_archive(unreadable.name) or unreadable.is_archive_fault:
            name = unreadable.name.removesuffix("/")
            reason = "bad_archive" if unreadable.is_archive_fault else "unreadable"
            self.rejections.append(Rejection(without_audio_extension(name), name, reason, unreadable.detail))

    def open_archives(self, skip: Callable[[str], bool]) -> None:
        opened = [entry for entry in self.archives if is_archive(entry.name)]
        parquet_files = [name for name in self.texts if is_parquet(name) and can_open(name)]
        opened += map(self.texts.pop, parquet_files)
        self.archives = [entry for entry in self.archives if not is_archive(entry.name)]
        self.add_all(self.source.walk_archives(opened, skip, self.stated.interests()))

    def misnamed_audio(self) -> list[str]:
        """An example of each extension that was passed over, though it seems to hold audio."""
        return [
            entry.name
            for extension, entry in sorted(self.others.items())
            if extension in HEADERLESS_EXTENSIONS or self._starts_as_audio(entry)
        ]

    def _starts_as_audio(self, entry: Entry) -> bool:
        return bool(_AUDIO_MAGIC.match(self.source.first_bytes(entry)))


def has_name_of_text(name: str) -> bool:
    extension = extension_of(name)
    return extension in TEXT_EXTENSIONS or not extension or name.endswith(".jsonl.gz")  # as Lhotse's are


def _may_be_piece(entry: Entry) -> bool:
    is_loose = entry.place is None and entry.raw_name is None
    return extension_of(entry.name) not in _USED_EXTENSIONS and is_loose and may_be_piece(entry.name)


def list_files(
    source: Source,
    out: StrPath | None = None,
    exclude: Sequence[str] = (),
    *,
    archives: bool | Literal["auto"] = False,
    skip_datasets: bool = True,
    stated: Stated | None = None,
    jobs: int | None = 1,
) -> Listing:
    """List DATA, without OUT, hidden files and whatever matches a pattern of `exclude`.

    A prepared dataset among raw recordings is passed over too, as its clips would repeat them.
    """
    listing = Listing(source, stated or Stated())
    is_excluded = exclusion_test(exclude)
    real_out = os.path.realpath(out) if out else None

    def skip(path: str) -> bool:
        if is_hidden(path):
            return True
        if exclude and (is_excluded(path) or is_excluded(source.inner_name(path))):
            listing.excluded.append(path)
            return True
        if skip_datasets and path.endswith("/") and is_prepared_dataset(source, path):
            if os.path.realpath(os.path.join(source.root, path)) != real_out:
                listing.datasets.append(printable(path))
            return True
        return False

    if source.only is None and isinstance(source.folder, Folder):
        listing.add_all(_walk_with_workers(source.folder, skip, out, jobs))
    else:
        listing.add_all(source.walk(skip, out=out, interests=listing.stated.interests()))
    if archives is True or (archives == "auto" and not listing.audio):
        listing.open_archives(skip)
    return listing


def _walk_with_workers(
    folder: Folder, skip: Callable[[str], bool], out: StrPath | None, jobs: int | None
) -> Iterator[Entry | Unreadable]:
    """Examining the files takes far longer than finding their names, above all over a network."""
    blocks = []
    files = 0
    found = folder.find_names(skip, out=out)
    while some_found := list(islice(found, _FILES_AT_ONCE)):
        yield from (problem for problem in some_found if isinstance(problem, Unreadable))
        if names := [name for name in some_found if isinstance(name, str)]:
            blocks.append("\0".join(names))
            files += len(names)
    for entries, problems in map_blocks(partial(_examine, folder), blocks, records=files, jobs=jobs):
        yield from decode_block(entries, Entry)
        yield from problems


def _examine(folder: Folder, names: str) -> tuple[Block, list[Unreadable]]:
    found = list(map(folder.examine, names.split("\0")))
    entries = [entry for entry in found if isinstance(entry, Entry)]
    return encode_block(entries), [problem for problem in found if isinstance(problem, Unreadable)]


def exclusion_test(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern of `corpus.exclude` may match a whole path, or its last part."""
    excluded = re.compile("|".join(fnmatch.translate(pattern.strip("/")) for pattern in patterns))

    def is_excluded(path: str) -> bool:
        path = path.removesuffix("/")
        return bool(excluded.match(path) or excluded.match(name_of(path)))

    return is_excluded


def list_excluded(listing: Listing) -> Listing:
    """What `corpus.exclude` left out. It may be huge, so it is listed only to explain audio that is missing."""
    source = listing.source
    found: list[Entry | Unreadable] = []
    for path in listing.excluded:
        if path.endswith("/"):
            found += source.walk(is_hidden, start=path)
        elif entry := source.find(path):
            found.append(entry)
    excluded = Listing(source, listing.stated)
    excluded.add_all(found)
    return excluded


def is_prepared_dataset(source: Source, folder: str) -> bool:
    """Whether dataprep wrote a folder, or has begun to. `folder` ends with a slash, or is empty for the root."""
    if source.is_folder(folder + STATE) and source.is_folder(folder + AUDIO_FOLDER):
        return True
    description = source.folder.find(folder + DESCRIPTION)  # one in an archive does not count
    if description is None or source.folder.find(folder + MANIFEST) is None:
        return False
    try:
        with source.open(description) as file:
            return b'"manifest_checksum"' in file.read(_LONGEST_DESCRIPTION)
    except PermissionError:
        return False


def is_hidden(path: str) -> bool:
    name = path.removesuffix("/").rpartition("/")[2]
    return name.startswith((".", "~$")) or name in ("__MACOSX", "lost+found")


def find_audio_files(folder: StrPath) -> list[Path]:
    """Find the audio and video files in a folder and below it. Hidden files are passed over.

    Args:
        folder: The folder to search.

    Returns:
        The files' paths, sorted. Each starts with `folder`.

    Example:
        >>> find_audio_files("examples/corpus")[0].name
        'take-01.wav'
    """
    if not os.path.isdir(folder):
        problem = "is a file" if os.path.exists(folder) else "does not exist"
        raise UsageError(f"{folder} {problem}. Name the folder that holds the recordings.")
    as_given = Folder(os.fspath(folder))
    listing = list_files(open_source(folder), skip_datasets=False)
    return sorted(Path(as_given.path(entry)) for entry in listing.audio.entries())
