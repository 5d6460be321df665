"""Change clips' corrections in the table, and keep everything else that the user put there."""

import csv
import io
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dataprep.corrections.cells import format_span, protect
from dataprep.corrections.matching import channel_of, span_of
from dataprep.corrections.table import CHANGES, COLUMNS, Table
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


class ClipEdit(NamedTuple):
    clip: Row
    rows: list[list[str]]  # those of the table's rows that correct it: the very lists, not copies
    changes: Mapping[str, str]  # an empty value takes a correction back


def edit_rows(table: Table, edits: Iterable[ClipEdit]) -> None:
    """Change `table.rows` and each edit's `rows` in place. `table.corrections` stay as they were read."""
    names = table.column_names()
    emptied: set[int] = set()

    def fill(row: list[str], cells: Mapping[str, str]) -> None:
        row += [""] * (len(names) - len(row))
        for name, value in cells.items():
            if value and name not in names:
                for growing, cell in ((table.rows[table.header], name), (names, name), (row, "")):
                    growing.append(cell)
            if name in names:
                row[names.index(name)] = value and protect(value.strip())

    for clip, rows, changes in edits:
        if not rows:
            rows.append([])
            table.rows.append(rows[0])
        naming = _naming(clip)  # a row that is edited must name the clip as it is called now
        for row in rows[:-1]:
            fill(row, naming | dict.fromkeys(changes, ""))
        fill(rows[-1], {**naming, **changes})
        if len(rows) > 1 or not any(changes.values()):
            emptied.update(id(row) for row in rows if _says_nothing(row, names))
            rows[:] = [row for row in rows if id(row) not in emptied]
    if emptied:
        table.rows = [row for row in table.rows if id(row) not in emptied]


def _naming(clip: Row) -> dict[str, str]:
    channel = channel_of(clip)
    return {
        "id": clip.id,
        "source": clip.source,
        "span": format_span(span_of(clip)),
        "channel": "" if channel is None else str(channel),
    }


def _says_nothing(row: list[str], names: list[str]) -> bool:
    """Whether a row has neither a correction nor anything in the user's own columns."""
    contents = (cell for name, cell in zip(names, row, strict=False) if name in CHANGES or name not in COLUMNS)
    return not any(cell.strip() for cell in contents)


def write_table(table: Table, *, read_at: FileVersion) -> FileVersion:
    """Replace the file in one step, unless it is no longer the version that was read. Returns the version on disk."""
    path = table.path.resolve()  # a link stays a link
    text = io.StringIO()
    csv.writer(text, delimiter=table.separator).writerows(table.rows)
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
        written = file_version(Path(file.name))  # once it has its name, another program may replace it
    _sync_folder(path.parent)
    table.guessed_encoding = None
    return written


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
