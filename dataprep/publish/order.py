"""Put the rows in the order of their ids, and make sure that no two have the same."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import msgspec

from dataprep.dataset.manifest import Row
from dataprep.spill.hashes import HashSet, hash_texts, repeated
from dataprep.spill.records import Block, RecordFile, decode_block, encode_block, lines_of
from dataprep.spill.sorter import Sorter


class SomeRows(NamedTuple):
    """A block of rows, with what spares the parent a look at each."""

    block: Block
    id_hashes: "array[int]"
    outer_ids: list[str]  # the first and the last, if there are any
    are_in_order: bool

    @classmethod
    def of(cls, rows: list[Row]) -> "SomeRows":
        ids = [row.id for row in rows]
        are_in_order = all(first < second for first, second in pairwise(ids))
        return cls(encode_block(rows), hash_texts(ids), ids[:1] + ids[-1:], are_in_order)


class _Id(msgspec.Struct, gc=False):
    id: str


def sort_by_id(parts: Iterable[SomeRows]) -> RecordFile[Row]:
    rows = RecordFile(Row)
    id_hashes = array("Q")
    outer_ids: list[str] = []
    are_in_order = True
    for part in parts:
        rows.add_block(part.block)
        id_hashes += part.id_hashes
        outer_ids += part.outer_ids
        are_in_order &= part.are_in_order
    if suspects := HashSet(repeated(id_hashes)):
        rows = RecordFile(Row, _with_unique_ids(rows, suspects))
    elif are_in_order and outer_ids == sorted(outer_ids):
        return rows  # as is usual where the ids come from the files' names

    sorter = Sorter(Row)
    for block in rows.blocks():
        for row, line in zip(decode_block(block, _Id), lines_of(block), strict=True):
            sorter.add_line(row.id, line)
    return sorter.to_file()


def _with_unique_ids(rows: RecordFile[Row], suspects: HashSet) -> Iterator[Row]:
    """A piece's id may be some other file's name. The later row then gets a `~` after it."""
    stems = {row.id.rstrip("~") for row in rows if row.id in suspects}
    taken = set()
    for row in rows:
        if row.id.rstrip("~") in stems:
            while row.id in taken:
                row.id += "~"
            taken.add(row.id)
        yield row
