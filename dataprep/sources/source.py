"""DATA as a list of files, whether they lie loose or in archives, here or in a store."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cache
from typing import BinaryIO, TypeVar, cast

import msgspec
from msgspec.structs import replace

from dataprep.errors import PlanOutdated, UsageError
from dataprep.files import StrPath, printable
from dataprep.sources.archives.catalog import Catalog
from dataprep.sources.archives.index import Interests
from dataprep.sources.archives.kinds import is_archive, without_archive_extension
from dataprep.sources.archives.pieces import JoinedFile, joined, may_be_piece
from dataprep.sources.archives.reader import MemberReader
from dataprep.sources.cache import Cache
from dataprep.sources.entries import Entry, Pieces, Unreadable, outermost, turn_of
from dataprep.sources.folder import Folder
from dataprep.sources.pcm import as_wav
from dataprep.sources.remote.copies import in_threads
from dataprep.sources.remote.folder import RemoteFolder
from dataprep.sources.remote.urls import check_url, is_url, last_name
from dataprep.sources.spool import spool

Found = TypeVar("Found", bound=Entry | Unreadable)
Skip = Callable[[str], bool]  # is asked about each name, and a folder's ends with a slash


def full_name(data: StrPath) -> str:
    """A name for DATA that holds in any working folder."""
    return os.fspath(data).rstrip("/") if is_url(data) else os.path.abspath(data)


def check_data(data: StrPath) -> None:
    if is_url(data):
        check_url(os.fspath(data))
        return
    if os.path.isdir(data) or (os.path.isfile(data) and is_archive(os.fspath(data))):
        return
    if os.path.isfile(data) and may_be_piece(os.fspath(data)):
        raise UsageError(f"{data} is one piece of an archive. Name the folder that holds all the pieces.")
    problem = "is a file, but not tar, zip, Parquet or Arrow" if os.path.exists(data) else "does not exist"
    raise UsageError(f"{data} {problem}. Name the folder or archive that holds the recordings.")


def open_source(data: StrPath, cache: Cache | None = None) -> "Source":
    check_data(data)
    if is_url(data):
        url = full_name(data)
        folder, name = url.rpartition("/")[0], last_name(url)
        if is_archive(name) and is_url(folder):
            with closing(RemoteFolder(folder, Cache())) as remote:
                if remote.look_up(Entry(name, size=0, mtime=0)):
                    return Source(folder, only=name, cache=cache)
        return Source(url, cache=cache)
    if os.path.isdir(data):
        return Source(os.path.realpath(data), cache=cache)
    folder, name = os.path.split(os.path.abspath(data))  # a link keeps its name, which tells the kind of archive
    return Source(os.path.realpath(folder), only=name, cache=cache)


class Source:
    """Everything that reads from DATA does so through this class."""

    def __init__(self, root: str, *, only: str | None = None, cache: Cache | None = None) -> None:
        """Where DATA is one archive, `root` is its folder and `only` its name."""
        self.root = root
        self.only = only
        self.scratch: str | None = None  # a folder for members that are too large for memory
        self._cache = cache or Cache()
        self.folder = RemoteFolder(root, self._cache) if is_url(root) else Folder(root)
        self._catalog = Catalog(self._open_archive, self._cache)
        self._reader = MemberReader(self._open_archive)

    def __reduce__(self) -> tuple[type["Source"], tuple[str]]:
        """A worker gets no open files, and needs only the root to open the entries of a plan."""
        return Source, (self.root,)

    @property
    def name(self) -> str:
        return self.folder.name if self.only is None else without_archive_extension(self.only)

    @property
    def notes(self) -> list[str]:
        """What there is to say about the archives that were listed."""
        return self._catalog.notes

    @property
    def prefix(self) -> str:
        """What each file's name starts with, where DATA is an archive."""
        return "" if self.only is None else f"{printable(self.only)}/"

    def inner_name(self, name: str) -> str:
        return name.removeprefix(self.prefix)

    def walk(
        self, skip: Skip, *, out: StrPath | None = None, start: str = "", interests: Interests | None = None
    ) -> Iterator[Entry | Unreadable]:
        """List the files, as `Folder.walk` does. `start` may also be a folder in an archive that has been listed.

        Given `interests`, a store's transcripts are fetched.
        """
        if start and next(self._catalog.members.records(start), None):
            return _without_skipped(self._catalog.members.records(start), skip)
        if self.only is not None:
            archive = self.folder.look_up(Entry(self.only, size=0, mtime=0))
            return iter([archive] if archive and not start else [])
        if isinstance(self.folder, Folder):
            is_there = not start or self.folder.is_folder(start)
            return self.folder.walk(skip, out=out, start=start) if is_there else iter(())
        entries = list(_without_skipped(self.folder.list_files(start), skip))
        if interests is not None:
            self.folder.fetch_transcripts(entries, interests)
        return iter(entries)

    def walk_archives(self, archives: list[Entry], skip: Skip, interests: Interests) -> Iterator[Entry | Unreadable]:
        """List their members, as if each archive were a folder."""
        return _without_skipped(self._catalog.add(archives, interests), skip)

    def is_folder(self, path: str) -> bool:
        return self.folder.is_folder(path)

    def find(self, path: str) -> Entry | None:
        """The file at a path, which may be absolute or lead out of DATA. Links are left as they are."""
        members = self._catalog.members
        return (members.get(os.path.normpath(path)) if members else None) or self.folder.find(path)

    def find_real(self, path: str) -> Entry | None:
        """As `find`, but the entry is named by the real folder that holds it."""
        return self._catalog.members.get(os.path.normpath(path)) or self.folder.find_real(path)

    def find_local(self, path: str) -> Entry | None:
        """A file that the user named by its absolute path, wherever DATA is."""
        return self.folder.find_local(path)

    def open(self, entry: Entry) -> BinaryIO:
        """The file has a descriptor. Raises BadMember if an archive does not hold it whole."""
        if entry.pcm is not None:
            with self.open(replace(entry, pcm=None)) as file:
                return spool(as_wav(file, entry.size, entry.pcm), size=entry.size, scratch=self.scratch)
        place = entry.place
        if place is None:
            return self.folder.open(entry, self.scratch)
        if place.copy is not None and self._catalog.has_listed(entry):
            return self._catalog.open_copy(entry, place.copy)
        return self._reader.open(place, entry.size, self.scratch)

    def read_start(self, entry: Entry, size: int) -> bytes:
        """Up to `size` bytes. This is quick for a million small files."""
        is_plain = entry.place is None and entry.pcm is None and entry.size < size
        if is_plain and isinstance(self.folder, Folder) and (data := self.folder.read_whole(entry)) is not None:
            return data
        with self.open(entry) as file:
            data = file.read(min(entry.size + 1, size))
            return data + file.read(size - len(data)) if len(data) > entry.size else data  # it has grown

    def open_start(self, entry: Entry) -> BinaryIO:
        """At least enough of a file to read its header."""
        if entry.pcm is not None:
            return io.BytesIO(entry.pcm.wav_header(entry.size))
        return self.folder.open_start(entry) if entry.place is None else self.open(entry)

    def first_bytes(self, entry: Entry) -> bytes:
        """Enough to tell the format of a file that does not have the name of audio."""
        return self.folder.first_bytes(entry) if entry.place is None else entry.place.start

    def measure(self, what: str, entries: list[Entry], measure: Callable[[Entry], int | None]) -> dict[str, int | None]:
        """A number for each file, by its name. Archives and stores are read only if those files have changed."""
        loose = [entry for entry in entries if entry.place is None]
        is_local = isinstance(self.folder, Folder)
        if not entries or (is_local and len(loose) == len(entries)):
            return {entry.name: measure(entry) for entry in entries}
        state = [entry.identity() for entry in entries]
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(self._cache.find(f"/{what}", state).read_bytes(), type=dict[str, int | None])
        members = sorted((entry for entry in entries if entry.place), key=lambda entry: turn_of(entry) or ())
        numbers = {entry.name: measure(entry) for entry in members}
        numbers.update(zip((entry.name for entry in loose), in_threads(measure, loose), strict=True))
        with self._cache.write(f"/{what}", state) as file:
            file.write(msgspec.json.encode(numbers))
        return numbers

    def has_changed(self, entry: Entry) -> bool:
        """Whether the file, or its archive, differs from what was listed. Raises OSError if it is gone."""
        file = outermost(entry)
        if file.pieces and isinstance(self.folder, Folder):
            return self.as_it_is_now(file) != file
        return self.folder.has_changed(file)

    def as_it_is_now(self, entry: Entry) -> Entry | None:
        """The entry with the size and time that its file, or its archive, has now. None if that is gone."""
        if entry.pieces:
            files = self._look_up_pieces(entry.pieces)
            return joined(entry.name, entry.pieces, files) if len(files) == len(entry.pieces.endings) else None
        if entry.place is None:
            found = self.folder.look_up(entry)
            return found and replace(entry, size=found.size, mtime=found.mtime)
        archive = self.as_it_is_now(entry.place.archive)
        return archive and replace(entry, place=replace(entry.place, archive=archive))

    def close(self) -> None:
        self._reader.close()
        if isinstance(self.folder, RemoteFolder):
            self.folder.close()
        self._cache.close()

    def _open_archive(self, entry: Entry) -> BinaryIO:
        if entry.pieces is None:
            return self.folder.open_archive(entry)
        files = self._look_up_pieces(entry.pieces)
        if joined(entry.name, entry.pieces, files) != entry:
            raise PlanOutdated(f"a piece of {entry.name} changed after it was listed. Run the same command again.")
        return cast(BinaryIO, JoinedFile(files, self.folder.open_archive))

    def _look_up_pieces(self, pieces: Pieces) -> list[Entry]:
        """Those that are still there."""
        found = (self.folder.look_up(Entry(pieces.prefix + ending, size=0, mtime=0)) for ending in pieces.endings)
        return [file for file in found if file is not None]


def _without_skipped(found: Iterable[Found], skip: Skip) -> Iterator[Found]:
    @cache
    def is_folder_skipped(folder: str) -> bool:
        above = folder.rpartition("/")[0]
        return (bool(above) and is_folder_skipped(above)) or skip(folder + "/")

    for item in found:
        folder = item.name.rpartition("/")[0]
        if not (folder and is_folder_skipped(folder)) and not skip(item.name):
            yield item
