"""What the steps of publishing pass along."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.manifest import RejectedClip, Rejection, Row
from dataprep.execution.blocks import map_blocks
from dataprep.spill.records import Block, RecordFile, decode_block, lines_of

T = TypeVar("T")

Change = Callable[[Row], None]


@dataclass
class Account:
    """Whatever is left out, and why. A step that drops a row must enter it here."""

    rejections: RecordFile[Rejection] = field(default_factory=partial(RecordFile, Rejection))
    # The whole row of each, so that it can be reviewed.
    rejected_clips: RecordFile[RejectedClip] = field(default_factory=partial(RecordFile, RejectedClip))
    notes: list[str] = field(default_factory=list)
    actions: dict[tuple[str, str], str] = field(default_factory=dict)  # from the corrections, by id and source
    source_hashes: "array[int]" = field(default_factory=partial(array, "Q"))  # of all the recordings in the plan
    unjudged: Counter[str] = field(default_factory=Counter)  # the kept clips that lack a value, by the limit on it

    def reject(self, row: Row, reason: str, detail: str) -> None:
        rejection = Rejection(row.id, row.source, reason, detail)
        self.rejections.append(rejection)
        self.rejected_clips.append(RejectedClip(rejection, row))

    def is_kept_by_hand(self, row: Row) -> bool:
        """No step may leave such a row out."""
        return self.actions.get((row.id, row.source)) == "keep"

    def kept_by_hand(self) -> set[tuple[str, str]]:
        """The id and source of each such row, for a function that runs in a worker."""
        return {clip for clip, action in self.actions.items() if action == "keep"}

    def add(self, other: "Account") -> None:
        self.rejections.add_blocks(other.rejections.blocks())
        self.rejected_clips.add_blocks(other.rejected_clips.blocks())
        self.notes += other.notes
        self.unjudged += other.unjudged
        self.actions |= other.actions
        self.source_hashes += other.source_hashes


@dataclass(frozen=True)
class RowTable:
    """Rows that wait on disk, in the order of their ids, so that a step can go through them more than once."""

    rows: RecordFile[Row]
    jobs: int | None = None
    changes: tuple[Change, ...] = ()  # made to each row as it is read

    def __len__(self) -> int:
        return len(self.rows)

    def map(self, function: Callable[[list[Row]], T]) -> Iterator[T]:
        """Apply a function to a few thousand rows at a time. It may run in workers, so it must change nothing."""
        on_block = partial(_on_block, function, self.changes)
        return map_blocks(on_block, self.rows.blocks(), records=len(self), jobs=self.jobs)

    def all_rows(self) -> Iterator[Row]:
        return (row for block in self.rows.blocks() for row in _read(block, self.changes))

    def pick(self, is_wanted: NDArray[np.bool_]) -> Iterator[tuple[int, Row]]:
        """Some of the rows, each with its number."""
        rows = (row for block in self._blocks_of(is_wanted) for row in _read(block, self.changes))
        return zip(map(int, np.flatnonzero(is_wanted)), rows, strict=True)

    def changed_by(self, change: Change) -> "RowTable":
        return replace(self, changes=(*self.changes, change))

    def without(self, is_left_out: NDArray[np.bool_]) -> "RowTable":
        kept = RecordFile(Row)
        kept.add_blocks(self._blocks_of(~is_left_out))
        return replace(self, rows=kept)

    def _blocks_of(self, is_wanted: NDArray[np.bool_]) -> Iterator[Block]:
        first = 0
        for block in self.rows.blocks():
            lines = lines_of(block)
            yield b"".join(lines[number] + b"\n" for number in np.flatnonzero(is_wanted[first : first + len(lines)]))
            first += len(lines)


def _on_block(function: Callable[[list[Row]], T], changes: tuple[Change, ...], block: Block) -> T:
    return function(_read(block, changes))


def _read(block: Block, changes: tuple[Change, ...]) -> list[Row]:
    rows = decode_block(block, Row)
    for change in changes:
        for row in rows:
            change(row)
    return rows
