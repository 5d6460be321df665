"""An Arrow file, as `save_to_disk` and Hugging Face's cache hold them. Its batches follow one another."""

import mmap
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow
import pyarrow.ipc

from dataprep.files import FileRange
from dataprep.sources.archives.base import COPY_AGAIN, Contents
from dataprep.sources.archives.cells import AudioColumn, is_binary
from dataprep.sources.archives.rows import RowArchive, RowGroup
from dataprep.sources.entries import BadMember

_FILE_MAGIC = b"ARROW1"  # Hugging Face writes the stream format, which has none
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class Arrow(RowArchive):
    format_name = "Arrow"
    _reading: tuple[int, Iterator[tuple[int, Any]]] | None = None  # the last batch's number, and those after it

    @cached_property
    def schema(self) -> Any:
        return self._open().schema

    def groups(self, column: AudioColumn | None, contents: Contents) -> Iterator[RowGroup]:
        rows = 0
        try:
            with self.blaming_the_file():
                for number, batch in enumerate(self._all_batches()):
                    table = pyarrow.Table.from_batches([_checked(batch)]).flatten()
                    plain = table.select([place for place, field in enumerate(table.schema) if _is_plain(field.type)])
                    size = batch.column(column.name).nbytes if column else 0
                    yield RowGroup(number, rows, size, self.records_of(plain))
                    rows += batch.num_rows
        except BadMember as error:
            contents.refuse("", f"its rows from {rows:,} on are lost, as {error}")
            return
        if not self.read_at(max(self.size - 8, 0), 8).endswith((_END_OF_STREAM, _FILE_MAGIC)):
            contents.refuse("", f"it is cut off, so any rows from {rows:,} on are missing; {COPY_AGAIN}")

    def batches(self, column: AudioColumn, group: int | None) -> Iterator[Any]:
        reading, self._reading = self._reading, None
        if group is None:
            yield from map(_checked, self._all_batches())
            return
        following = reading[1] if reading and reading[0] < group else enumerate(self._all_batches())
        for number, batch in following:
            if number == group:
                self._reading = number, following
                yield _checked(batch)
                return

    def _all_batches(self) -> Iterator[Any]:
        reader = self._open()
        is_file = isinstance(reader, pyarrow.ipc.RecordBatchFileReader)
        return map(reader.get_batch, range(reader.num_record_batches)) if is_file else iter(reader)

    def _open(self) -> Any:
        is_file = self.read_at(0, len(_FILE_MAGIC)) == _FILE_MAGIC
        self.file.seek(0)
        source: Any = self.file
        if isinstance(source, FileRange) and self.size:  # a batch may be gigabytes, and mapped it takes no memory
            mapped = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ)
            source = pyarrow.py_buffer(memoryview(mapped)[source.start : source.start + self.size])
        options = pyarrow.ipc.IpcReadOptions(use_threads=False)
        return (pyarrow.ipc.open_file if is_file else pyarrow.ipc.open_stream)(source, options=options)


def _checked(batch: Any) -> Any:
    """Arrow trusts a batch's offsets, and would crash on wrong ones."""
    batch.validate(full=True)
    return batch


def _is_plain(kind: Any) -> bool:
    return not (is_binary(kind) or pyarrow.types.is_nested(kind) or hasattr(kind, "storage_type"))
