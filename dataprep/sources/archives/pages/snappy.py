"""Decompress Snappy in pieces, which no library does.

Its compressors work on 64 KB at a time, and never refer back past that. So the data can be cut between those blocks.
"""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow

from dataprep.sources.archives.pages.encodings import Unusual, read_varint

_PIECE_BYTES = 1 << 20  # once decompressed
_MOST_PACKED = _PIECE_BYTES * 5 // 4  # Snappy grows its input by a sixth at most
_LONGEST_IN_TAG = 60  # a longer literal has its length in the bytes after its tag


def decompress(file: BinaryIO) -> Iterator[bytes]:
    size = read_varint(file)
    packed = b""
    while size:
        packed += file.read(_MOST_PACKED - len(packed))
        piece_size = min(size, _PIECE_BYTES)
        end = _end_of_piece(packed) if piece_size < size else len(packed)
        yield pyarrow.decompress(_varint(piece_size) + packed[:end], piece_size, "snappy", asbytes=True)
        packed = packed[end:]
        size -= piece_size


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _sizes_of(tag: int) -> tuple[int, int]:
    """How many bytes the element with this tag takes, and how many it stands for. A long literal's tag says neither."""
    length, kind = (tag >> 2) + 1, tag & 3
    if kind == 0:
        return (1 + length, length) if length <= _LONGEST_IN_TAG else (1 + length - _LONGEST_IN_TAG, 0)
    return {1: (2, (tag >> 2 & 7) + 4), 2: (3, length), 3: (5, length)}[kind]


_SIZES = [_sizes_of(tag) for tag in range(256)]


def _end_of_piece(packed: bytes) -> int:
    offset = total = 0
    try:
        while total < _PIECE_BYTES:
            taken, length = _SIZES[packed[offset]]
            if not length:
                length = int.from_bytes(packed[offset + 1 : offset + taken], "little") + 1
                taken += length
            offset += taken
            total += length
    except IndexError:
        raise Unusual from None
    return offset
