"""Of clips with the same samples, keep one: one for evaluation, then one with text, then the first by id."""

from array import array

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.manifest import Row
from dataprep.publish.records import Account, RowTable
from dataprep.publish.split import role_of

_SPLIT_RANKS = {"test": 0, "dev": 1, "train": 2}


def drop_duplicates(table: RowTable, account: Account) -> RowTable:
    keepers = _find_keepers(table)
    is_copy = keepers != np.arange(len(table))
    if not is_copy.any():
        return table
    has_copies = np.zeros(len(table), bool)
    has_copies[keepers[is_copy]] = True
    keeper_ids = {number: row.id for number, row in table.pick(has_copies)}
    is_left_out = np.zeros(len(table), bool)
    for number, row in table.pick(is_copy):
        if not account.is_kept_by_hand(row):
            account.reject(row, "duplicate", f"it has the same samples as {keeper_ids[keepers[number]]}")
            is_left_out[number] = True
    return table.without(is_left_out)


def _find_keepers(table: RowTable) -> NDArray[np.intp]:
    """For each row, the number of the row that is kept for its samples."""
    checksums, ranks = array("Q"), array("B")
    for some_checksums, some_ranks in table.map(_checksums_and_ranks):
        checksums += some_checksums
        ranks += some_ranks
    best_first = np.lexsort((ranks, checksums))  # it is stable, so ties stay in the order of their ids
    places = np.asarray(checksums)[best_first].searchsorted(checksums)
    return best_first[places]


def _checksums_and_ranks(rows: list[Row]) -> tuple["array[int]", "array[int]"]:
    checksums = array("Q", (int(row.checksum, 16) for row in rows))
    ranks = array("B", (2 * _SPLIT_RANKS[role_of(row.split)] + (not row.text) for row in rows))
    return checksums, ranks
