"""Divide a run's stages among SLURM jobs, and find out what is left of each."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from dataprep.passes.sequence import choose_stages
from dataprep.plan.stored import StoredPlan
from dataprep.stages.catch_up import progress_of
from dataprep.stages.stage import Stages

PUBLISH = "publish"


class Link(NamedTuple):
    """One job of a chain. It waits for the one before it."""

    until: str  # the name of its last stage, or PUBLISH
    stop: int  # how many stages are done after it
    is_shared: bool  # among the shards; or else it is one task
    runs_model: bool


def chain_of(stages: Stages, *, models_apart: bool) -> list[Link]:
    """Empty where one array can do it all."""
    links: list[Link] = []
    for stop, stage in enumerate(stages, 1):
        if not stage.has_work:
            continue  # each later job applies it
        link = Link(stage.name, stop, not stage.is_corpus_wide, models_apart and stage.host is not None)
        if links and (link.is_shared, link.runs_model) == (links[-1].is_shared, links[-1].runs_model):
            links.pop()
        links.append(link)
    if len(links) == 1:
        return []
    if not (links[-1].is_shared or links[-1].runs_model):
        links.pop()  # the task that publishes can do those stages too
    return [*links, Link(PUBLISH, len(stages), is_shared=False, runs_model=False)]


def shared_stages(stages: Stages) -> int:
    """How many come before the first that needs the whole corpus."""
    return next((number for number, stage in enumerate(stages) if stage.is_corpus_wide), len(stages))


class Headway:
    """How far the recordings of each shard have come."""

    def __init__(self, plan: StoredPlan, shards: int, out: Path) -> None:
        self.stages = choose_stages(plan.overview, out)
        done = (stages_done for _, stages_done in progress_of(self.stages, plan.items(), out))
        self._recordings = Counter(zip(plan.owners(shards), done, strict=True))

    def through(self, stop: int) -> Counter[int]:
        """By shard, the recordings that are through the first `stop` stages."""
        counts = Counter[int]()
        for (shard, done), recordings in self._recordings.items():
            counts[shard] += recordings if done >= stop else 0
        return counts

    def missing(self, stop: int) -> list[int]:
        return sorted({shard for shard, done in self._recordings if done < stop})
