"""A whole run in this process and its workers."""

import os
from pathlib import Path

from dataprep.errors import UsageError
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.passes.sequence import choose_stages
from dataprep.plan import state
from dataprep.plan.make import make_plan
from dataprep.plan.request import Resources, check_device
from dataprep.publish.summary import Summary, summarize
from dataprep.publish.write import NothingKept, publish
from dataprep.stages.overview import Plan, Request
from dataprep.stages.run import notes_of, run_stages
from dataprep.stages.stage import Stages, Tally


def run_here(request: Request, out: Path, resources: Resources) -> Summary:
    check_device(request, resources)
    run = state.new_run(request, out)
    plan = plan_run(run, out, jobs=resources.jobs)
    claim_out(out)
    with scratch_folder(out) as scratch:
        state.begin_run(run, plan, out, scratch)
        stages = choose_stages(plan.overview, out, resources.device)
        tallies = run_stages(stages, plan, out, scratch=scratch, jobs=resources.jobs)
        return finish_run(run, plan, out, stages=stages, tallies=tallies, scratch=scratch, jobs=resources.jobs)


def plan_run(run: state.Run, out: Path, *, may_write: bool = True, jobs: int | None = None) -> Plan:
    origin = run.unstamped_origin or ""
    return make_plan(
        run.request, out, unstamped_origin=origin, published=state.published_items(out), may_write=may_write, jobs=jobs
    )


def finish_run(
    run: state.Run, plan: Plan, out: Path, *, stages: Stages, tallies: list[Tally], scratch: Path, jobs: int | None
) -> Summary:
    """Publish a plan whose items have been through `stages`."""
    earlier = state.published_run(out)
    try:
        publication = publish(plan, out, scratch=scratch, jobs=jobs, notes=notes_of(stages))
    except NothingKept:
        state.abandon_run(run, out, scratch)
        raise
    except UsageError:  # a setting that only the clips prove wrong, such as an unknown split.by
        if not run.shards:  # an array stays unfinished, since `status` is how its owner hears of the failure
            state.abandon_run(run, out, scratch)
        raise
    state.mark_published(run, out, scratch)
    input_changes = _compare_inputs(earlier.request, run.request) if earlier else []
    return summarize(out, publication, tallies, input_changes, run.request.corrections_path(out))


def _compare_inputs(old: Request, new: Request) -> list[str]:
    def show(tables: list[bytes]) -> str:
        return ", ".join(map(os.fsdecode, tables)) or "those in DATA"

    changes = []
    if old.data != new.data:
        changes.append(f"DATA is {os.fsdecode(new.data)}, and was {os.fsdecode(old.data)}")
    if old.tables != new.tables:
        changes.append(f"the transcripts are {show(new.tables)}, and were {show(old.tables)}")
    if old.corrections != new.corrections:
        now, before = (os.fsdecode(request.corrections or b"those in OUT") for request in (new, old))
        changes.append(f"the corrections are {now}, and were {before}")
    return changes
