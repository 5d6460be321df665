"""A stage whose work is cached, and done in workers."""

from abc import abstractmethod
from collections.abc import Collection, Iterable

import msgspec

from dataprep.execution.journal import Journal, ResultFile, Results, as_lines
from dataprep.execution.queue import TaskQueue
from dataprep.execution.scratch import show_life
from dataprep.execution.supervise import run_tasks
from dataprep.execution.tasks import Input, Task, Work
from dataprep.spill.records import RecordFile
from dataprep.stages.items import Item, in_batches
from dataprep.stages.stage import Stage, Tally, Workshop


class ItemStage(Stage, Work[Input]):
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
        if self.host:
            self.gpus, jobs = self.host.settle(jobs)
        return jobs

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
