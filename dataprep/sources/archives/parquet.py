"""A Parquet file. Its row groups can be read in any order, and damage costs only the one that it is in."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import pyarrow.parquet

from dataprep.sources.archives.base import Contents, Visit
from dataprep.sources.archives.cells import AudioColumn, Cell
from dataprep.sources.archives.pages.chunk import large_cells
from dataprep.sources.archives.pages.encodings import Unusual
from dataprep.sources.archives.rows import Record, RowArchive, RowGroup
from dataprep.sources.entries import BadMember

_ROWS_AT_ONCE = 8
_BUFFER_BYTES = 1 << 20


class Parquet(RowArchive):
    format_name = "Parquet"

    @property
    def schema(self) -> Any:
        return self._parquet.schema_arrow

    def scan_without_audio(self, contents: Contents, visit: Visit) -> None:
        contents.is_table = True

    def groups(self, column: AudioColumn | None, contents: Contents) -> Iterator[RowGroup]:
        first_row = 0
        for group in range(self._parquet.num_row_groups):
            rows = self._parquet.metadata.row_group(group).num_rows
            try:
                with self.blaming_the_file():
                    size = self._chunk(group, column).total_uncompressed_size if column else 0
                    yield RowGroup(group, first_row, size, self._records(group))
            except BadMember as error:
                contents.refuse("", f"its rows {first_row:,} to {first_row + rows - 1:,} are lost, as {error}")
            first_row += rows

    def batches(self, column: AudioColumn, group: int | None) -> Iterator[Any]:
        fields = [".".join(field) for field in column.fields]
        for number in self._numbers(group):
            yield from self._parquet.iter_batches(_ROWS_AT_ONCE, [number], fields, use_threads=False)

    def audio_cells(self, column: AudioColumn, group: int | None) -> Iterator[Cell]:
        """pyarrow takes over wherever `large_cells` gives up, so it alone says what is damaged."""
        for number in self._numbers(group):
            taken = 0
            with suppress(Unusual, BadMember), self.blaming_the_file():
                for cell in self._large_cells(column, number):
                    yield cell
                    taken += 1
                continue
            yield from islice(super().audio_cells(column, number), taken, None)

    def _large_cells(self, column: AudioColumn, group: int) -> Iterator[Cell]:
        leaf = self._leaves.get(".".join(column.content))
        if leaf is None or column.has_samples:
            raise Unusual
        return large_cells(self, self._chunk(group, column), level=leaf.max_definition_level)

    def _numbers(self, group: int | None) -> Sequence[int]:
        return range(self._parquet.num_row_groups) if group is None else [group]

    @cached_property
    def _parquet(self) -> Any:
        return pyarrow.parquet.ParquetFile(
            self.file, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )

    @cached_property
    def _leaves(self) -> dict[str, Any]:
        schema = self._parquet.schema
        return {schema.column(number).path: schema.column(number) for number in range(len(schema))}

    def _chunk(self, group: int, column: AudioColumn) -> Any:
        path = ".".join(column.content) + "."
        number = next(number for number, leaf in enumerate(self._leaves) if f"{leaf}.".startswith(path))
        return self._parquet.metadata.row_group(group).column(number)

    def _records(self, group: int) -> list[Record]:
        wanted = [path for path, leaf in self._leaves.items() if not leaf.max_repetition_level and not _is_binary(leaf)]
        if not wanted:
            return [{} for _ in range(self._parquet.metadata.row_group(group).num_rows)]
        return self.records_of(self._parquet.read_row_group(group, wanted, use_threads=False).flatten())


def _is_binary(leaf: Any) -> bool:
    is_bytes = leaf.physical_type in ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")
    return is_bytes and bool(leaf.logical_type.type == "NONE")
