"""The `query` argument: a condition, or else a pandas expression."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep.conditions import Condition, parse_condition
from dataprep.conditions.rows import RowFilter
from dataprep.dataset.manifest import FIELDS, read_lines
from dataprep.errors import UsageError

Mask = NDArray[np.bool_]


def rows_passing(manifest: Path, query: str) -> tuple[Mask, str]:
    """For each row whether it passes, and why the first one that fails does so, if that is known."""
    try:
        wanted = RowFilter(parse_condition(query, "The condition"))
        passes = np.fromiter(map(wanted.admits, read_lines(manifest, dict[str, Any])), bool)
        wanted.check_names()
    except UsageError as refusal:
        table = _table(manifest)
        try:
            return _by_pandas(table, query), ""
        except Exception as error:
            raise UsageError(f"the query {query!r} fails. {refusal}\nAs a pandas expression: {error}") from error

    earlier = _other_meaning_in_pandas(manifest, wanted.condition)
    if earlier is None or np.array_equal(earlier, passes):
        return passes, wanted.first_objection
    warnings.warn(
        f"The query {query!r} is read as pandas reads it: `in` compares whole values, and a backslash escapes. "
        'To look for a part of a text, write text.str.contains("word").',
        stacklevel=2,
    )
    return earlier, ""


def _other_meaning_in_pandas(manifest: Path, condition: Condition) -> Mask | None:
    """The two languages differ in these two forms. A query that pandas gave a meaning keeps it."""
    searches = [text for clause in condition.clauses for name, text in clause.searches if name in FIELDS - {"warnings"}]
    has_escapes = "\\" in condition.text
    if searches or has_escapes:
        table = _table(manifest)
        with suppress(Exception):  # pandas raises all kinds
            if has_escapes or any(_by_pandas(table, search).any() for search in searches):
                return _by_pandas(table, condition.text)
    return None


def _table(manifest: Path) -> Any:
    from dataprep.dataset.table import read_manifest  # pandas is slow to import

    return read_manifest(manifest)


def _by_pandas(table: Any, query: str) -> Mask:
    passes: Mask = table.index.isin(table.query(query).index)
    return passes
