"""The ways in which Parquet writes numbers, outside the values themselves."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, BinaryIO

_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12  # Thrift's types
_MAX_DEPTH = 3


class Unusual(Exception):
    """The data is damaged, or in a form that is left to pyarrow."""


def read_exactly(file: BinaryIO, count: int) -> bytes:
    data = file.read(count)
    if len(data) != count:
        raise Unusual
    return data


def read_varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 63, 7):
        [byte] = read_exactly(file, 1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise Unusual


def read_struct(file: BinaryIO, depth: int = 0) -> dict[int, Any]:
    """A struct in Thrift's compact protocol, by the numbers of its fields. Those that hold bytes are left out."""
    fields: dict[int, Any] = {}
    number = 0
    while head := read_exactly(file, 1)[0]:
        step, kind = divmod(head, 16)
        number += step
        if not step or depth > _MAX_DEPTH:
            raise Unusual
        if kind in (_TRUE, _FALSE):
            fields[number] = kind == _TRUE
        elif kind in (_I32, _I64):
            zigzag = read_varint(file)
            fields[number] = (zigzag >> 1) ^ -(zigzag & 1)
        elif kind == _BINARY:
            file.seek(read_varint(file) + file.tell())
        elif kind == _STRUCT:
            fields[number] = read_struct(file, depth + 1)
        else:
            raise Unusual
    return fields


def read_runs(file: BinaryIO, width: int) -> Iterator[int]:
    """Numbers of `width` bits, in runs that are repeated or packed. The caller knows how many to take."""
    while True:
        count, is_packed = divmod(read_varint(file), 2)
        if not is_packed:
            yield from repeat(int.from_bytes(read_exactly(file, (width + 7) // 8), "little"), count)
            continue
        for _ in range(count):
            eight = int.from_bytes(read_exactly(file, width), "little")
            yield from ((eight >> place * width) % (1 << width) for place in range(8))
