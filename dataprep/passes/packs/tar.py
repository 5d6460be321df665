"""A pack as a file: a plain tar, whose bytes depend on nothing but its clips, and whose name is their hash.

A member is called `audio/SOURCE-CHECKSUM-OFFSET.wav`. WebDataset ends a key at its first dot, so the dots in SOURCE
become underscores. OFFSET is the row's `audio_offset`. Ids and texts are left out, since they may change.
"""

import os
import re
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import xxhash

from dataprep.dataset.clips import AUDIO_FOLDER, ClipStore
from dataprep.dataset.manifest import ClipPlace
from dataprep.dataset.published import file_checksum
from dataprep.passes.convert.destination import Destination, output_stem

_BLOCK = tarfile.BLOCKSIZE
_END_MARK = bytes(2 * _BLOCK)
_HASH_BLOCK = 1 << 17  # stays in the CPU's cache
_PACK_NAME = re.compile(rf"{AUDIO_FOLDER}/(?P<checksum>[0-9a-f]{{16}})\.tar")

# The fields of a ustar header that we fill in. The others are constant.
_NAME_BYTES = 100
_SIZE = slice(124, 136)
_SUM = slice(148, 156)
_KIND = slice(156, 157)
_BLANK_HEADER = tarfile.TarInfo().tobuf(tarfile.USTAR_FORMAT)  # mode 644, with no owner and no time


class PackWriter(Destination):
    """Writes one pack after another. Each clip goes straight to its place, and its header is filled in afterwards."""

    def __init__(self, store: ClipStore, *, scratch: str, format: str) -> None:
        self._store = store
        self._format = format
        self._path = f"{scratch}/pack"
        self._file: BinaryIO | None = None

    def begin(self) -> None:
        """Start an empty pack, giving up any that was not finished."""
        if self._file is not None:
            self._file.close()
        self._file = open(self._path, "w+b", buffering=0)  # noqa: SIM115
        self._descriptor = self._file.fileno()
        self._hash = xxhash.xxh3_64()
        self._settled = 0  # the end of the finished recordings, up to which the pack is hashed
        self._end = 0  # of the last clip that was kept
        self._clip = _PackTail(self._descriptor, start=0)

    @contextmanager
    def new_clip(self, source: str, start: float | None) -> Iterator[BinaryIO]:
        self._stem = member_stem(source)
        header_size = _header_size(self._member_name(checksum="0" * 8, offset=0))  # all its names are as long
        self._clip = _PackTail(self._descriptor, start=self._end + header_size)
        yield cast(BinaryIO, self._clip)

    def keep(self, checksum: str) -> ClipPlace:
        """The place has no path until the pack is finished."""
        offset, size = self._clip.start, self._clip.size
        _write_at(self._descriptor, _header(self._member_name(checksum, offset), size), self._end)
        _write_at(self._descriptor, bytes(-size % _BLOCK), offset + size)
        self._end = offset + _padded(size)
        return ClipPlace("", offset, size)

    def take_back(self) -> None:
        self._end = self._settled

    def end_recording(self) -> None:
        """Its clips can no longer be taken back."""
        while self._settled < self._end:
            block = os.pread(self._descriptor, min(self._end - self._settled, _HASH_BLOCK), self._settled)
            if not block:
                raise OSError(f"{self._path} was cut short while it was being written")
            self._hash.update(block)
            self._settled += len(block)

    def finish(self) -> str | None:
        """Move the pack into the dataset, and return its name. A pack without clips is not kept."""
        if self._file is None or not self._end:
            return None
        _write_at(self._descriptor, _END_MARK, self._end)
        self._end += len(_END_MARK)
        self.end_recording()
        self._file.truncate(self._end)  # a clip that was not kept may have reached further
        self._file.close()
        name = f"{AUDIO_FOLDER}/{self._hash.hexdigest()}.tar"
        # A whole pack is left alone, since a training job may be reading it.
        if is_whole_pack(name, self._store):
            os.unlink(self._path)
        else:
            self._store.add(name, self._path)
        return name

    def _member_name(self, checksum: str, offset: int) -> bytes:
        return f"{self._stem}-{checksum[:8]}-{offset:012d}.{self._format}".encode()


class _PackTail:
    """The part of a pack from `start` on, as an empty file of its own."""

    def __init__(self, descriptor: int, *, start: int) -> None:
        self._descriptor = descriptor
        self._position = 0
        self.start = start
        self.size = 0

    def write(self, data: Any) -> int:
        written = _write_at(self._descriptor, data, self.start + self._position)
        self._position += written
        self.size = max(self.size, self._position)
        return written

    def writelines(self, blocks: Iterator[Any]) -> None:
        for block in blocks:
            self.write(block)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}
        self._position = origins[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position


def _write_at(descriptor: int, data: Any, offset: int) -> int:
    view = memoryview(data).cast("B")
    written = 0
    while written < len(view):
        written += os.pwrite(descriptor, view[written:], offset + written)
    return written


def _header(name: bytes, size: int) -> bytes:
    """tarfile takes 30 µs for this, which is a tenth of a short clip's time."""
    if _fits_in_header(name):
        return _header_block(name, size, tarfile.REGTYPE)
    record = _path_record(name)
    extension = _header_block(b"PaxHeader", len(record), tarfile.XHDTYPE) + record.ljust(_padded(len(record)), b"\0")
    # Only a reader that knows no pax headers sees this name.
    return extension + _header_block(name.rsplit(b"-", 1)[-1], size, tarfile.REGTYPE)


def _header_size(name: bytes) -> int:
    return _BLOCK if _fits_in_header(name) else 2 * _BLOCK + _padded(len(_path_record(name)))


def _fits_in_header(name: bytes) -> bool:
    return len(name) <= _NAME_BYTES and name.isascii()


def _path_record(name: bytes) -> bytes:
    """A pax record starts with its own length, the digits included."""
    rest = b" path=%s\n" % name
    length = len(rest) + len(str(len(rest)))
    return b"%d%s" % (len(rest) + len(str(length)), rest)


def _header_block(name: bytes, size: int, kind: bytes) -> bytes:
    block = bytearray(_BLANK_HEADER)
    block[: len(name)] = name
    block[_SIZE] = b"%011o\0" % size if size < 8**11 else b"\x80" + size.to_bytes(11)
    block[_KIND] = kind
    block[_SUM] = b" " * 8
    block[_SUM] = b"%06o\0 " % sum(block.replace(b"\0", b""))
    return bytes(block)


def _padded(size: int) -> int:
    return size + -size % _BLOCK


def pack_size(last_clip: ClipPlace) -> int:
    return (last_clip.offset or 0) + _padded(last_clip.size or 0) + len(_END_MARK)


def has_pack_name(name: str) -> bool:
    return _PACK_NAME.fullmatch(name) is not None


def is_whole_pack(name: str, store: ClipStore) -> bool:
    """Whether the file is there, and has the bytes that its name stands for."""
    found = _PACK_NAME.fullmatch(name)
    try:
        return found is not None and file_checksum(Path(store.path(name))) == found["checksum"]
    except OSError:
        return False


def member_stem(source: str) -> str:
    return output_stem(source).replace(".", "_")


def clips_in_pack(name: str, store: ClipStore) -> dict[ClipPlace, str] | None:
    """Each clip, with the `member_stem` of its recording. None if they cannot all be listed."""
    try:
        with tarfile.open(store.path(name), "r:", encoding="utf-8") as pack:
            members = pack.getmembers()
    except tarfile.TarError:
        return None
    # tarfile takes a damaged header for the end.
    if not members or pack_size(ClipPlace(name, members[-1].offset_data, members[-1].size)) != store.file_size(name):
        return None
    return {ClipPlace(name, member.offset_data, member.size): member.name.rsplit("-", 2)[0] for member in members}
