"""Add the results that the journal has to items, without doing any work."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dataprep.execution.journal import Journal, ResultFile
from dataprep.stages.items import Item, Stage, Stages, in_batches


def caught_up(
    passes: Stages, items: Iterable[Item], out: Path, *, copying: bool = False
) -> Iterator[tuple[Item, bool]]:
    """Each item with its results, and whether it is ready to be published.

    With `copying`, a recording counts even if its clips must yet be copied into a pack, or out of one.
    """
    journaled = [Journal(out, work.name).read() for work in passes]
    for batch in in_batches(items):
        ready = batch
        for work, results in zip(passes, journaled, strict=True):
            ready = _catch_up(ready, work, results, copying=copying)
        identities = set(map(id, ready))
        yield from ((item, id(item) in identities) for item in batch)


def are_done(passes: Stages, items: list[Item], out: Path) -> bool:
    """As `caught_up` with `copying`, for a few items. It holds only their own results."""
    for work in passes:
        results = Journal(out, work.name).read(work.tasks_by_key(items))
        if len(_catch_up(items, work, results, copying=True)) < len(items):
            return False
    return True


def _catch_up(items: list[Item], work: Stage[Any], journaled: ResultFile, *, copying: bool) -> list[Item]:
    """Returns the items for which this pass is done."""
    tasks = work.tasks_by_key(items)
    results = journaled.find(tasks)
    if copying:
        pending = {key for key, task in tasks.items() if work.is_pending(task, results)}
    else:
        pending = {task.key for task in work.pending(tasks.values(), results)}
    if pending:
        items = [item for item in items if pending.isdisjoint(task.key for task in work.tasks(item))]
    for item in items:
        work.apply(item, results)
    return items
