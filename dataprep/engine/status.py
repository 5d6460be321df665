"""How far a run has come, and the command that finishes it."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from dataprep.corrections.pending import pending_corrections
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import MANIFEST, STATE, Row, find_manifest, read_description, read_lines
from dataprep.dataset.published import manifest_problem
from dataprep.executors.chain import Headway, shared_stages
from dataprep.executors.sbatch import array_option, as_ranges
from dataprep.plan import state
from dataprep.wording import count, length


class RunStatus(NamedTuple):
    text: str
    is_finished: bool


def status(out: Path) -> RunStatus:
    run = state.last_run(out)
    if run is None or not state.has_plan(out):
        if (out / STATE).is_dir() and not (out / MANIFEST).exists():
            waiting = f"{out} has no plan yet: a run is looking through DATA, or was stopped. If so, run it again."
            return RunStatus(waiting, is_finished=False)
        return _published_status(out, [])
    with state.open_plan(out) as plan:
        headway = Headway(plan, run.shards or 1, out)
    planned, done = headway.through(0), headway.through(len(headway.stages))
    missing = headway.missing(len(headway.stages))
    lines = _by_stage(headway) if run.chain else _by_shard(headway, run.shards or 1)
    has_manifest = (out / MANIFEST).exists()
    if run.published and has_manifest and not missing:
        return _published_status(out, lines)
    if run.published and has_manifest and _lacks_only_rejected_clips(out):
        return _published_status(out, [])
    lines.append(f"{out} is unfinished: {done.total():,} of {count(planned.total(), 'recording')} done.")
    if not missing:
        lines.append("All the work is done, but the manifest is not published yet.")
    if has_manifest and (problem := manifest_problem(out / MANIFEST)):
        lines.append(f"{problem}.")
    elif has_manifest and not run.published:
        lines.append("Its manifest is that of an earlier run, and still holds.")
        give_up = shlex.join(["dataprep", "prune", str(out), "--unfinished"])
        lines += ["To give up the unfinished run, and free the room that it took:", f"  {give_up}"]
    return RunStatus("\n".join([*lines, *_how_to_finish(run, out, missing)]), is_finished=False)


def _published_status(out: Path, lines: list[str]) -> RunStatus:
    if problem := manifest_problem(find_manifest(out)):
        restore = shlex.join(["dataprep", "verify", str(out), "--repair"])
        lines = [*lines, f"{problem}.", "Unless you meant that, restore it with:", f"  {restore}"]
        return RunStatus("\n".join(lines), is_finished=False)
    totals = read_description(out).get("totals")
    contents = f"{count(totals['clips'], 'clip')}, {length(totals['seconds'])}" if totals else "it has its manifest"
    run = state.published_run(out)
    pending = pending_corrections(run.request.corrections_path(out), out) if run else []
    return RunStatus("\n".join([*lines, f"{out} is finished: {contents}.", *pending]), is_finished=True)


def _lacks_only_rejected_clips(out: Path) -> bool:
    """`prune` deletes the rejected clips. Their recordings then count as not done, though the dataset is whole."""
    if manifest_problem(out / MANIFEST):
        return True  # the manifest must be restored before it can tell
    store = ClipStore(out)
    return all(store.size(row.place) is not None for row in read_lines(out / MANIFEST, Row))


def _by_shard(headway: Headway, shards: int) -> list[str]:
    planned, done = headway.through(0), headway.through(shared_stages(headway.stages))
    lines = ["shard  recordings done"]
    for shard in range(shards):
        mark = "  missing" if done[shard] < planned[shard] else ""
        lines.append(f"{shard:5}  {done[shard]:,} of {planned[shard]:,}{mark}")
    return lines if shards > 1 else []


def _by_stage(headway: Headway) -> list[str]:
    width = max(len(stage.name) for stage in headway.stages)
    lines = [f"{'stage':{width}}  recordings done"]
    for stop, stage in enumerate(headway.stages, 1):
        missing = [] if stage.is_corpus_wide else headway.missing(stop)
        mark = f"  missing in shard {as_ranges(missing)}" if missing else ""
        lines.append(f"{stage.name:{width}}  {headway.through(stop).total():,} of {headway.through(0).total():,}{mark}")
    return lines


def _how_to_finish(run: state.Run, out: Path, missing: list[int]) -> list[str]:
    arguments = [os.fsdecode(run.request.data), str(out.absolute()), *run.request.command_options()]
    here = "  " + shlex.join(["dataprep", "prepare", *arguments])
    if not run.shards:
        return ["Finish it with:", here]
    if run.chain:
        resubmit = ["dataprep", "submit", *arguments, *run.chain]
    elif run.sbatch:
        *options, script = run.sbatch
        resubmit = ["sbatch", *options, array_option(missing or [0], options), script]
    else:
        resubmit = ["dataprep", "submit", *arguments, "--shards", str(run.shards), "--", array_option(missing or [0])]
    return [
        f"Once its {'jobs have' if run.chain else 'job has'} left the queue, resubmit what is missing with:",
        "  " + shlex.join(resubmit),
        "Or finish it here with:",
        here,
    ]
