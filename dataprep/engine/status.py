"""How far a run has come, and the command that finishes it."""

import os
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from dataprep.corrections.pending import pending_corrections
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import MANIFEST, STATE, Row, find_manifest, read_description, read_lines
from dataprep.dataset.published import manifest_problem
from dataprep.passes.sequence import choose_stages
from dataprep.plan import state
from dataprep.stages.catch_up import caught_up
from dataprep.wording import count, length

_ARRAY_LIMIT = re.compile(r"(?:^| )(?:--array[= ]|-a ?)[\d,:-]+(%\d+)?")


class Status(NamedTuple):
    text: str
    is_finished: bool


def status(out: Path) -> Status:
    run = state.last_run(out)
    if run is None or not state.has_plan(out):
        if (out / STATE).is_dir() and not (out / MANIFEST).exists():
            waiting = f"{out} has no plan yet: a run is looking through DATA, or was stopped. If so, run it again."
            return Status(waiting, is_finished=False)
        return _published_status(out, [])
    shards = run.shards or 1
    planned, done = _count_recordings(out, shards)
    missing = [shard for shard in range(shards) if done[shard] < planned[shard]]
    lines = []
    if shards > 1:
        lines.append("shard  recordings done")
        for shard in range(shards):
            mark = "  missing" if shard in missing else ""
            lines.append(f"{shard:5}  {done[shard]:,} of {planned[shard]:,}{mark}")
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
    return Status("\n".join([*lines, *_how_to_finish(run, out, missing)]), is_finished=False)


def _published_status(out: Path, lines: list[str]) -> Status:
    if problem := manifest_problem(find_manifest(out)):
        restore = shlex.join(["dataprep", "verify", str(out), "--repair"])
        lines = [*lines, f"{problem}.", "Unless you meant that, restore it with:", f"  {restore}"]
        return Status("\n".join(lines), is_finished=False)
    totals = read_description(out).get("totals")
    contents = f"{count(totals['clips'], 'clip')}, {length(totals['seconds'])}" if totals else "it has its manifest"
    run = state.published_run(out)
    pending = pending_corrections(run.request.corrections_path(out), out) if run else []
    return Status("\n".join([*lines, f"{out} is finished: {contents}.", *pending]), is_finished=True)


def _lacks_only_rejected_clips(out: Path) -> bool:
    """`prune` deletes the rejected clips. Their recordings then count as not done, though the dataset is whole."""
    if manifest_problem(out / MANIFEST):
        return True  # the manifest must be restored before it can tell
    store = ClipStore(out)
    return all(store.size(row.place) is not None for row in read_lines(out / MANIFEST, Row))


def _count_recordings(out: Path, shards: int) -> tuple[Counter[int], Counter[int]]:
    """How many each shard has, and how many of them are done."""
    with state.open_plan(out) as plan:
        items = caught_up(choose_stages(plan.overview, out), plan.items(), out)
        planned, done = Counter[int](), Counter[int]()
        for owner, (_, is_ready) in zip(plan.owners(shards), items, strict=True):
            planned[owner] += 1
            done[owner] += is_ready
    return planned, done


def _how_to_finish(run: state.Run, out: Path, missing: list[int]) -> list[str]:
    arguments = [os.fsdecode(run.request.data), str(out.absolute()), *run.request.command_options()]
    here = "  " + shlex.join(["dataprep", "prepare", *arguments])
    if not run.shards:
        return ["Finish it with:", here]
    array = "--array=" + _as_ranges(missing or [0])
    if run.sbatch:
        *options, script = run.sbatch
        limits = _ARRAY_LIMIT.findall(" ".join(options))
        # Of two --array options sbatch takes the later, which must repeat the limit on tasks at once.
        resubmit = ["sbatch", *options, array + (limits[-1] if limits else ""), script]
    else:
        resubmit = ["dataprep", "submit", *arguments, "--shards", str(run.shards), "--", array]
    return [
        "Once its job has left the queue, resubmit what is missing with:",
        "  " + shlex.join(resubmit),
        "Or finish it here with:",
        here,
    ]


def _as_ranges(numbers: list[int]) -> str:
    """[0, 1, 2, 5] becomes "0-2,5"."""
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)
