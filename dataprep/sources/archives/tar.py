"""A tar file, plain or compressed."""

import posixpath
from collections.abc import Iterator
from typing import BinaryIO

from dataprep.sources.archives import tar_headers as tar
from dataprep.sources.archives.base import (
    BLOCK_BYTES,
    COPY_AGAIN,
    MAX_MEMBER_BYTES,
    TOO_LARGE,
    Archive,
    Contents,
    Member,
    Problem,
    Visit,
)
from dataprep.sources.archives.compression import Corrupt, Stream, codec_of, decompress_file
from dataprep.sources.archives.tar_headers import HEADER_BYTES, TarHeader
from dataprep.sources.entries import Address, BadMember

_LONGEST_EXTENSION = 1 << 20
_LONGEST_PADDING = 1 << 20  # more zeros than this are a hole that a download never filled


class Tar(Archive):
    def __init__(self, file: BinaryIO, name: str, size: int) -> None:
        super().__init__(file, name, size)
        self.stream = self._start_stream() if codec_of(self.read_at(0, 16)) else None

    def scan(self, visit: Visit) -> Contents:
        return _Scan(self, visit).run()

    def blocks(self, address: Address, size: int) -> Iterator[bytes]:
        end = address.offset + size
        for offset in range(address.offset, end, BLOCK_BYTES):
            wanted = min(BLOCK_BYTES, end - offset)
            block = self.unpacked(offset, wanted)
            if len(block) < wanted:
                raise BadMember(f"the archive breaks off in this file; {COPY_AGAIN}")
            yield block

    def plain_offset(self, address: Address) -> int | None:
        return None if self.stream else address.offset

    def unpacked(self, offset: int, count: int) -> bytes:
        """Bytes of the tar file itself. To go back in a compressed one, it is read again from its start."""
        if self.stream is None:
            return self.read_at(offset, count)
        if offset < self.stream.earliest:
            self.stream = self._start_stream()
        return self.stream.read_at(offset, count)

    def _start_stream(self) -> Stream:
        return Stream(decompress_file(self.read_blocks(0, self.size)))


class _Scan:
    """One walk through the headers, which goes on past damage."""

    def __init__(self, archive: Tar, visit: Visit) -> None:
        self._archive = archive
        self._visit = visit
        self._contents = Contents("compressed tar" if archive.stream else "tar")
        self._extension: dict[bytes, bytes] = {}
        self._last_name = ""
        self._last_header = 0  # its offset
        self._is_cut = False

    def run(self) -> Contents:
        offset = 0
        block = self._archive.unpacked(0, HEADER_BYTES)
        while True:
            header = tar.parse_header(block)
            following = self._take(header, offset + HEADER_BYTES) if header else self._find_header(offset, block)
            if following is None:
                break
            offset, block = following
        self._report_end()
        return self._contents

    def _block_at(self, offset: int) -> tuple[int, bytes]:
        return offset, self._archive.unpacked(offset, HEADER_BYTES)

    def _take(self, header: TarHeader, offset: int) -> tuple[int, bytes] | None:
        """Note the member whose data starts at `offset`. Returns the next block with its offset, unless it is over."""
        self._last_header = offset - HEADER_BYTES
        if header.type in tar.EXTENSIONS:
            return self._take_extension(header, offset)
        header = tar.extended(header, self._extension)
        self._extension = {}
        while header.has_more_holes:
            header = header._replace(has_more_holes=tar.lists_more_holes(self._archive.unpacked(offset, HEADER_BYTES)))
            offset += HEADER_BYTES
        self._last_name = name = header.name.decode(errors="backslashreplace")
        size = 0 if header.type in tar.WITHOUT_DATA else header.size
        member = Member(name, size, Address(offset))
        if size > MAX_MEMBER_BYTES and self._archive.stream:
            self._contents.refuse(name, TOO_LARGE)
            self._contents.refuse("", f"it was not read past {name}, which is too large to pass; unpack the archive")
            return None
        if header.type in (tar.HARD_LINK, tar.SYMBOLIC_LINK):
            member.is_hard_link = header.type == tar.HARD_LINK
            folder = "" if member.is_hard_link else posixpath.dirname(name)
            member.link = posixpath.join(folder, header.link.decode(errors="backslashreplace"))
        problem = self._examine(member, header)
        if size and not self._archive.unpacked(offset + size - 1, 1):
            self._contents.refuse(name, f"the archive breaks off in this file; {COPY_AGAIN}")
            self._is_cut = True
            return None
        if problem:
            self._contents.problems.append(problem)
        elif header.type not in tar.FOLDERS and not name.endswith("/"):
            self._contents.add(member)
        return self._block_at(offset + tar.padded(size))

    def _examine(self, member: Member, header: TarHeader) -> Problem | None:
        if member.link is not None or header.type in tar.FOLDERS:
            return None
        if header.type == tar.SPARSE_FILE:
            return Problem(member.name, "it is stored as a sparse file; unpack the archive, or make it without -S")
        if header.type not in tar.FILES:
            return Problem(member.name, "it is a pipe or device, not a file; remove it", is_archive_fault=False)
        try:
            self._visit(member)
        except BadMember as error:
            return Problem(member.name, str(error))
        return None

    def _take_extension(self, header: TarHeader, offset: int) -> tuple[int, bytes] | None:
        if header.size > _LONGEST_EXTENSION:
            self._contents.refuse("", f"it was not read past a header of over 1 MB {self._where()}; unpack it")
            return None
        data = self._archive.unpacked(offset, header.size)
        if len(data) < header.size:
            self._is_cut = True
            return None
        try:
            self._extension |= tar.parse_extension(header, data)
        except ValueError:
            self._contents.refuse("", f"the name of the file {self._where()} is damaged; {COPY_AGAIN}")
        return self._block_at(offset + tar.padded(header.size))

    def _find_header(self, start: int, data: bytes) -> tuple[int, bytes] | None:
        """Pass the zeros that end an archive, or damage. Another archive or more members may follow."""
        if len(data) < HEADER_BYTES:
            self._is_cut = True
            return None
        self._extension = {}
        offset = start
        is_blank = True
        found = None
        # A compressed archive is searched in small steps, since going back in it is slow.
        step = HEADER_BYTES if self._archive.stream else BLOCK_BYTES
        while data and not found and offset - start <= self._longest_gap():
            place = _first_header(data)
            if place is not None:
                found = offset + place, data[place : place + HEADER_BYTES]
                data = data[:place]
            is_blank = is_blank and data.count(0) == len(data)
            offset += len(data)
            if not found:
                data = self._archive.unpacked(offset, step)
        if not is_blank or offset - start > _LONGEST_PADDING:
            self._report_damage(offset - start, is_rest_read=bool(found) or not data)
        return found

    def _longest_gap(self) -> int:
        """A small compressed file can hold endless zeros."""
        return 256 << 20 if self._archive.stream else self._archive.size

    def _report_damage(self, length: int, *, is_rest_read: bool) -> None:
        contents = self._contents
        if contents.last:
            contents.last.is_suspect = True  # the damage may have begun in it
        amount = f"{length:,} bytes" if is_rest_read else "all the bytes"
        contents.refuse("", f"{amount} {self._where()} are damaged or not tar, so files there are lost; {COPY_AGAIN}")

    def _report_end(self) -> None:
        stream = self._archive.stream
        fault = stream.fault if stream else None
        if isinstance(fault, Corrupt):
            # The checksum covers the whole stream, so it cannot tell which member is wrong.
            self._contents.is_suspect = True
            lost = f", and nothing {self._where()} can be read" if self._is_cut else ""
            self._contents.refuse("", f"it is corrupt ({fault}), so any of its files may be wrong{lost}; {COPY_AGAIN}")
        elif fault or self._is_cut:
            last = self._contents.last
            if fault and last and last.address.offset > self._last_header:
                last.is_suspect = True  # no header follows it, and corruption near the end looks like a cut
            self._contents.refuse_rest(f"it is cut off, so any files {self._where()} are missing; {COPY_AGAIN}")

    def _where(self) -> str:
        return f"after {self._last_name}" if self._last_name else "from its start"


def _first_header(data: bytes) -> int | None:
    """`data` starts where a header could."""
    found = -1
    while (found := data.find(tar.MAGIC, found + 1)) >= 0:
        start = found - tar.MAGIC_OFFSET
        if start % HEADER_BYTES == 0 and tar.parse_header(data[start : start + HEADER_BYTES]):
            return start
    return None
