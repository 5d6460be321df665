"""Change one clip's corrections in the table, and keep everything else that the user put there."""

import csv
import io
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from dataprep.corrections.cells import format_span, protect
from dataprep.corrections.matching import channel_of, span_of
from dataprep.corrections.table import CHANGES, COLUMNS, Correction, Table
from dataprep.dataset.manifest import Row
from dataprep.files import atomic_write

FileVersion = tuple[int, int, int] | None


class ChangedMeanwhile(Exception):
    """Another program saved the table after we read it. Read it again, and repeat the change."""


def file_version(path: Path) -> FileVersion:
    """A value that changes whenever the file does."""
    try:
        status = path.stat()
    except (FileNotFoundError, PermissionError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def rows_after_change(
    table: Table, clip: Row, earlier: Sequence[Correction], changes: Mapping[str, str]
) -> list[list[str]]:
    """The table's rows with `changes` made. `earlier` are the clip's corrections; an empty value takes one back."""
    rows = list(table.rows)
    names = table.column_names()
    channel = channel_of(clip)
    cells = {
        "id": clip.id,
        "source": clip.source,
        "span": format_span(span_of(clip)),
        "channel": "" if channel is None else str(channel),
        **changes,
    }
    missing = [name for name in COLUMNS if cells.get(name) and name not in names]
    rows[table.header] = rows[table.header] + missing
    names += missing

    places = [correction.row for correction in earlier]
    if not places:
        places = [len(rows)]
        rows.append([])
    for place in places[:-1]:  # a row that is edited must name the clip as it is called now
        rows[place] = _with_cells(rows[place], names, cells | dict.fromkeys(changes, ""))
    rows[places[-1]] = _with_cells(rows[places[-1]], names, cells)

    for place in reversed(places):
        if _says_nothing(rows[place], names):
            del rows[place]
    return rows


def _with_cells(row: list[str], names: list[str], cells: Mapping[str, str]) -> list[str]:
    row = row + [""] * (len(names) - len(row))
    for name, value in cells.items():
        if name in names:
            row[names.index(name)] = protect(value.strip())
    return row


def _says_nothing(row: list[str], names: list[str]) -> bool:
    """Whether a row has neither a correction nor anything in the user's own columns."""
    contents = (cell for name, cell in zip(names, row, strict=False) if name in CHANGES or name not in COLUMNS)
    return not any(cell.strip() for cell in contents)


def write_table(table: Table, rows: list[list[str]], *, read_at: FileVersion) -> None:
    """Replace the file in one step, unless it is no longer the version that was read. It is on disk on return."""
    path = table.path.resolve()  # a link stays a link
    text = io.StringIO()
    csv.writer(text, delimiter=table.separator).writerows(rows)
    if table.guessed_encoding:  # if the guess was wrong, the user still has their own bytes
        shutil.copy2(path, path.with_name(f"{path.name}.{table.guessed_encoding}"))

    with atomic_write(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # without the mark, Excel does not read it as UTF-8
        file.flush()
        os.fsync(file.fileno())  # the slow part comes before the last look, which leaves others the least time
        if file_version(path) != read_at:
            raise ChangedMeanwhile
        if read_at is not None:
            shutil.copymode(path, file.name)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
