"""The cells of one column of bytes in one row group.

pyarrow writes up to 1,024 rows as one page, whatever their size, and reading it takes two or three times that size.
Here a page is unpacked in blocks to a temporary file, and each cell is read from there.
"""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice, repeat
from typing import Any, BinaryIO, NamedTuple, cast

import msgspec
import pyarrow
from isal import isal_zlib

from dataprep.files import SizedFile
from dataprep.sources.archives.base import BLOCK_BYTES, Archive
from dataprep.sources.archives.cells import Cell
from dataprep.sources.archives.pages import snappy
from dataprep.sources.archives.pages.encodings import Unusual, read_exactly, read_runs, read_struct
from dataprep.sources.spool import spool

LARGE_PAGE_BYTES = 16 << 20

_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3  # kinds of page
_PLAIN, _PLAIN_DICTIONARY, _RUNS, _RUNS_DICTIONARY = 0, 2, 3, 8  # encodings


class _Page(NamedTuple):
    """What a page's header says."""

    kind: int
    size: int
    packed_size: int
    crc: int | None
    cells: int
    encoding: int
    levels_size: int = 0  # in version 2, the levels stand before what is compressed
    is_compressed: bool = True


def large_cells(archive: Archive, chunk: Any, *, level: int) -> Iterator[Cell]:
    """Each serves until the next is taken. `level` is the definition level of a cell that is not null.

    Raises Unusual if the pages are small, since pyarrow reads those more quickly.
    """
    if chunk.total_uncompressed_size <= LARGE_PAGE_BYTES or chunk.physical_type != "BYTE_ARRAY":
        raise Unusual
    offset = chunk.dictionary_page_offset or chunk.data_page_offset
    file = _part(archive, offset, chunk.total_compressed_size)
    if _read_header(file).size <= LARGE_PAGE_BYTES:
        raise Unusual
    file.seek(0)
    dictionary: list[Cell] = []
    rows_left = chunk.num_values
    with ExitStack() as kept:
        while rows_left > 0:
            page = _read_header(file)
            packed = _part(archive, offset + file.tell(), page.packed_size)
            file.seek(page.packed_size, io.SEEK_CUR)
            content = spool(_unpack(packed, page, chunk.compression), size=page.size, scratch=archive.scratch)
            if page.kind == _DICTIONARY:
                dictionary = list(islice(_plain_cells(kept.enter_context(content), page.size), page.cells))
                continue
            with content:
                yield from islice(_data_cells(content, page, dictionary, level), min(page.cells, rows_left))
            rows_left -= page.cells


def _read_header(file: BinaryIO) -> _Page:
    """The numbers are those of the fields of PageHeader, in Parquet's parquet.thrift."""
    try:
        header = read_struct(file)
        common = header[1], header[2], header[3], header.get(4)
        if header[1] == _DICTIONARY and header[7][2] in (_PLAIN, _PLAIN_DICTIONARY):
            fields: tuple[Any, ...] = (*common, header[7][1], _PLAIN)
        elif header[1] == _DATA and header[5][3] == _RUNS:
            fields = (*common, header[5][1], header[5][2])
        elif header[1] == _DATA_V2 and header[8][6] == 0:
            fields = (*common, header[8][1], header[8][4], header[8][5], header[8].get(7, True))
        else:
            raise Unusual
        page = msgspec.convert(fields, _Page)
    except (KeyError, TypeError, msgspec.ValidationError):
        raise Unusual from None
    if min(page.size, page.packed_size, page.cells, page.levels_size) < 0:
        raise Unusual
    return page


def _unpack(packed: BinaryIO, page: _Page, codec: str) -> Iterator[bytes]:
    if page.crc is not None:
        crc = 0
        for block in _blocks(packed):
            crc = isal_zlib.crc32(block, crc)
        if crc != page.crc % (1 << 32):
            raise Unusual
        packed.seek(0)
    yield read_exactly(packed, page.levels_size)
    total = page.levels_size
    for block in _decompress(packed, codec if page.is_compressed else "UNCOMPRESSED"):
        total += len(block)
        if total > page.size:
            break
        yield block
    if total != page.size:
        raise Unusual


def _decompress(packed: BinaryIO, codec: str) -> Iterator[bytes]:
    if codec == "UNCOMPRESSED":
        return _blocks(packed)
    if codec == "SNAPPY":
        return snappy.decompress(packed)
    if codec in ("ZSTD", "GZIP", "BROTLI"):
        return _blocks(pyarrow.CompressedInputStream(packed, codec.lower()))
    raise Unusual


def _data_cells(content: BinaryIO, page: _Page, dictionary: list[Cell], level: int) -> Iterator[Cell]:
    """The levels come first, and say which rows have a value."""
    levels: Iterator[int] = repeat(level)
    if level:
        size = int.from_bytes(read_exactly(content, 4), "little") if page.kind == _DATA else page.levels_size
        levels = read_runs(io.BytesIO(read_exactly(content, size)), level.bit_length())
    if page.encoding == _PLAIN:
        values = _plain_cells(content, page.size)
    elif page.encoding in (_PLAIN_DICTIONARY, _RUNS_DICTIONARY):
        values = _cells_by_index(content, dictionary)
    else:
        raise Unusual
    for found in levels:
        if found > level:
            raise Unusual
        yield next(values) if found == level else lambda: None


def _plain_cells(content: BinaryIO, size: int) -> Iterator[Cell]:
    offset = content.tell()
    while True:
        length = int.from_bytes(_read_at(content, offset, 4), "little")
        offset += 4 + length
        if offset > size:
            raise Unusual
        yield partial(_read_at, content, offset - length, length)


def _cells_by_index(content: BinaryIO, dictionary: list[Cell]) -> Iterator[Cell]:
    [width] = read_exactly(content, 1)
    for index in read_runs(content, width):
        if index >= len(dictionary):
            raise Unusual
        yield dictionary[index]


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return read_exactly(file, count)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, BLOCK_BYTES), b"")


class _Part(SizedFile):
    def __init__(self, archive: Archive, start: int, size: int) -> None:
        super().__init__(size)
        self._archive = archive
        self._start = start

    def read_piece(self, offset: int, count: int) -> bytes:
        return self._archive.read_at(self._start + offset, count)


def _part(archive: Archive, start: int, size: int) -> BinaryIO:
    return cast(BinaryIO, _Part(archive, start, size))
