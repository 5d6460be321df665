"""The passes of a run, in their order, and taking items through them."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dataprep.execution.blocks import map_blocks
from dataprep.execution.journal import Journal, ResultFile, as_lines
from dataprep.execution.processes import can_fork
from dataprep.execution.queue import TaskQueue
from dataprep.execution.scratch import show_life
from dataprep.execution.supervise import run_tasks
from dataprep.passes.convert.run import Convert
from dataprep.passes.correct import Correct
from dataprep.passes.listening.models import ModelHost
from dataprep.passes.packs.run import ConvertIntoPacks
from dataprep.spill.records import Block, RecordFile, decode_block, encode_block
from dataprep.stages.items import Item, Stage, Stages, in_batches
from dataprep.stages.overview import Overview, Plan


def choose_stages(overview: Overview, out: Path, device: str = "auto") -> Stages:
    """The passes that a pipeline asks for. A new pass is added here."""
    recipe = overview.request.recipe
    listen = recipe.pipeline.listen
    passes: Stages = []
    # A pass is imported only where it is used, so that a run without models does not pay for them.
    if listen.align:
        from dataprep.passes.listening.align import Align
        from dataprep.passes.listening.hear import Hear

        passes += [Hear(overview, device), Align(overview)]
    if listen.transcribe and recipe.pipeline.cut.method == "none":
        from dataprep.passes.listening.pauses import FindPauses

        passes.append(FindPauses(overview))
    passes.append(ConvertIntoPacks(overview, out) if overview.is_packed else Convert(overview, out))
    if overview.corrections:
        passes.append(Correct(overview.corrections))
    if listen.transcribe:
        from dataprep.passes.listening.transcribe import Transcribe

        passes.append(Transcribe(recipe, out, ModelHost(overview.models["asr"], device)))
    if listen.check or listen.words:
        from dataprep.passes.listening.check import CheckText

        passes.append(CheckText(recipe, out, ModelHost(overview.models["ctc"], device)))
    return passes


class Tally(NamedTuple):
    """How much one pass did in this run."""

    work: Stage[Any]
    ran: int
    reused: int


def run_stages(passes: Stages, plan: Plan, out: Path, *, scratch: Path, jobs: int | None) -> list[Tally]:
    """Do whatever the plan's items still need, and replace them with ones that hold all results."""
    return [_run_pass(work, plan, out, scratch, jobs) for work in passes]


def _run_pass(work: Stage[Any], plan: Plan, out: Path, scratch: Path, jobs: int | None) -> Tally:
    journal = Journal(out, work.name)
    all_results = journal.read(task.key for item in plan.items for task in work.tasks(item))
    queue = TaskQueue(work)
    renewed = RecordFile(bytes)
    total = 0
    for items in in_batches(plan.items):
        tasks = work.tasks_by_key(items)
        total += len(tasks)
        results = all_results.find(tasks)
        pending = work.pending(tasks.values(), results)
        for task in pending:
            task.earlier = results.get(task.key)
        queue.extend(pending)
        renewed.add_block(as_lines(work.renew(results).items()))
    if renewed:
        show_life(scratch)
        journal.add(renewed.blocks(), scratch)
    ran = queue.tasks - run_tasks(work, queue, journal=journal, results=all_results, scratch=scratch, jobs=jobs)
    del queue  # frees its room on disk
    plan.items = _with_results(plan.items, work, all_results, jobs)
    return Tally(work, ran, total - ran)


def _with_results(
    items: RecordFile[Item], work: Stage[Any], all_results: ResultFile, jobs: int | None
) -> RecordFile[Item]:
    finished = RecordFile(Item)
    if work.can_apply_in_workers() and can_fork():  # a spawned worker could not open the results
        all_results.make_index()
        apply = partial(_apply_to_block, work, all_results)
        finished.add_blocks(map_blocks(apply, items.blocks(), records=len(items), jobs=jobs))
    else:
        finished.add_blocks(_apply(work, all_results, batch) for batch in in_batches(items))
    return finished


def _apply_to_block(work: Stage[Any], all_results: ResultFile, block: Block) -> Block:
    return _apply(work, all_results, decode_block(block, Item))


def _apply(work: Stage[Any], all_results: ResultFile, items: list[Item]) -> Block:
    results = all_results.find(work.tasks_by_key(items))
    for item in items:
        work.apply(item, results)
    return encode_block(items)


def notes_of(passes: Iterable[Stage[Any]]) -> Iterator[str]:
    for work in passes:
        yield from work.notes()
