"""Add the results that the journal has to items, without doing any work."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from dataprep.execution.journal import Journal, ResultFile
from dataprep.stages.items import Item, in_batches
from dataprep.stages.stage import Stage, Stages


def caught_up(
    stages: Stages, items: Iterable[Item], out: Path, *, copying: bool = False
) -> Iterator[tuple[Item, bool]]:
    """Each item with its results, and whether it is ready to be published.

    With `copying`, a recording counts even if its clips must yet be copied into a pack, or out of one.
    """
    return ((item, done == len(stages)) for item, done in progress_of(stages, items, out, copying=copying))


def progress_of(
    stages: Stages, items: Iterable[Item], out: Path, *, copying: bool = False
) -> Iterator[tuple[Item, int]]:
    """Each item with its results, and how many of the first stages it is through."""
    journaled = [Journal(out, stage.name).read() for stage in stages]
    for batch in in_batches(items):
        ready = batch
        done = Counter[int]()
        for stage, results in zip(stages, journaled, strict=True):
            ready = _catch_up(ready, stage, results, copying=copying)
            done.update(map(id, ready))
        yield from ((item, done[id(item)]) for item in batch)


def are_done(stages: Stages, items: list[Item], out: Path) -> bool:
    """As `caught_up` with `copying`, for a few items. It holds only their own results."""
    for stage in stages:
        results = Journal(out, stage.name).read(stage.result_keys(items))
        if len(_catch_up(items, stage, results, copying=True)) < len(items):
            return False
    return True


def _catch_up(items: list[Item], stage: Stage, journaled: ResultFile, *, copying: bool) -> list[Item]:
    """Returns the items for which this stage is done."""
    results = journaled.find(stage.result_keys(items))
    items = stage.finished(items, results, copying=copying)
    for item in items:
        stage.apply(item, results)
    return items
