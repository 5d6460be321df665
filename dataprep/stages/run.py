"""Take a plan's items through stages."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dataprep.execution.blocks import map_blocks
from dataprep.execution.journal import ResultFile
from dataprep.execution.processes import can_fork
from dataprep.spill.records import Block, RecordFile, decode_block, encode_block
from dataprep.stages.items import Item, in_batches
from dataprep.stages.overview import Plan
from dataprep.stages.stage import Stage, Stages, Tally, Workshop


def run_stages(stages: Stages, plan: Plan, out: Path, *, scratch: Path, jobs: int | None) -> list[Tally]:
    """Do whatever the plan's items still need, and replace them with ones that hold all results."""
    tallies = []
    for stage in stages:
        results, tally = stage.do_work(plan.items, Workshop(out, scratch, jobs))
        plan.items = _with_results(plan.items, stage, results, jobs)
        tallies.append(tally)
        del results  # or it would be held beside the next stage's
    return tallies


def _with_results(items: RecordFile[Item], stage: Stage, all_results: ResultFile, jobs: int | None) -> RecordFile[Item]:
    finished = RecordFile(Item)
    if stage.can_apply_in_workers() and can_fork():  # a spawned worker could not open the results
        all_results.make_index()
        apply = partial(_apply_to_block, stage, all_results)
        finished.add_blocks(map_blocks(apply, items.blocks(), records=len(items), jobs=jobs))
    else:
        finished.add_blocks(_apply(stage, all_results, batch) for batch in in_batches(items))
    return finished


def _apply_to_block(stage: Stage, all_results: ResultFile, block: Block) -> Block:
    return _apply(stage, all_results, decode_block(block, Item))


def _apply(stage: Stage, all_results: ResultFile, items: list[Item]) -> Block:
    stage.apply_to_all(items, all_results)
    return encode_block(items)


def notes_of(stages: Stages) -> Iterator[str]:
    for stage in stages:
        yield from stage.notes()
