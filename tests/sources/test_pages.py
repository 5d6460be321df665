"""Pages of Parquet that are too large for memory."""

import io
import random

import pytest

from dataprep.sources.entries import Address, BadMember

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
Parquet = pytest.importorskip("dataprep.sources.archives.parquet").Parquet

LIMIT = "dataprep.sources.archives.pages.chunk.LARGE_PAGE_BYTES"


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(LIMIT, 0)


@pytest.fixture
def without_pyarrows_reader(monkeypatch):
    monkeypatch.delattr(parquet.ParquetFile, "iter_batches")


def some_cells(count, size):
    """Noise, silence and words, which Snappy writes in different ways."""
    rng = random.Random(0)
    words = [rng.randbytes(rng.randrange(1, 90)) for _ in range(50)]
    return [
        rng.randbytes(size) + bytes(rng.randrange(size)) + b"".join(rng.choices(words, k=size // 40))
        for _ in range(count)
    ]


def written(column, schema=None, **options):
    file = io.BytesIO()
    parquet.write_table(pyarrow.table({"audio": column}, schema), file, **options)
    return file.getvalue()


def read(content, rows):
    """The bytes of each of those rows, or None where it is refused."""
    archive = Parquet(io.BytesIO(content), "a.parquet", len(content))
    found = []
    for row in rows:
        try:
            found.append(b"".join(archive.blocks(Address(0, row), 0)))
        except BadMember:
            found.append(None)
    return found


def test_a_large_page_is_read_without_pyarrow(without_pyarrows_reader):
    cells = some_cells(20, 400_000)
    assert read(written(cells), range(20)) == cells


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "brotli"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False}, {"write_batch_size": 7, "write_page_checksum": True}]
)
def test_each_usual_form(compression, version, options, all_are_large, without_pyarrows_reader):
    cells = some_cells(30, 20_000)
    cells += [None, cells[3], b"", *[cells[0]] * 20, None]
    column = [{"bytes": cell} for cell in cells] + [None]
    level = {"compression_level": 1} if compression in ("gzip", "brotli") else {}
    content = written(column, compression=compression, data_page_version=version, **level, **options)
    assert read(content, range(len(column))) == [*cells, None]
    assert read(content, [29, 4]) == [cells[29], cells[4]]


def test_a_column_that_cannot_be_null(all_are_large, without_pyarrows_reader):
    cells = some_cells(5, 100)
    schema = pyarrow.schema([pyarrow.field("audio", pyarrow.binary(), nullable=False)])
    assert read(written(cells, schema), range(5)) == cells


@pytest.mark.parametrize(
    "options", [{"compression": "lz4"}, {"use_dictionary": False, "column_encoding": "DELTA_LENGTH_BYTE_ARRAY"}]
)
def test_other_forms_are_left_to_pyarrow(options, all_are_large):
    cells = some_cells(5, 100)
    assert read(written(cells, **options), range(5)) == cells


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_damage_changes_no_row_that_pyarrow_would_refuse(compression, monkeypatch):
    """A page's checksum does not cover its header, so some damage passes with either reader."""
    cells = some_cells(24, 20)
    options = {"write_batch_size": 8, "data_page_size": 1, "dictionary_pagesize_limit": 1, "write_statistics": False}
    content = written(cells, compression=compression, write_page_checksum=True, **options)
    size = parquet.read_metadata(io.BytesIO(content)).row_group(0).column(0).total_compressed_size
    whole_rows = set()
    for offset in range(4, 4 + size, 2):
        damaged = bytearray(content)
        damaged[offset] ^= 1 << offset % 7
        by_pyarrow = read(bytes(damaged), range(24))
        with monkeypatch.context() as patch:
            patch.setattr(LIMIT, 0)
            found = read(bytes(damaged), range(24))
        assert all(one in allowed for one, *allowed in zip(found, cells, by_pyarrow, strict=True)), offset
        whole_rows.add(24 - found.count(None))
    assert {0, 8, 16} <= whole_rows
