"""The unit of a table's times where its header states none. They are seconds, unless they plainly are not."""

import math
import re
from collections.abc import Sequence

from dataprep.corpus.detect.tables.column_names import plain
from dataprep.corpus.detect.tables.records import Cells, Columns, Table
from dataprep.corpus.times import parse_seconds
from dataprep.errors import UsageError

_COUNTED = re.compile(r"sample|frame|tick|index")
# A segment this long, in seconds, is implausible if it also takes this long for each character. Speech takes 0.1.
_LONG_SPAN = 200
_SLOWEST_CHARACTER = 2


def unstated_unit(table: Table, columns: Columns, sample: Sequence[Cells], per_second: float | None) -> float:
    """In seconds. Raises UsageError where the times are counts of something that only the user knows."""
    if per_second is not None:
        return 1 / per_second
    if "start" not in columns.roles or columns.stated_unit("start"):
        return 1.0
    start = columns.roles["start"]
    if not (_COUNTED.search(plain(columns.names[start])) or _too_long_for_their_text(columns, sample)):
        return 1.0
    if is_from_whisper(table, columns) and not table.is_json and _is_as_whisper_writes(table, columns, sample):
        return 1e-3
    raise UsageError(
        f"the times in {table.name} (column {columns.title(start)}) do not look like seconds.\n"
        "Say how many make a second: --set transcripts.units_per_second=1000 for milliseconds, "
        "the audio's rate for samples, or 1."
    )


def is_from_whisper(table: Table, columns: Columns) -> bool:
    """Whisper writes a TSV, whisper.cpp a CSV too, and all of the family JSON."""
    names = [name.lower() for name in columns.names[1:] if name]
    if not table.is_namesake:
        return False
    if table.is_json:
        return {"start", "end", "text"} <= set(names) or "timestamps.from" in names
    return names in (["start", "end", "text"], ["start", "end", "speaker", "text"])


def _is_as_whisper_writes(table: Table, columns: Columns, sample: Sequence[Cells]) -> bool:
    """Anyone may save a CSV with these names. whisper.cpp's times are all hundredths of a second."""
    starts = (parse_seconds(columns.fitted(row)[columns.roles["start"]]) or 0 for row in sample)
    return table.name.lower().endswith(".tsv") or all(start % 10 == 0 for start in starts)


def _too_long_for_their_text(columns: Columns, sample: Sequence[Cells]) -> bool:
    last = "end" if "end" in columns.roles else "duration"
    if not {last, "text"} <= columns.roles.keys():
        return False

    def is_too_long(row: Cells) -> bool:
        start, end, text = (row[columns.roles[role]] for role in ("start", last, "text"))
        span = _whole_number(end) - (_whole_number(start) if last == "end" else 0)
        return span >= max(_LONG_SPAN, _SLOWEST_CHARACTER * len(text))

    rows = [row for row in map(columns.fitted, sample[columns.first_row :]) if any(row)]
    return sum(map(is_too_long, rows)) * 2 > len(rows)


def _whole_number(cell: str) -> float:
    """NaN for any other time, which then is never too long."""
    number = parse_seconds(cell)
    return number if number is not None and number.is_integer() and ":" not in cell else math.nan
