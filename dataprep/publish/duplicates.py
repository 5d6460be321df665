"""Of the copies of a clip, keep one: one for evaluation, then one with text, then the fullest, then the first by id."""

from array import array
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from dataprep.conditions import Condition
from dataprep.dataset.columns import COPY_GROUP
from dataprep.dataset.manifest import Row
from dataprep.publish.records import Account, RowTable
from dataprep.publish.split import role_of
from dataprep.stages.rows import UNASSIGNED

_SPLIT_RANKS = {"test": 0, "dev": 1, "train": 2}
_LOSSLESS = ("wav", "flac", "aiff", "sphere", "w64", "wv")
_CODEC_PADDING_SECONDS = 0.25


class Likeness(NamedTuple):
    """A way in which clips can be copies."""

    reason: str
    phrase: str
    group_of: Callable[[Row], int | None]
    fullness_of: Callable[[Row], float]


def _checksum(row: Row) -> int:
    return int(row.checksum, 16)


def _duration(row: Row) -> float:
    return row.duration


def _copy_group(row: Row) -> int | None:
    """None where a pass has failed on a clip that is kept by hand."""
    group: int | None = (row.columns or {}).get(COPY_GROUP)
    return group


def _duration_without_padding(row: Row) -> float:
    """So that a lossless original stays, and not the copy that a codec has made a little longer."""
    return row.duration - (0 if row.source_format in _LOSSLESS else _CODEC_PADDING_SECONDS)


SAME_SAMPLES = Likeness("duplicate", "has the same samples as", _checksum, _duration)
SAME_RECORDING = Likeness("near_duplicate", "is the same recording as", _copy_group, _duration_without_padding)


def drop_copies(table: RowTable, account: Account, likeness: Likeness, waiting: Condition | None) -> RowTable:
    """`waiting` is a condition that is applied later, once the rows have their splits."""
    keepers = _find_keepers(table, likeness, waiting)
    is_copy = keepers != np.arange(len(table))
    if not is_copy.any():
        return table
    has_copies = np.zeros(len(table), bool)
    has_copies[keepers[is_copy]] = True
    keeper_ids = {number: row.id for number, row in table.pick(has_copies)}
    is_left_out = np.zeros(len(table), bool)
    for number, row in table.pick(is_copy):
        if likeness.group_of(row) is not None and not account.is_kept_by_hand(row):
            account.reject(row, likeness.reason, f"it {likeness.phrase} {keeper_ids[keepers[number]]}")
            is_left_out[number] = True
    return table.without(is_left_out)


def _find_keepers(table: RowTable, likeness: Likeness, waiting: Condition | None) -> NDArray[np.intp]:
    """For each row, the number of the row that is kept for its group."""
    groups, ranks, fullness = array("Q"), array("B"), array("f")
    for some in table.map(partial(_claims, likeness, waiting)):
        groups += some.groups
        ranks += some.ranks
        fullness += some.fullness
    # The sort is stable, so ties stay in the order of their ids.
    best_first = np.lexsort((np.negative(fullness), np.asarray(ranks), np.asarray(groups)))
    places = np.asarray(groups)[best_first].searchsorted(groups)
    return best_first[places]


class _Claims(NamedTuple):
    groups: "array[int]"
    ranks: "array[int]"
    fullness: "array[float]"


def _claims(likeness: Likeness, waiting: Condition | None, rows: list[Row]) -> _Claims:
    return _Claims(
        array("Q", (2**64 - 1 if group is None else group for group in map(likeness.group_of, rows))),
        array("B", (_rank(row, waiting) for row in rows)),
        array("f", map(likeness.fullness_of, rows)),
    )


def _rank(row: Row, waiting: Condition | None) -> int:
    rank = 2 * _SPLIT_RANKS[role_of(row.split)] + (not row.text)
    if waiting and row.split == UNASSIGNED:  # a clip that the condition will remove must not take its copies along
        rank += 6 * sum(bool(waiting.objection(replace(row, split=split).get)) for split in _SPLIT_RANKS)
    return rank
