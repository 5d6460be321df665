"""Read the table of corrections, as a spreadsheet or an editor saved it. A doubtful row is an error, never a guess."""

import csv
import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
import xxhash

from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.text.encoding import decode
from dataprep.corrections.cells import FAILED_FORMULA, Span, parse_span, unprotect
from dataprep.errors import UsageError
from dataprep.wording import some

CHANGES = ("action", "text", "speaker")
COLUMNS = ("id", *CHANGES, "source", "span", "channel")
FINE = "fine"  # the clip was heard, and needs nothing. A run ignores this
ACTIONS = ("drop", "keep", FINE)
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

_SEPARATORS = (",", ";", "\t", "|")
_LINES_BEFORE_HEADER = 20


class AudioAnchor(NamedTuple):
    """The audio that a correction was written for, as it was last published."""

    id: str
    checksum: str
    content: str  # the hash of its recording's file, where that is known
    span: Span | None
    channel: int | None
    has_twins: bool = False  # other clips have the same samples, so only its name tells which is meant


class Correction(NamedTuple):
    """One row of the table. An empty string changes nothing."""

    row: int  # its place in `Table.rows`; a spreadsheet shows this number plus one
    id: str
    action: str
    text: str
    speaker: str
    source: str
    span: Span | None
    channel: int | None
    anchor: AudioAnchor | None = None  # not in the table: see plan/anchors.py

    def cells(self) -> tuple[object, ...]:
        """What the row says, wherever it stands."""
        return self.id, self.action, self.text, self.speaker, self.source, self.span, self.channel

    def describe(self) -> str:
        return f"row {self.row + 1} ({self.id or self.source or 'no id'})"


@dataclass
class Table:
    """Every cell is kept, so that saving loses none of the user's own rows and columns."""

    path: Path
    rows: list[list[str]] = field(default_factory=lambda: [list(COLUMNS)])
    header: int = 0  # the place of the row that names the columns
    separator: str = ","
    guessed_encoding: str | None = None
    corrections: list[Correction] = field(default_factory=list)

    def column_names(self) -> list[str]:
        return _as_names(self.rows[self.header])

    def notes(self) -> list[str]:
        """What the user should know about how the table was read."""
        notes = []
        if others := [name for name in self.column_names() if name and name not in COLUMNS]:
            notes.append(f"These columns of the corrections are not used: {some(others)}.")
        if self.guessed_encoding:
            notes.append(
                f"The corrections are not in Unicode, and were read as {self.guessed_encoding}. "
                "If letters are wrong, save the table as UTF-8."
            )
        return notes


def read_table(path: Path) -> Table:
    """A file that is missing or empty is a table without corrections. Raises UsageError for one that is wrong."""
    if not os.path.lexists(path):
        return Table(path)
    try:
        table = _read_workbook(path) if path.suffix.lower() in WORKBOOKS else _read_delimited(path)
        table.corrections = _read_corrections(table)
    except (UsageError, UnreadableTranscript) as error:
        raise UsageError(f"the corrections in {path} cannot be read: {str(error).rstrip('.')}.") from None
    return table


def _read_delimited(path: Path) -> Table:
    text = decode(path.read_bytes(), encoding=None)
    if not text.content.strip():
        return Table(path)
    first_lines = text.content.split("\n", _LINES_BEFORE_HEADER)[:_LINES_BEFORE_HEADER]
    for line in first_lines:
        for separator in _SEPARATORS:
            if _is_header([cell.strip().strip('"') for cell in line.split(separator)]):
                is_padded = f"{separator} " in line
                rows = _split_rows(text.content, separator, is_padded=is_padded)
                table = Table(path, rows, _find_header(rows), separator, text.guessed)
                _check_separators(table)
                return table
    raise _no_header()


def _split_rows(content: str, separator: str, *, is_padded: bool) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        for row in csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=is_padded, strict=True):
            rows.append(row)
    except csv.Error as error:
        raise UsageError(
            f"row {len(rows) + 1} has a stray quotation mark ({error}). "
            'Put the whole cell between " and ", and double each " inside it'
        ) from None
    return rows


def _check_separators(table: Table) -> None:
    """A comma in a text that is not quoted would cut the text short, and make the rest of it a speaker."""
    names = table.column_names()
    for place, row in enumerate(table.rows[table.header + 1 :], table.header + 1):
        has_extra_cells = any(cell.strip() for cell in row[len(names) :])
        if has_extra_cells or (table.separator in ",;" and _text_runs_on(row, names)):
            raise UsageError(
                f'row {place + 1} seems to have a {table.separator!r} inside a cell. Put that cell between " and "'
            )


def _text_runs_on(row: list[str], names: list[str]) -> bool:
    """A space follows a comma in a sentence. One follows a separator only if the text has one before it too."""
    if "text" not in names:
        return False
    text, next_cell, *_ = [*row[names.index("text") :], "", ""]
    return bool(text[:1].strip() and next_cell.startswith(" ") and next_cell.strip())


def _read_workbook(path: Path) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(str(path))
        sheets = [workbook.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in workbook.sheet_names]
    except CalamineError as error:
        raise UsageError(f"it is not a workbook ({error}). Save it as CSV") from None
    sheets_as_text = [[[_as_text(cell) for cell in row] for row in sheet] for sheet in sheets]
    candidates = [rows for rows in sheets_as_text if any(map(_is_header, rows[:_LINES_BEFORE_HEADER]))]
    if not candidates:
        raise _no_header()
    if len(candidates) > 1:
        raise UsageError("several of its sheets hold corrections. Put them all on one sheet")
    return Table(path, candidates[0], _find_header(candidates[0]))


def _as_text(cell: object) -> str:
    """A workbook holds speaker 19 as the number 19.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _as_names(row: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in row]


def _is_header(row: list[str]) -> bool:
    names = _as_names(row)
    return "id" in names and any(name in names for name in CHANGES)


def _find_header(rows: list[list[str]]) -> int:
    for place, row in enumerate(rows):
        if _is_header(row):
            return place
    raise _no_header()


def _no_header() -> UsageError:
    return UsageError("no row names the columns. Start the table with the line id,action,text,speaker")


def _read_corrections(table: Table) -> list[Correction]:
    names = table.column_names()
    for name in COLUMNS:
        if names.count(name) > 1:
            raise UsageError(f"it has several columns named {name}. Rename or remove all but one")
    corrections = []
    for place in range(table.header + 1, len(table.rows)):
        row = table.rows[place]
        for name, cell in zip(names, row, strict=False):
            if name in CHANGES and FAILED_FORMULA.fullmatch(cell):
                raise UsageError(f"the {name} in row {place + 1} is {cell}, from a formula that failed. Type it again")
        cells = {name: unprotect(cell.strip()) for name, cell in zip(names, row, strict=False)}
        is_header_again = "id" in map(str.casefold, cells.values()) and _is_header(row)  # two tables were joined
        if is_header_again and _as_names(row) != names:
            raise UsageError(f"row {place + 1} names other columns than the first header. Use one header for all rows")
        if any(cells.get(name) for name in CHANGES) and not is_header_again:
            corrections.append(_as_correction(place, cells))
    return corrections


def _as_correction(place: int, cells: dict[str, str]) -> Correction:
    id, action, text, speaker, source, span, channel = (cells.get(name, "") for name in COLUMNS)
    if action and action.casefold() not in ACTIONS:
        raise UsageError(f"row {place + 1} has the action {action!r}. Write drop, keep or fine, or leave it empty")
    if span and parse_span(span) is None:
        raise UsageError(f"row {place + 1} has the span {span!r}. Write it as in 12.50-15.25 s")
    channel = channel.removesuffix(".0")  # pandas writes a column with gaps as floats
    if channel and not channel.isdecimal():
        raise UsageError(f"row {place + 1} has the channel {channel!r}. Write a number, counting from 0")
    return Correction(
        row=place,
        id=id,
        action=action.casefold(),
        text=text,
        speaker=speaker,
        source=source,
        span=parse_span(span),
        channel=int(channel) if channel else None,
    )


def checksum_of(corrections: list[Correction]) -> str | None:
    """Tells whether a dataset was published with these corrections. It ignores how the file is laid out."""
    effective = (row._replace(action="") if row.action == FINE else row for row in corrections)
    without_places = [(0, *row.cells()) for row in effective if row.action or row.text or row.speaker]
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(without_places)) if without_places else None
