"""A zip file. Its members are read by their addresses, so that no worker needs to load its directory."""

import bz2
import lzma
import posixpath
import stat
import struct
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from isal import isal_zlib

from dataprep.sources.archives.base import BLOCK_BYTES, COPY_AGAIN, MAX_NAME_BYTES, Archive, Contents, Member, Visit
from dataprep.sources.archives.compression import Corrupt, CutOff, decompress, deflate
from dataprep.sources.archives.zip_names import encoding_of
from dataprep.sources.entries import Address, BadMember

_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_HEADER_MAGIC = b"PK\3\4"
_SIZES_MAGIC = b"PK\7\10"  # a zip file in several pieces starts with it too
_DIRECTORY_MAGIC = b"PK\1\2"
_ENCRYPTED, _SIZES_FOLLOW, _UTF8 = 0x1, 0x8, 0x800
_ZIP64, _UNICODE_PATH = 0x0001, 0x7075  # extra fields
_SEE_ZIP64 = 0xFFFFFFFF
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class _Header(NamedTuple):
    """What stands before each member."""

    magic: bytes
    flags: int
    method: int
    crc: int
    packed_size: int
    size: int
    name_length: int
    extra_length: int

    @property
    def length(self) -> int:
        return _HEADER.size + self.name_length + self.extra_length


class _Listed(NamedTuple):
    name: bytes
    size: int
    address: Address
    flags: int
    is_link: bool = False
    is_cut: bool = False

    @property
    def needs_encoding(self) -> bool:
        return not (self.flags & _UTF8 or self.name.isascii())


class Zip(Archive):
    def scan(self, visit: Visit) -> Contents:
        contents = Contents("zip")
        try:
            listed, is_whole = self._read_directory(), True
        except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
            listed, is_whole = self._walk()
        usual_encoding = self._encoding_of(listed, contents)
        end_of_last = 0
        where = "from its start"
        for one in sorted(listed, key=lambda one: one.address.offset):
            encoding = "utf-8" if one.flags & _UTF8 else usual_encoding
            member = Member(_as_name(one.name, encoding), one.size, one.address)
            where = f"after {member.name}"
            if member.name.endswith("/"):
                continue
            try:
                _check(one, end_of_last)
                end_of_last = member.address.offset + _HEADER.size + member.address.packed_size
                if one.is_link and member.size <= MAX_NAME_BYTES:
                    target = _as_name(b"".join(self.blocks(member.address, member.size)), encoding)
                    member.link = posixpath.join(posixpath.dirname(member.name), target)
                else:
                    visit(member)
                contents.add(member)
            except BadMember as error:
                contents.refuse(member.name, str(error))
        if not is_whole:
            contents.refuse_rest(f"it is cut off, damaged or not zip, so any files {where} are missing; {COPY_AGAIN}")
        return contents

    def blocks(self, address: Address, size: int) -> Iterator[bytes]:
        header = self._header_at(address.offset)
        if header is None:
            raise BadMember(f"its header in the archive is damaged; {COPY_AGAIN}")
        packed = self.read_blocks(address.offset + header.length, address.packed_size)
        crc = total = 0
        try:
            for block in _unpack(packed, address.method, size):
                crc = isal_zlib.crc32(block, crc)
                total += len(block)
                if total > size:
                    break
                yield block
        except (CutOff, Corrupt):
            raise BadMember(f"its compressed data is damaged; {COPY_AGAIN}") from None
        if (total, crc) != (size, address.crc):
            raise BadMember(f"it does not have the size and checksum that the archive states; {COPY_AGAIN}")

    def _encoding_of(self, listed: list[_Listed], contents: Contents) -> str:
        """That of the names for which the archive states none."""
        names = [one.name for one in listed if one.needs_encoding]
        if not names:
            return "utf-8"
        encoding, is_guess = encoding_of(names, self.encoding)
        if is_guess:
            contents.notes.append(
                f"the names were guessed to be in {encoding}, as in {_as_name(names[-1], encoding)}. "
                "If that is wrong, --set transcripts.encoding=NAME."
            )
        return encoding

    def _read_directory(self) -> list[_Listed]:
        if self.read_at(0, 4) == _SIZES_MAGIC:
            raise zipfile.BadZipFile("the directory counts from the start of each piece")
        with zipfile.ZipFile(self.file) as archive:
            listed = [_from_directory(info) for info in archive.infolist()]
        # A cut archive may end with the directory of a zip file or workbook that is stored in it.
        if self._header_at(0) and not any(one.address.offset == 0 for one in listed):
            raise zipfile.BadZipFile("the directory is another archive's")
        return listed

    def _walk(self) -> tuple[list[_Listed], bool]:
        """The directory comes last, so a cut archive has none. Each member has a header of its own, though.

        Also returns whether the archive is whole, as one in pieces may be.
        """
        listed = []
        is_spanned = self.read_at(0, 4) == _SIZES_MAGIC
        offset = 4 if is_spanned else 0
        while header := self._header_at(offset):
            start = offset + header.length
            name = self.read_at(offset + _HEADER.size, header.name_length)
            extra = self.read_at(start - header.extra_length, header.extra_length)
            if header.flags & _SIZES_FOLLOW:
                sized, end = self._find_sizes(header, start)
            else:
                sized = _with_zip64_sizes(header, extra)
                end = start + sized.packed_size
            address = Address(offset, method=header.method, packed_size=sized.packed_size, crc=sized.crc)
            listed.append(_listed(name, extra, sized.size, address, header.flags)._replace(is_cut=end > self.size))
            offset = end
        return listed, is_spanned and self.read_at(offset, 4) == _DIRECTORY_MAGIC

    def _header_at(self, offset: int) -> _Header | None:
        data = self.read_at(offset, _HEADER.size)
        return _Header(*_HEADER.unpack(data)) if len(data) == _HEADER.size and data.startswith(_HEADER_MAGIC) else None

    def _find_sizes(self, header: _Header, start: int) -> tuple[_Header, int]:
        """A zip file that was written to a pipe has each member's sizes after it. Also returns where they end."""
        for offset in range(start, self.size, BLOCK_BYTES):
            data = self.read_at(offset, BLOCK_BYTES + 32)
            found = -1
            while 0 <= (found := data.find(_SIZES_MAGIC, found + 1)) < BLOCK_BYTES:
                for form in (struct.Struct("<4xIII"), struct.Struct("<4xIQQ")):
                    end = found + form.size
                    if end > len(data) or not b"PK".startswith(data[end : end + 2]):
                        continue
                    crc, packed_size, size = form.unpack_from(data, found)
                    if start + packed_size == offset + found:
                        return header._replace(crc=crc, packed_size=packed_size, size=size), offset + end
        return header, self.size + 1


def _from_directory(info: zipfile.ZipInfo) -> _Listed:
    raw_name = info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8 else "cp437")
    address = Address(info.header_offset, method=info.compress_type, packed_size=info.compress_size, crc=info.CRC)
    is_link = stat.S_ISLNK(info.external_attr >> 16)
    return _listed(raw_name, info.extra, info.file_size, address, info.flag_bits)._replace(is_link=is_link)


def _listed(raw_name: bytes, extra: bytes, size: int, address: Address, flags: int) -> _Listed:
    """The Unicode Path field holds for as long as the name is the one that it was written for."""
    field = _extra_field(extra, _UNICODE_PATH)
    if field[5:] and field[:5] == struct.pack("<BI", 1, isal_zlib.crc32(raw_name)):
        return _Listed(field[5:], size, address, flags | _UTF8)
    return _Listed(raw_name, size, address, flags)


def _extra_field(extra: bytes, wanted: int) -> bytes:
    position = 0
    while position + 4 <= len(extra):
        tag, length = struct.unpack_from("<HH", extra, position)
        position += 4 + length
        if tag == wanted:
            return extra[position - length : position]
    return b""


def _with_zip64_sizes(header: _Header, extra: bytes) -> _Header:
    field = _extra_field(extra, _ZIP64)
    if _SEE_ZIP64 not in (header.size, header.packed_size) or len(field) < 16:
        return header
    size, packed_size = struct.unpack_from("<QQ", field)
    return header._replace(size=size, packed_size=packed_size)


def _as_name(name: bytes, encoding: str) -> str:
    """Some programs on Windows write backslashes. The same byte may be half of a character, so it is decoded first."""
    return name.decode(encoding, "replace").replace("\\", "/")


def _check(member: _Listed, end_of_last: int) -> None:
    if member.is_cut:
        raise BadMember(f"the archive breaks off in this file; {COPY_AGAIN}")
    if member.flags & _ENCRYPTED:
        raise BadMember("it is encrypted; unpack the archive with its password")
    if member.address.method not in _METHODS:
        raise BadMember(f"its method of compression ({member.address.method}) is not supported; unpack the archive")
    if member.address.offset < end_of_last:
        raise BadMember(f"it overlaps another member, or lies outside the archive; {COPY_AGAIN}")


def _unpack(packed: Iterator[bytes], method: int, size: int) -> Iterator[bytes]:
    if method == zipfile.ZIP_STORED or not size:
        return packed if method == zipfile.ZIP_STORED else iter(())
    if method == zipfile.ZIP_DEFLATED:
        return decompress(packed, deflate())
    if method == zipfile.ZIP_BZIP2:
        return decompress(packed, bz2.BZ2Decompressor())
    # With its header rearranged, zip's LZMA is that of an .lzma file. An unknown size makes it look for an end mark.
    first = next(packed, b"")
    header = first[4:9] + b"\xff" * 8
    return _up_to(size, decompress(chain([header + first[9:]], packed), lzma.LZMADecompressor(lzma.FORMAT_ALONE)))


def _up_to(size: int, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Stop after `size` bytes, since the end mark is optional."""
    for block in blocks:
        yield block[:size]
        size -= len(block)
        if size <= 0:
            return
