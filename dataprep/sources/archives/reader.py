"""Open the members of archives, keeping the place in the archive that was read last."""

from collections.abc import Callable
from typing import BinaryIO

from dataprep.files import FileRange, open_range
from dataprep.sources.archives.base import Archive
from dataprep.sources.archives.kinds import open_archive
from dataprep.sources.entries import Address, Entry, Place
from dataprep.sources.spool import spool


def open_member(archive: Archive, address: Address, size: int, scratch: str | None) -> BinaryIO:
    offset = archive.plain_offset(address)
    if offset is not None and isinstance(archive.file, FileRange):
        return open_range(archive.file, start=offset, size=size)
    return spool(archive.blocks(address, size), size=size, scratch=scratch)


class _OpenArchive:
    def __init__(self, entry: Entry, file: BinaryIO, scratch: str | None) -> None:
        self.entry = entry
        self._archive = open_archive(file, entry.name, entry.size)
        self._archive.scratch = scratch
        # Links, and the channels of a recording, ask for the same member again. A stream would have to start over.
        self._last: tuple[Address, FileRange] | None = None

    def open(self, address: Address, size: int, scratch: str | None) -> BinaryIO:
        if self._last is None or self._last[0] != address:
            self._forget_last()
            member = open_member(self._archive, address, size, scratch)
            assert isinstance(member, FileRange)
            self._last = address, member
        return self._last[1].reopen()

    def close(self) -> None:
        self._forget_last()
        self._archive.file.close()

    def _forget_last(self) -> None:
        if self._last is not None:
            self._last[1].close()
            self._last = None


class MemberReader:
    def __init__(self, open_outermost: Callable[[Entry], BinaryIO]) -> None:
        self._open_outermost = open_outermost
        self._open: dict[bool, _OpenArchive] = {}  # by whether it lies in another archive

    def open(self, place: Place, size: int, scratch: str | None) -> BinaryIO:
        """Raises BadMember if the archive does not hold the member whole."""
        try:
            return self._archive(place.archive, scratch).open(place.address, size, scratch)
        except OSError:
            self.close()  # a stream that has failed once would seem to have ended
            raise

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _archive(self, entry: Entry, scratch: str | None) -> _OpenArchive:
        is_inner = entry.place is not None
        if is_inner in self._open and self._open[is_inner].entry != entry:
            self._open.pop(is_inner).close()
        if is_inner not in self._open:
            file = self.open(entry.place, entry.size, scratch) if entry.place else self._open_outermost(entry)
            self._open[is_inner] = _OpenArchive(entry, file, scratch)
        return self._open[is_inner]
