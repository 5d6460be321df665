"""The unit of a table's times where its header states none. They are seconds, unless they plainly are not."""

import math
import re
from collections.abc import Sequence

from dataprep.corpus.detect.tables.records import Columns
from dataprep.corpus.readers.columns import plain
from dataprep.corpus.readers.delimited import Cells
from dataprep.corpus.times import parse_seconds

_COUNTED = re.compile(r"sample|frame|tick|index")
# A segment this long, in seconds, is implausible if it also takes this long for each character. Speech takes 0.1.
_LONG_SPAN = 200
_SLOWEST_CHARACTER = 2


def are_no_seconds(columns: Columns, sample: Sequence[Cells]) -> bool:
    if "start" not in columns.roles or columns.stated_unit("start"):
        return False
    if _COUNTED.search(plain(columns.names[columns.roles["start"]])):
        return True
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
