"""Split lines into cells as their writer meant. The csv module lets one stray quote swallow the rows after it."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice, tee

from dataprep.corpus.paths import has_audio_extension

Cells = list[str]
_Cell = tuple[str, bool]  # and whether it was properly quoted. Any other quote is just a character
NamesAudio = Callable[[str], bool]  # whether a cell might name one of the audio files

_LONGEST_CELL = 64 << 20  # characters, which is room for any book
_MOST_COLUMNS = 200


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    escaped = re.escape(separator)
    return re.compile(rf' *"((?:[^"]|"")*+)" *(?={escaped}|\Z)|((?s:.*?))(?={escaped}|\Z)')


def _cells(record: str, separator: str) -> Iterator[_Cell]:
    position = 0
    while position <= len(record) and (found := _cell_pattern(separator).match(record, position)):
        yield (found[2], False) if found[1] is None else (found[1].replace('""', '"'), True)
        position = found.end() + len(separator)


def delimited_rows(
    lines: Iterator[str], separator: str, quoting: bool, names_audio: NamesAudio
) -> Iterator[tuple[int, Cells]]:
    """Each row, with the number of its first line. A space as the separator stands for any run of white space."""
    if separator == " ":
        return enumerate(map(str.split, lines), start=1)
    if not quoting:
        return enumerate((line.split(separator) for line in lines), start=1)
    return ((number, row) for number, row, _ in quoted_rows(lines, separator, names_audio))


def quoted_rows(
    text: Iterator[str], separator: str, names_audio: NamesAudio
) -> Iterator[tuple[int, Cells, list[bool]]]:
    """Each row with its line, and which of its cells were quoted."""
    (lines,) = tee(text, 1)  # so that a copy of it can look ahead
    number = 0
    for line in lines:
        number += 1
        if '"' not in line:
            yield number, line.split(separator), []
        elif line.count('"') == 2 and line.endswith('"') and f'{separator}"' in line[:-1]:  # the usual case
            before, _, last = line[:-1].partition(f'{separator}"')
            row = [*before.split(separator), last]
            yield number, row, [False] * (len(row) - 1) + [True]
        else:
            cells = list(_cells(line, separator))
            if _is_open(cells):
                cells = _continued(line, tee(lines)[1], separator, names_audio) or cells
            yield number, [cell for cell, _ in cells], [quoted for _, quoted in cells]
            number += len(list(islice(lines, sum(cell.count("\n") for cell, _ in cells))))


def _is_open(cells: list[_Cell]) -> bool:
    return any(not quoted and cell.lstrip().startswith('"') for cell, quoted in cells)


def _continued(first: str, ahead: Iterator[str], separator: str, names_audio: NamesAudio) -> list[_Cell] | None:
    """The record that a quoted cell carries over several lines, unless those lines are rows of their own."""
    record = [first]
    size = filled = like_rows = 0
    for line in ahead:
        record.append(line)
        size += len(line)
        inside, quote, after = line.replace('""', "").partition('"')
        filled += bool(line.strip())
        like_rows += _is_like_a_row(inside.split(separator), separator, names_audio)
        # In a book, a line may start with a word that is a file's name, but not one line in three.
        if size > _LONGEST_CELL or (like_rows * 3 >= filled and like_rows > (0 if quote else 2)):
            return None
        if not quote:
            continue
        if after.strip(" ")[:1] not in ("", separator[0]):
            return None
        cells = list(_cells("\n".join(record), separator))
        if not any("\n" in cell for cell, quoted in cells if not quoted) and not _is_open(cells):
            return cells
        opens_another_cell = after.count('"') % 2 == 1
        if not opens_another_cell or len(cells) > _MOST_COLUMNS:
            return None
    return None


def _is_like_a_row(cells: Cells, separator: str, names_audio: NamesAudio) -> bool:
    if len(cells) < 2:
        return False
    has_id = re.fullmatch(r"\S*\d\S*" if separator in "\t|" else r"\d+[.,]\d+", cells[0][:200])
    return bool(has_id) or any(names_audio(cell) or has_audio_extension(cell) for cell in cells)


def mended(row: Cells, width: int, separator: str, text: int | None, has_header: bool) -> Cells:
    """A row as someone typed it, with one cell for each column. `text` is the column that takes any surplus."""
    if not has_header and separator in (",", ";") and len(row) > 1 and not row[1].startswith(" "):
        row = rejoin_punctuation(row, separator)
    row = without_empty_end(row, least=width)
    surplus = len(row) - width
    if surplus > 0 and separator and text is not None:
        row = [*row[:text], separator.join(row[text : text + surplus + 1]), *row[text + surplus + 1 :]]
    elif len(row) == 1 and width == 2 and separator == "\t":  # a space was typed for the tab
        row = row[0].split(maxsplit=1)
    return row[:width] + [""] * (width - len(row))


def without_empty_end(row: Cells, least: int = 0) -> Cells:
    end = len(row)
    while end > least and not row[end - 1].strip():
        end -= 1
    return row[:end]


def rejoin_punctuation(row: Cells, separator: str) -> Cells:
    """In `a.wav,Well, yes` the comma before a space is punctuation."""
    cells = row[:1]
    for cell in row[1:]:
        if cell.startswith(" ") and len(cells) > 1:
            cells[-1] += separator + cell
        else:
            cells.append(cell)
    return cells
