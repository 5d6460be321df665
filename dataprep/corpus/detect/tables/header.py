"""Find a table's header, if it has one, and how many columns it has."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.records import Columns, Reading, TableFile
from dataprep.corpus.paths import has_audio_extension
from dataprep.corpus.readers.columns import header_names
from dataprep.corpus.readers.delimited import Cells, NamesAudio, rejoin_punctuation, without_empty_end

_MOST_TITLE_ROWS = 30


class Header(NamedTuple):
    names: Cells | None  # None if the table has no header
    first_row: int  # of the data. Title rows come before it, and before the header


def find_header(reading: Reading, sample: Sequence[Cells], names_audio: NamesAudio) -> Header:
    if reading.names is not None:
        return Header(reading.names, first_row=0)
    filled = [number for number, row in enumerate(sample) if sum(bool(cell.strip()) for cell in row) > 1]
    first_match = next((number for number in filled if _is_data(sample[number], names_audio)), None)
    earlier = [number for number in filled if first_match is None or number < first_match][:_MOST_TITLE_ROWS]
    if earlier:
        best = max(reversed(earlier), key=lambda number: _count_roles(sample[number]))
        if _count_roles(sample[best]) > 1 or _count_roles(sample[best], exact=True):
            return Header(sample[best], first_row=best + 1)
    if first_match is None:
        return Header(None, first_row=0)
    return _header_of_unknown_names(reading, sample, names_audio, earlier=earlier, first_match=first_match)


def _count_roles(row: Cells, exact: bool = False) -> int:
    """How many roles a row would name, were it the header."""
    if any(map(has_audio_extension, row)):
        return 0
    return len({role_of_name(cell.strip(), exact) for cell in row} - {None})


def _is_data(row: Cells, names_audio: NamesAudio) -> bool:
    return any(map(names_audio, row)) and _count_roles(row, exact=True) < 2


def _header_of_unknown_names(
    reading: Reading, sample: Sequence[Cells], names_audio: NamesAudio, *, earlier: list[int], first_match: int
) -> Header:
    """An earlier row is a header if its key is a bare word, and no matching row's is. Others have lost their audio."""
    key = next(column for column, cell in enumerate(sample[first_match]) if names_audio(cell))

    def has_bare_key(row: Cells) -> bool:
        cell = row[key] if key < len(row) else ""
        return not has_audio_extension(cell) and not any(map(str.isdigit, cell))

    matching = [row for row in sample[first_match:] if key < len(row) and names_audio(row[key])]
    headings = [] if any(map(has_bare_key, matching)) else [n for n in earlier if has_bare_key(sample[n])]
    if headings and not reading.keyed:
        last = sample[headings[-1]]
        if len(without_empty_end(last)) >= len(without_empty_end(sample[first_match])):
            return Header(last, first_row=headings[-1] + 1)
    first_row = next((number for number in earlier if number not in headings), first_match)
    for number, row in enumerate(sample[:first_row]):
        if row and " " in row[0] and names_audio(row[0].split(" ")[0]):  # typed with a space for its separator
            return Header(None, first_row=number)
    return Header(None, first_row)


def frame_columns(table: TableFile, reading: Reading, header: Header, rows: list[Cells]) -> Columns:
    """The columns with their names, and no roles yet. `rows` are rows of data."""
    separator = reading.layout.delimiter
    if header.names is not None and not reading.keyed:
        names = header_names(header.names)
        if _has_row_numbers(rows, width=len(names) + 1):
            names.insert(0, "")
        return Columns(names, header.first_row, separator, has_header_row=True)
    has_punctuation = separator in (",", ";") and not all(row[1].startswith(" ") for row in rows)
    widest = max(len(without_empty_end(row)) for row in rows)
    if isinstance(table.known.columns, list) and len(table.known.columns) == widest:
        return Columns(list(table.known.columns), header.first_row, separator)
    return Columns([""] * _width(rows, separator, has_punctuation, widest), header.first_row, separator)


def _has_row_numbers(rows: list[Cells], width: int) -> bool:
    """R writes row numbers, and no name for them."""
    return len(rows) > 1 and all(len(without_empty_end(row)) == width and row[0].isdigit() for row in rows)


def _width(rows: list[Cells], separator: str, has_punctuation: bool, widest: int) -> int:
    if has_punctuation:
        rows = [rejoin_punctuation(row, separator) for row in rows]
    widths = Counter(len(without_empty_end(row, least=2)) for row in rows)
    if separator in (",", ";") and not has_punctuation:
        return min(widths)
    usual = max(sorted(widths), key=widths.__getitem__)
    # Tabs and pipes seldom stand in text, so more cells mean a last column that is often empty.
    if separator in ("\t", "|") and all(row[0].strip() for row in rows) and widths[widest] * 4 >= len(rows):
        return max(usual, widest)
    return usual
