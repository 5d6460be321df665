"""The members of DATA's archives, as entries. Each archive is indexed unless an earlier run has done that."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from dataprep.files import open_range
from dataprep.logs import log
from dataprep.sources.archives.base import Directory, Problem
from dataprep.sources.archives.index import INDEX_VERSION, ArchiveIndex, Indexer, Interests, read_index, read_members
from dataprep.sources.archives.kinds import can_read_parquet, open_archive
from dataprep.sources.archives.pieces import describe_gap
from dataprep.sources.cache import Cache
from dataprep.sources.entries import Entry, Place, Unreadable, outermost, version_of
from dataprep.spill.sorted_map import SortedMap
from dataprep.wording import count

_MOST_THREADS = 8


class Catalog:
    def __init__(self, open_outermost: Callable[[Entry], BinaryIO], cache: Cache) -> None:
        self._open_outermost = open_outermost
        self._cache = cache
        self._paths: dict[str, Path] = {}  # of the indexes, by the archive's name
        self._indexes: dict[Entry, ArchiveIndex] = {}
        self.notes: list[str] = []

    def add(self, archives: list[Entry], interests: Interests) -> Iterator[Entry | Unreadable]:
        """List what the archives hold. A Parquet file without audio is listed as itself."""
        known = {archive: index for archive in archives if (index := self._recall(archive, interests))}
        new = [archive for archive in archives if archive not in known]
        known.update(zip(new, self._index_all(new, interests), strict=True))
        self._indexes |= known
        vars(self).pop("members", None)
        for archive in archives:
            if known[archive].directory.is_table:
                yield archive
            yield from self._entries(archive, known[archive].directory, self.notes)

    @cached_property
    def members(self) -> SortedMap[Entry]:
        """Those of all the archives that were listed. Most runs never ask for one by its name."""
        members = SortedMap(Entry)
        for archive, index in self._indexes.items():
            for found in self._entries(archive, index.directory, notes=[]):
                if isinstance(found, Entry):
                    members[found.name] = found
        return members

    def has_listed(self, member: Entry) -> bool:
        return outermost(member) in self._indexes

    def open_copy(self, entry: Entry, offset: int) -> BinaryIO:
        with self._paths[outermost(entry).name].open("rb", buffering=0) as index:
            return open_range(index, start=offset, size=entry.size)

    def _recall(self, archive: Entry, interests: Interests) -> ArchiveIndex | None:
        path = self._cache.find(archive.name, _state(archive, interests))
        self._paths[archive.name] = path
        return read_index(path)

    def _index_all(self, archives: list[Entry], interests: Interests) -> list[ArchiveIndex]:
        if not archives:
            return []
        size = sum(archive.size for archive in archives)
        log.info("Looking through %s (%s MB)", count(len(archives), "archive"), f"{size / 1e6:,.1f}")
        stop = threading.Event()
        scratch = self._cache.scratch()

        def index(archive: Entry) -> ArchiveIndex:
            state = _state(archive, interests)
            with self._open_outermost(archive) as file, self._cache.write(archive.name, state) as written:
                indexer = Indexer(written, interests, scratch=scratch, stop=stop)
                made = indexer.write(open_archive(file, archive.name, archive.size))
            self._paths[archive.name] = self._cache.find(archive.name, state)
            return made

        if len(archives) == 1:
            return [index(archives[0])]
        with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
            try:
                return list(threads.map(index, archives))
            finally:
                stop.set()  # after an error or Ctrl-C, the others need not finish

    def _entries(self, archive: Entry, directory: Directory, notes: list[str]) -> Iterator[Entry | Unreadable]:
        top = outermost(archive)
        version = version_of(top.size, top.mtime)
        is_suspect = archive.place is not None and archive.place.is_suspect
        notes += [f"In {archive.name}, {note}" for note in directory.notes]
        for problem in _problems_of(archive, directory):
            name = f"{archive.name}/{problem.name}" if problem.name else archive.name
            yield Unreadable(name, problem.detail, problem.is_archive_fault)
        for member in read_members(self._paths[top.name], self._indexes[top], directory):
            place = Place(
                archive,
                directory.kind,
                member.address,
                is_suspect=is_suspect or member.is_suspect,
                start=member.start,
                copy=member.copy,
            )
            entry = Entry(f"{archive.name}/{member.name}", member.size, version, place=place)
            if member.inner is None:
                yield entry
            else:
                yield from self._entries(entry, member.inner, notes)


def _problems_of(archive: Entry, directory: Directory) -> list[Problem]:
    """A missing piece is the cause of a cut, and so takes its place."""
    is_cut_off = any(problem.is_cut for problem in directory.problems)
    if archive.pieces and (gap := describe_gap(archive.pieces, is_cut_off=is_cut_off)):
        return [Problem("", gap), *(problem for problem in directory.problems if not problem.is_cut)]
    return directory.problems


def _state(archive: Entry, interests: Interests) -> tuple[object, ...]:
    return INDEX_VERSION, can_read_parquet(), archive.size, archive.mtime, interests.key, interests.encoding
