"""A log of the changes that were saved from the page, kept beside the table of corrections.

A spreadsheet writes the whole table as it was when it opened it, and so undoes what the page saved meanwhile. The log
lets the page notice that, and put those changes back. Undo reads it too.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

_Bytes = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
Step = tuple[_Bytes, _Bytes]  # where the cells of one save start and end in the log


class SavedCell(msgspec.Struct, frozen=True, gc=False):
    id: str
    checksum: str
    column: str
    before: str
    after: str


def history_path(table: Path) -> Path:
    table = table.resolve()
    return table.with_name(f".{table.name}.history")


def record(table: Path, cells: list[SavedCell]) -> Step:
    # The first line break ends a line that a killed server may have left unfinished.
    lines = b"\n" + msgspec.json.Encoder().encode_lines(cells)
    with history_path(table).open("ab") as file:
        file.write(lines)
        file.flush()
        os.fsync(file.fileno())
        return file.tell() - len(lines), file.tell()


def read_cells(table: Path, step: Step | None = None) -> list[SavedCell]:
    """Those of one save, or all."""
    try:
        content = history_path(table).read_bytes()
    except (FileNotFoundError, PermissionError):
        return []
    decode = msgspec.json.Decoder(SavedCell).decode
    cells = []
    for line in filter(None, (content[slice(*step)] if step else content).splitlines()):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            cells.append(decode(line))
    return cells


def read_history(table: Path) -> list[list[SavedCell]]:
    """The changes to each cell, the oldest first."""
    by_cell: dict[tuple[str, str, str], list[SavedCell]] = {}
    for cell in read_cells(table):
        by_cell.setdefault((cell.id, cell.checksum, cell.column), []).append(cell)
    return list(by_cell.values())


def was_undone(changes: list[SavedCell], current: str) -> bool:
    """Whether a cell is back at an earlier value. A value that it never had is the user's own edit."""
    return current != changes[-1].after and any(current == change.before for change in changes)
