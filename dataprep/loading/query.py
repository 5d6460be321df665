"""The `query` argument: a pandas expression, or a condition.

Where a query fits both, pandas comes first, so that one written for pandas keeps its meaning. `speaker != 19` then
keeps "0019", unless some speaker is "19". `"yes" in text` asks for the whole text, if some clip has just that.
"""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep.conditions import Condition, parse_condition
from dataprep.conditions.rows import RowFilter
from dataprep.dataset.columns import added_columns
from dataprep.dataset.manifest import FIELDS, read_description, read_lines
from dataprep.errors import UsageError

Mask = NDArray[np.bool_]


def rows_passing(manifest: Path, query: str) -> tuple[Mask, str]:
    """For each row whether it passes, and why the first one that fails does so, if that is known."""
    try:
        wanted = RowFilter(parse_condition(query, "The condition"))
        passes = np.fromiter(map(wanted.admits, read_lines(manifest, dict[str, Any])), bool)
        wanted.check_names()
    except UsageError as refusal:
        from dataprep.dataset.table import read_manifest  # pandas is slow to import

        table = read_manifest(manifest)
        try:
            return table.index.isin(table.query(query).index), ""
        except Exception as error:
            raise UsageError(f"the query {query!r} fails. {refusal}\nAs a pandas expression: {error}") from error

    earlier = _sound_result_of_pandas(manifest, wanted.condition, len(passes))
    if earlier is None or np.array_equal(earlier, passes):
        return passes, wanted.first_objection
    warnings.warn(
        f"The query {query!r} is read as pandas reads it, and {earlier.sum():,} clips pass. As a condition, "
        f"{passes.sum():,} would. pandas compares whole values exactly, and no text equals a number: "
        'write speaker != "0019", or text.str.contains("word").',
        stacklevel=2,
    )
    return earlier, ""


def _sound_result_of_pandas(manifest: Path, condition: Condition, clips: int) -> Mask | None:
    """The clips that pandas chooses, unless it chooses none or is plainly wrong."""
    if (added_columns(read_description(manifest.parent)).keys() - FIELDS) & set(condition.names):
        return None  # no query that was written for pandas names these
    import pandas as pd

    columns: dict[str, list[Any]] = {name: [] for name in condition.names}
    found: set[str] = set()
    for row in read_lines(manifest, dict[str, Any]):
        found.update(row)
        for name, cells in columns.items():
            cells.append(row.get(name))
    sought = [pair for clause in condition.clauses for pair in clause.sought]
    if any(_overlooks(columns.get(name, []), value) for name, value in sought):
        return None
    table = pd.DataFrame({name: columns[name] for name in found & columns.keys()}, range(clips))
    with suppress(Exception):  # pandas raises all kinds
        chosen = np.asarray(table.eval(condition.text))
        if chosen.dtype == bool and chosen.shape == (clips,) and chosen.any():
            return chosen
    return None


def _overlooks(cells: list[Any], value: Any) -> bool:
    """Whether pandas finds the value in no clip, though one has it as written: as an item of a list, or as a word."""
    if value is None or value in cells:
        return False
    word = str(value).removesuffix(".0") if isinstance(value, float) else value
    lists = (cell for cell in cells if isinstance(cell, list))
    texts = (cell for cell in cells if isinstance(cell, str))
    return any(value in items for items in lists) or any(f" {word} " in f" {text} " for text in texts)
