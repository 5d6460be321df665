"""Gather the arrays of the kept rows into the dataset's own files.

Which arrays share a file depends on the rows alone, so the files are the same for any workers, shards or kills. A row
ends its file by chance, drawn from its id. So a row that is added or dropped changes one file, and no later ones.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import xxhash

from dataprep.dataset.arrays import ARRAYS_FOLDER, ArrayPlace, BadArray, read_checked, size_of
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import Columns
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.execution.scratch import show_life
from dataprep.publish.records import RowTable
from dataprep.spill.hashes import hash_text
from dataprep.spill.records import RecordFile
from dataprep.stages.array_cache import CACHED_ARRAYS

_USUAL_FILE_BYTES = 1 << 27
_USUAL_ROWS = 1 << 14  # where the arrays are small


def gather_arrays(table: RowTable, columns: Columns, out: Path, scratch: Path) -> RowTable:
    for name, column in columns.items():
        if column.is_array:
            groups = _in_files(table.all_rows(), name)
            rows = (row for group in groups for row in _store(group, name, out, scratch))
            table = RowTable(RecordFile(Row, rows), table.jobs)
    return table


def _in_files(rows: Iterable[Row], name: str) -> Iterator[RecordFile[Row]]:
    group = RecordFile(Row)
    for row in rows:
        group.append(row)
        place = row.get(name)
        chance = max(size_of(place) / _USUAL_FILE_BYTES, 1 / _USUAL_ROWS) if place else 0
        if hash_text(f"arrays {row.id}") < chance * 2**64:
            yield group
            group = RecordFile(Row)
    yield group


def _store(rows: RecordFile[Row], name: str, out: Path, scratch: Path) -> Iterator[Row]:
    """Write the file unless it is there, and give the rows their places in it."""
    digest, size = xxhash.xxh3_64(), 0
    for place in _places(rows, name):
        digest.update(place["checksum"].encode())
        size += size_of(place)
    path = f"{ARRAYS_FOLDER}/{name}-{digest.hexdigest()}.bin"
    store = ClipStore(out)
    if any(_places(rows, name)) and store.file_size(path) != size:
        show_life(scratch)
        with (scratch / "arrays").open("wb") as file:
            file.writelines(_read(place, out) for place in _places(rows, name))
        store.add(path, str(scratch / "arrays"))
    offset = 0
    for row in rows:
        if place := row.get(name):
            place.update(path=path, offset=offset)
            offset += size_of(place)
        yield row


def _places(rows: RecordFile[Row], name: str) -> Iterator[ArrayPlace]:
    return filter(None, (row.get(name) for row in rows))


def _read(place: ArrayPlace, out: Path) -> bytes:
    try:
        return read_checked(out, place)
    except BadArray as error:
        if os.path.isabs(place["path"]):
            raise DataprepError(
                f"{error.path} {error.problem}. Run `dataprep verify --repair` on its dataset, "
                "or `dataprep update` on this one if that has changed since."
            ) from None
        if not place["path"].startswith(CACHED_ARRAYS):
            raise
        Path(error.path).unlink(missing_ok=True)
        raise DataprepError(
            f"the cached arrays in {error.path} were damaged, and are deleted. Run the same command to make them again."
        ) from None
