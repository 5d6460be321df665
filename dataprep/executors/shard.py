"""One task of an array: take a share of the plan through the stages, and publish if nothing is left."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from dataprep.dataset.manifest import STATE
from dataprep.errors import DataprepError, PlanOutdated, UsageError, suggestion
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.execution.supervise import TasksFailed
from dataprep.executors.chain import PUBLISH, shared_stages
from dataprep.executors.local import finish_run, plan_run
from dataprep.files import taking_turns
from dataprep.logs import log
from dataprep.passes.sequence import choose_stages
from dataprep.plan import state
from dataprep.plan.request import Resources, check_device
from dataprep.plan.stored import DamagedPlan, StoredPlan
from dataprep.publish.summary import Summary, summarize_task
from dataprep.spill.records import RecordFile
from dataprep.stages.catch_up import are_done, caught_up
from dataprep.stages.items import Item
from dataprep.stages.overview import Plan, Request
from dataprep.stages.run import run_stages
from dataprep.stages.stage import Stages
from dataprep.stages.values import PassError

_LARGEST_SAMPLE = 4096


def run_shard(request: Request, out: Path, resources: Resources, shard: int) -> Summary:
    """The last shard to finish does the corpus-wide stages, and all that follows them."""
    shards = resources.shards or 1
    with _joined(request, out, resources, in_chain=False) as (run, stored, scratch):
        stages = choose_stages(stored.overview, out, resources.device)
        shared = shared_stages(stages)
        tallies = run_stages(stages[:shared], stored.share(shard, shards), out, scratch=scratch, jobs=resources.jobs)

        # Our journal is written before we read the others', so of two that finish together, one sees it all.
        if (not run.published or any(tally.ran for tally in tallies)) and _seems_finished(stored, shards, out):
            stages = choose_stages(stored.overview, out, resources.device)
            if plan := _plan_if_finished(stored, stages[:shared], out):
                tallies += run_stages(stages[shared:], plan, out, scratch=scratch, jobs=resources.jobs)
                return finish_run(run, plan, out, stages=stages, tallies=tallies, scratch=scratch, jobs=resources.jobs)
    rest = "The dataset was already published." if run.published else "The last shard to finish will publish it."
    return summarize_task(out, tallies, task=f"Shard {shard} of {shards}", rest=rest)


def run_link(request: Request, out: Path, resources: Resources, shard: int, until: str) -> Summary:
    """A task of one job of a chain. The stages of the jobs before it only give it their results."""
    shards = resources.shards or 1
    with _joined(request, out, resources, in_chain=True) as (run, stored, scratch):
        stages = choose_stages(stored.overview, out, resources.device)
        names = [*(stage.name for stage in stages), PUBLISH]
        if until not in names:
            raise UsageError(f"this run has no stage {until}. {suggestion(until, names)}")
        stages = stages[: names.index(until) + 1]
        is_whole = until == PUBLISH or stages[-1].is_corpus_wide
        plan = stored.whole() if is_whole else stored.share(shard, shards)
        tallies = run_stages(stages, plan, out, scratch=scratch, jobs=resources.jobs)
        if until == PUBLISH:
            return finish_run(run, plan, out, stages=stages, tallies=tallies, scratch=scratch, jobs=resources.jobs)
    task = f"The stage {until}" if is_whole else f"Up to {until}, shard {shard} of {shards}"
    return summarize_task(out, tallies, task=task, rest="A later job will publish the dataset.")


@contextmanager
def _joined(
    request: Request, out: Path, resources: Resources, *, in_chain: bool
) -> Iterator[tuple[state.Run, StoredPlan, Path]]:
    """The run that this task is part of, its plan, and a scratch folder."""
    check_device(request, resources)
    claim_out(out)
    with scratch_folder(out) as scratch, ExitStack() as open_files:
        with taking_turns(out / STATE / "plan.lock"):  # of tasks that start together, one walks DATA
            wanted = state.new_run(request, out, resources.shards or 1)
            run = _join_or_begin(wanted, out, scratch, resources.jobs, in_chain=in_chain)
            stored = open_files.enter_context(state.open_plan(out))
        if not state.is_same_request(stored.overview.request, request):
            raise DataprepError(f"a run with other settings is planning in {out}. Run one pipeline at a time in it.")
        stored.overview = replace(stored.overview, request=request)  # JSON loses values such as inf
        try:
            yield run, stored, scratch
        except (TasksFailed, PlanOutdated, PassError):
            state.mark_stale(run, out, scratch)
            raise


def _join_or_begin(wanted: state.Run, out: Path, scratch: Path, jobs: int | None, *, in_chain: bool) -> state.Run:
    stored = state.last_run(out)
    is_same_run = stored is not None and state.is_same_work(stored, wanted) and stored.shards == wanted.shards
    if stored is not None and is_same_run:
        wanted = replace(wanted, sbatch=stored.sbatch, chain=stored.chain)
    # The jobs of a chain must have one plan, even after one of their tasks has failed.
    can_join = stored is not None and ((in_chain and is_same_run) or state.can_join(stored, wanted))
    if stored is None or not can_join or not _has_whole_plan(out):
        state.begin_run(wanted, plan_run(wanted, out, jobs=jobs), out, scratch)
        return wanted
    log.info("Using the plan that is already in %s", out)
    joined = replace(wanted, job=wanted.job or stored.job, published=stored.published)
    if not in_chain and (joined.job, joined.shards) != (stored.job, stored.shards):
        state.save_run(joined, out, scratch)
    return joined


def _has_whole_plan(out: Path) -> bool:
    with suppress(DamagedPlan), state.open_plan(out):
        return True
    return False


def _seems_finished(stored: StoredPlan, shards: int, out: Path) -> bool:
    """Most tasks learn from a sample that others are still at work, which takes little memory."""
    sample = stored.sample(min(stored.length // shards, _LARGEST_SAMPLE))
    stages = choose_stages(stored.overview, out)
    return are_done(stages[: shared_stages(stages)], sample, out)


def _plan_if_finished(stored: StoredPlan, stages: Stages, out: Path) -> Plan | None:
    items = RecordFile(Item)
    for item, is_ready in caught_up(stages, stored.items(), out):
        if not is_ready:
            return None
        items.append(item)
    return Plan(stored.overview, stored.rejections(), items)
