"""An item is one recording on its way from the plan to the manifest. Each stage adds what it finds to it."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec

from dataprep.corpus.records import Recording
from dataprep.dataset.manifest import Rejection, Row
from dataprep.execution.journal import Journal, ResultFile, Results, as_lines
from dataprep.execution.queue import TaskQueue
from dataprep.execution.scratch import show_life
from dataprep.execution.supervise import run_tasks
from dataprep.execution.tasks import Input, Task, Work
from dataprep.listen.records import Hearing
from dataprep.sources.entries import turn_of
from dataprep.spill.records import RecordFile
from dataprep.spill.sorter import Sorter
from dataprep.stages.stage import BaseStage, Tally, Workshop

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


class Stage(BaseStage, Work[Input]):
    """Works item by item, so shards can share it. These methods run in the parent, so they must be cheap."""

    @abstractmethod
    def tasks(self, item: Item) -> list[Task[Input]]:
        """The work that this item needs, whether or not it is done."""

    def result_keys(self, items: list[Item]) -> Collection[str]:
        return self.keys_to_read([task.key for item in items for task in self.tasks(item)])

    def keys_to_read(self, task_keys: Collection[str]) -> Collection[str]:
        """A result may also be cached under another key than its task's: see `Result.key`."""
        return task_keys

    def get_ready(self, jobs: int) -> int:
        return self.host.settle(jobs) if self.host else jobs

    def do_work(self, items: RecordFile[Item], workshop: Workshop) -> tuple[ResultFile, Tally]:
        out, scratch, jobs = workshop
        journal = Journal(out, self.name)
        all_results = journal.read(key for batch in in_batches(items) for key in self.result_keys(batch))
        queue = TaskQueue(self)
        renewed = RecordFile(bytes)
        total = 0
        for batch in in_batches(items):
            tasks = self.tasks_by_key(batch)
            total += len(tasks)
            results = all_results.find(self.keys_to_read(tasks))
            pending = self.pending(tasks.values(), results)
            for task in pending:
                task.earlier = results.get(task.key)
            queue.extend(pending)
            renewed.add_block(as_lines(self.renew(results).items()))
        if renewed:
            show_life(scratch)
            journal.add(renewed.blocks(), scratch)
        ran = queue.tasks - run_tasks(self, queue, journal=journal, results=all_results, scratch=scratch, jobs=jobs)
        return all_results, Tally(self, ran, total - ran)

    def finished(self, items: list[Item], results: Results, *, copying: bool) -> list[Item]:
        tasks = self.tasks_by_key(items)
        if copying:
            pending = {key for key, task in tasks.items() if self.is_pending(task, results)}
        else:
            pending = {task.key for task in self.pending(tasks.values(), results)}
        if not pending:
            return items
        return [item for item in items if pending.isdisjoint(task.key for task in self.tasks(item))]

    def tasks_by_key(self, items: list[Item]) -> dict[str, Task[Input]]:
        return {task.key: task for item in items for task in self.tasks(item)}

    def renew(self, results: Results) -> Results:
        """Those results that the last call of `pending` saw, and that are worth storing again in a newer form."""
        return {}

    def pending(self, tasks: Iterable[Task[Input]], results: Results) -> list[Task[Input]]:
        """Those that must be run. The tasks come in the plan's order and in whole bundles, and no key comes twice."""
        return [task for task in tasks if self.is_pending(task, results)]

    def is_pending(self, task: Task[Input], results: Results) -> bool:
        result = results.get(task.key)
        try:
            return result is None or not self.is_done(task, result)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return True


Stages = list[BaseStage]
