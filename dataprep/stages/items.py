"""An item is one recording on its way from the plan to the manifest. Each stage adds what it finds to it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec

from dataprep.corpus.records import Recording
from dataprep.dataset.manifest import Rejection, Row
from dataprep.listen.records import Dictation, Hearing, Opinion
from dataprep.sources.entries import turn_of
from dataprep.spill.records import RecordFile
from dataprep.spill.sorter import Sorter

_BATCH_ITEMS = 256
_BATCH_COST = 2_000_000


class Item(msgspec.Struct, gc=False, array_like=True, omit_defaults=True):
    # These three, and `pack`, are stored in the plan.
    key: str  # under which its conversion is cached
    cost: int
    recording: Recording

    rejections: tuple[Rejection, ...] = ()
    fields: dict[str, dict[str, Any]] | None = None  # manifest fields that are known before conversion, by clip id
    hearings: dict[str, Hearing | None] | None = None  # for the clips that are to be aligned, by id
    outcome: bytes | None = None  # of its conversion, still encoded
    rows: list[Row] | None = None  # kept only once a pass has worked on them
    actions: dict[str, str] | None = None  # "drop" or "keep" from the user's corrections, by clip id
    pack: int | None = None  # the number of its pack, in a plan that has them. The items of a pack are consecutive
    failures: dict[str, str] | None = None  # why a pass has no result, by clip id
    dictations: dict[str, Dictation] | None = None  # for the clips that are to be cut at their sentences, by id
    opinions: dict[str, Opinion] | None = None  # of the clips that Whisper has checked, by id
    languages: dict[str, dict[str, float]] | None = None  # the log-odds that it heard as it transcribed, by clip id


def in_bundles(items: Iterable[Item]) -> Iterator[list[Item]]:
    """The items that are finished together: those of one pack, or a single one whose clips are loose."""
    for pack, consecutive in groupby(items, key=attrgetter("pack")):
        if pack is None:
            yield from ([item] for item in consecutive)
        else:
            yield list(consecutive)


def in_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """As many whole bundles as take little memory. A recording's cost stands for the number of its clips."""
    batch: list[Item] = []
    cost = 0
    for item in items:
        is_full = len(batch) >= _BATCH_ITEMS or cost >= _BATCH_COST
        if is_full and (item.pack is None or item.pack != batch[-1].pack):
            yield batch
            batch = []
            cost = 0
        batch.append(item)
        cost += item.cost
    if batch:
        yield batch


def in_order_of_reading(items: Iterable[Item]) -> RecordFile[Item]:
    """An archive that is slow to jump about in is followed from front to back. Other items stay before those."""
    sorter = Sorter(Item)
    for item in items:
        turn = turn_of(item.recording.file)
        sorter.add(turn.as_key() if turn else b"", item)
    return sorter.to_file()
