"""A run is a list of stages. This is all that an executor knows of one."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from dataprep.execution.journal import ResultFile, Results
from dataprep.spill.records import RecordFile
from dataprep.stages.devices import ModelHost
from dataprep.stages.items import Item


class Workshop(NamedTuple):
    """Where a run does its work."""

    out: Path
    scratch: Path
    jobs: int | None


class Tally(NamedTuple):
    """How much one stage did in this run."""

    stage: "Stage"
    ran: int = 0
    reused: int = 0


class Stage(ABC):
    """Adds something to each item. As it stands here, it needs no work that is worth caching."""

    name: str  # of its folder in the journal
    host: ModelHost | None = None  # where it runs a model, and so may be given a GPU
    is_corpus_wide = False  # so that no shard can do it alone
    # For the summary, as in "3 recordings converted".
    unit = ""
    done = ""

    @property
    def has_work(self) -> bool:
        return type(self).do_work is not Stage.do_work

    @abstractmethod
    def apply(self, item: Item, results: Results) -> None:
        """Add its results to the item. This happens on every run, so it must be cheap."""

    def apply_to_all(self, items: list[Item], journaled: ResultFile) -> None:
        results = journaled.find(self.result_keys(items))
        for item in items:
            self.apply(item, results)

    def can_apply_in_workers(self) -> bool:
        """Only if `apply` changes nothing but the item, and does not make it many times larger."""
        return False

    def notes(self) -> list[str]:
        """Sentences for the summary, once all items are applied."""
        return []

    def result_keys(self, items: list[Item]) -> Collection[str]:
        """Those under which the journal may have results for these items."""
        return ()

    def do_work(self, items: RecordFile[Item], workshop: Workshop) -> tuple[ResultFile, Tally]:
        """Make the results that are missing, and return all."""
        return ResultFile(), Tally(self)

    def look_up(self, items: RecordFile[Item]) -> None:  # noqa: B027
        """Find its results for a plan that has never run, where that takes all the items."""

    def finished(self, items: list[Item], results: Results, *, copying: bool) -> list[Item]:
        """Those that need no more work. With `copying`, clips may yet have to go into a pack, or out of one."""
        return items


Stages = list[Stage]
