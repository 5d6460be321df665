"""One task of an array: take a share of the plan through all passes, and publish if nothing is left."""

from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from dataprep.dataset.manifest import STATE
from dataprep.errors import DataprepError, PlanOutdated
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.execution.supervise import TasksFailed
from dataprep.executors.local import finish_run, plan_run
from dataprep.files import taking_turns
from dataprep.logs import log
from dataprep.passes.sequence import choose_stages, run_stages
from dataprep.plan import state
from dataprep.plan.request import Resources, check_device
from dataprep.plan.stored import DamagedPlan, StoredPlan
from dataprep.publish.summary import Summary, summarize_shard
from dataprep.spill.records import RecordFile
from dataprep.stages.catch_up import are_done, caught_up
from dataprep.stages.items import Item, Stages
from dataprep.stages.overview import Plan, Request

_LARGEST_SAMPLE = 4096


def run_shard(request: Request, out: Path, resources: Resources, shard: int) -> Summary:
    check_device(request, resources)
    shards = resources.shards or 1
    claim_out(out)
    with scratch_folder(out) as scratch, ExitStack() as open_files:
        with taking_turns(out / STATE / "plan.lock"):  # of tasks that start together, one walks DATA
            run = _join_or_begin(state.new_run(request, out, shards), out, scratch, resources.jobs)
            stored = open_files.enter_context(state.open_plan(out))
        if not state.is_same_request(stored.overview.request, request):
            raise DataprepError(f"a run with other settings is planning in {out}. Run one pipeline at a time in it.")
        stored.overview = replace(stored.overview, request=request)  # JSON loses values such as inf

        passes = choose_stages(stored.overview, out, resources.device)
        try:
            tallies = run_stages(passes, stored.share(shard, shards), out, scratch=scratch, jobs=resources.jobs)
        except (TasksFailed, PlanOutdated):
            state.mark_stale(run, out, scratch)
            raise

        # Our journal is written before we read the others', so of two that finish together, one sees it all.
        if not run.published or any(tally.ran for tally in tallies):
            passes = choose_stages(stored.overview, out, resources.device)
            if _seems_finished(stored, shards, out) and (plan := _plan_if_finished(stored, passes, out)):
                return finish_run(run, plan, out, passes=passes, tallies=tallies, scratch=scratch, jobs=resources.jobs)
    return summarize_shard(out, tallies, shard=shard, shards=shards, was_published=run.published)


def _join_or_begin(wanted: state.Run, out: Path, scratch: Path, jobs: int | None) -> state.Run:
    stored = state.last_run(out)
    if stored is not None and state.is_same_work(stored, wanted) and stored.shards == wanted.shards:
        wanted = replace(wanted, sbatch=stored.sbatch)
    if stored is None or not state.can_join(stored, wanted) or not _has_whole_plan(out):
        state.begin_run(wanted, plan_run(wanted, out, jobs=jobs), out, scratch)
        return wanted
    log.info("Using the plan that is already in %s", out)
    joined = replace(wanted, job=wanted.job or stored.job, published=stored.published)
    if (joined.job, joined.shards) != (stored.job, stored.shards):
        state.save_run(joined, out, scratch)
    return joined


def _has_whole_plan(out: Path) -> bool:
    with suppress(DamagedPlan), state.open_plan(out):
        return True
    return False


def _seems_finished(stored: StoredPlan, shards: int, out: Path) -> bool:
    """Most tasks learn from a sample that others are still at work, which takes little memory."""
    sample = stored.sample(min(stored.length // shards, _LARGEST_SAMPLE))
    return are_done(choose_stages(stored.overview, out), sample, out)


def _plan_if_finished(stored: StoredPlan, passes: Stages, out: Path) -> Plan | None:
    items = RecordFile(Item)
    for item, is_ready in caught_up(passes, stored.items(), out):
        if not is_ready:
            return None
        items.append(item)
    return Plan(stored.overview, stored.rejections(), items)
