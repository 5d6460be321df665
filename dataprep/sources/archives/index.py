"""An index is all that planning needs of an archive, so that an unchanged one is read only once.

Its file holds copies of the transcripts, the members as lines of JSON, an `ArchiveIndex`, and then its offset.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO, TypeVar

import msgspec
import xxhash

from dataprep.sources.archives.base import MAX_DEPTH, MAX_MEMBER_BYTES, TOO_LARGE, Archive, Directory, Member
from dataprep.sources.archives.kinds import can_open, open_archive
from dataprep.sources.archives.names import inside, settle_names
from dataprep.sources.archives.reader import open_member
from dataprep.sources.entries import START_BYTES, BadMember
from dataprep.spill.file import SpillFile
from dataprep.spill.records import BLOCK_BYTES, decoder_for, encode_record

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]

INDEX_VERSION = 3  # raise it when a scan would find or copy something else
_OFFSET_BYTES = 8


@dataclass(frozen=True)
class Interests:
    """Which files matter to whoever reads the source."""

    is_audio: Callable[[str], bool]  # by its name
    is_text: Callable[[str, bytes], bool]  # by its name and first bytes
    key: str = ""  # differs where those two may answer otherwise
    encoding: str | None = None  # of the names in a zip file that does not state theirs


class ArchiveIndex(msgspec.Struct):
    directory: Directory
    members_start: Count  # in the file. Those of the archives inside this one are there too
    members_size: Count
    members_checksum: int


class Indexer:
    def __init__(self, index: BinaryIO, interests: Interests, *, scratch: str, stop: threading.Event) -> None:
        self._index = index
        self._interests = interests
        self._scratch = scratch
        self._stop = stop
        self._members = SpillFile()

    def write(self, archive: Archive) -> ArchiveIndex:
        directory = self._scan(archive, depth=1)
        start = self._index.tell()
        size = self._members.size
        checksum = xxhash.xxh3_64()
        for offset in range(0, size, BLOCK_BYTES):
            block = self._members.read(offset, min(BLOCK_BYTES, size - offset))
            self._index.write(block)
            checksum.update(block)
        index = ArchiveIndex(directory, start, size, checksum.intdigest())
        write_ending(self._index, index)
        return index

    def _scan(self, archive: Archive, depth: int) -> Directory:
        archive.encoding = self._interests.encoding
        contents = archive.scan(lambda member: self._visit(archive, member, depth))
        start = self._members.size
        for member in settle_names(contents, self._interests.is_audio):
            self._members.write(encode_record(member) + b"\n")
        size = self._members.size - start
        return Directory(contents.kind, contents.problems, contents.notes, contents.is_table, start, size)

    def _visit(self, archive: Archive, member: Member, depth: int) -> None:
        if self._stop.is_set():
            raise InterruptedError
        is_inner = can_open(member.name)
        needs_no_room = is_inner and archive.plain_offset(member.address) is not None
        if member.size > MAX_MEMBER_BYTES and not needs_no_room:
            raise BadMember(TOO_LARGE)
        if is_inner:
            self._scan_inner(archive, member, depth + 1)
        elif not self._interests.is_audio(member.name):
            self._copy_if_text(archive, member)

    def _scan_inner(self, archive: Archive, member: Member, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise BadMember(f"archives are opened only {MAX_DEPTH} deep; unpack the outer one")
        with open_member(archive, member.address, member.size, self._scratch) as file:
            inner = self._scan(open_archive(file, _full_name(archive, member), member.size), depth)
            if inner.is_table:
                member.copy = self._index.tell()
                file.seek(0)
                shutil.copyfileobj(file, self._index)
            else:
                member.inner = inner

    def _copy_if_text(self, archive: Archive, member: Member) -> None:
        blocks = archive.blocks(member.address, member.size)
        first = next(blocks, b"")
        member.start = first[:START_BYTES]
        if self._interests.is_text(_full_name(archive, member), member.start):
            member.copy = self._index.tell()
            self._index.write(first)
            self._index.writelines(blocks)


def _full_name(archive: Archive, member: Member) -> str:
    return f"{archive.name}/{inside(member.name)}"


def read_index(path: Path) -> ArchiveIndex | None:
    """None if it is missing or damaged."""
    try:
        with path.open("rb") as file:
            index = read_ending(file, ArchiveIndex)
            return index if index and _has_whole_members(file, index) else None
    except (FileNotFoundError, NotADirectoryError):
        return None


def _has_whole_members(file: BinaryIO, index: ArchiveIndex) -> bool:
    file.seek(index.members_start)
    checksum = xxhash.xxh3_64()
    left = index.members_size
    while block := file.read(min(left, BLOCK_BYTES)):
        checksum.update(block)
        left -= len(block)
    return checksum.intdigest() == index.members_checksum


def read_members(path: Path, index: ArchiveIndex, directory: Directory) -> Iterator[Member]:
    decode = decoder_for(Member).decode
    with path.open("rb") as file:
        file.seek(index.members_start + directory.start)
        left = directory.size
        while left > 0:
            line = file.readline()
            left -= len(line)
            yield decode(line)


def write_ending(file: BinaryIO, value: object) -> None:
    offset = file.tell()
    file.write(msgspec.msgpack.encode(value))
    file.write(offset.to_bytes(_OFFSET_BYTES))


def read_ending(file: BinaryIO, kind: type[T]) -> T | None:
    """What `write_ending` wrote. None if it is damaged."""
    end = file.seek(0, os.SEEK_END) - _OFFSET_BYTES
    file.seek(max(end, 0))
    offset = int.from_bytes(file.read())
    if offset >= end:
        return None
    file.seek(offset)
    try:
        return msgspec.msgpack.decode(file.read(end - offset), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
