"""Plan a run and hand it to SLURM: as one array, or as a chain of arrays where its stages need different things."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import xxhash
from msgspec.structs import replace

from dataprep.errors import DataprepError
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.executors.chain import PUBLISH, Headway, Link, chain_of
from dataprep.executors.local import plan_run
from dataprep.executors.sbatch import array_option, array_script, call_sbatch, cancel
from dataprep.files import atomic_write, printable
from dataprep.logs import log
from dataprep.passes.sequence import choose_stages
from dataprep.plan import state
from dataprep.plan.outline import outline
from dataprep.stages.overview import Overview, Request
from dataprep.wording import count


@dataclass(frozen=True)
class Submission:
    """The options of `submit` that do not say what the dataset holds."""

    shards: int
    sbatch_options: list[str]
    model_options: list[str] | None = None  # for sbatch too, but only where a model runs
    jobs: int | None = None
    device: str = "auto"
    strict: bool = False

    def task_options(self, link: Link | None = None) -> list[str]:
        options = ["--shards", str(self.shards)] + (["--jobs", str(self.jobs)] if self.jobs else [])
        if self.device != "auto" and (link is None or link.runs_model or self.model_options is None):
            options += ["--device", self.device]
        return options + (["--strict"] if self.strict else []) + (["--until", link.until] if link else [])

    def as_typed(self) -> list[str]:
        model = [] if self.model_options is None else [f"--model-options={shlex.join(self.model_options)}"]
        return [*self.task_options(), *model, *(["--", *self.sbatch_options] if self.sbatch_options else [])]


class SlurmJob(NamedTuple):
    link: Link | None  # None where one array does it all
    script: bytes
    options: list[str]

    def path(self, out: Path) -> Path:
        name = self.link.until if self.link else "prepare"
        return out.absolute() / "logs" / f"{name}-{xxhash.xxh3_64_hexdigest(self.script)[:6]}.sbatch"


def describe_jobs(request: Request, out: Path, submission: Submission) -> str:
    """The scripts, for a dry run."""
    jobs = _jobs_for(outline(request, out), out, submission)
    for number, job in enumerate(jobs):
        after = _after("PREVIOUS_JOB") if number else []
        log.info("Would run: %s", shlex.join(["sbatch", *job.options, *after, "SCRIPT"]))
    return "\n".join(os.fsdecode(job.script) for job in jobs)


def submit(request: Request, out: Path, submission: Submission) -> str:
    if shutil.which("sbatch") is None:
        raise DataprepError("sbatch was not found. Submit from a SLURM login node, or use `dataprep prepare` here.")
    run = state.new_run(request, out, submission.shards)
    is_test = "--test-only" in submission.sbatch_options
    plan = plan_run(run, out, may_write=not is_test)
    jobs = _jobs_for(plan.overview, out, submission)
    if is_test:
        for job in jobs:
            call_sbatch(job.options, script=job.script)
        return "sbatch would accept the job, as it says above. Nothing was submitted or written."
    claim_out(out)
    logs = out.absolute() / "logs"
    logs.mkdir(exist_ok=True)  # without it, the job fails at launch
    with scratch_folder(out) as scratch:
        for job in jobs:
            with atomic_write(job.path(out), scratch / "script") as file:
                file.write(job.script)
        if len(jobs) == 1:
            run = replace(run, job="", sbatch=[printable(word) for word in (*jobs[0].options, str(jobs[0].path(out)))])
        else:
            run = replace(run, job="", chain=[printable(word) for word in submission.as_typed()])
        state.begin_run(run, plan, out, scratch)
    work = f"{count(len(plan.items), 'recording')} in {count(submission.shards, 'shard')}"
    if len(jobs) == 1:
        lines = [f"Submitted job {call_sbatch([*jobs[0].options, str(jobs[0].path(out))])}: {work}."]
    else:
        lines = [f"Submitted {work}. Each job waits for the one before it:", *_submit_chain(jobs, out, submission)]
    lines += [f"The scripts and the logs are in {logs}.", f"Follow it with: dataprep status {shlex.quote(str(out))}"]
    return "\n".join(lines)


def _jobs_for(overview: Overview, out: Path, submission: Submission) -> list[SlurmJob]:
    out = out.absolute()
    request = overview.request
    links = chain_of(choose_stages(overview, out), models_apart=submission.model_options is not None)
    if submission.model_options is not None and not any(link.runs_model for link in links):
        log.warning("no stage of this pipeline runs a model, so --model-options are not used.")
    jobs = []
    for link in [*links] if links else [None]:
        command = [sys.executable, "-P", "-m", "dataprep", "prepare", os.fsdecode(request.data), str(out)]
        command += [*submission.task_options(link), *request.command_options()]
        name = f"dataprep-{link.until}" if link else "dataprep"
        script = array_script(command, out, name=name, tasks=1 if link and not link.is_shared else submission.shards)
        model_options = submission.model_options if link and link.runs_model else None
        jobs.append(SlurmJob(link, os.fsencode(script), [*submission.sbatch_options, *(model_options or [])]))
    return jobs


def _submit_chain(jobs: list[SlurmJob], out: Path, submission: Submission) -> list[str]:
    """Only the tasks that have work to do, so that the same command also resubmits. Returns a line for each job."""
    with state.open_plan(out) as plan:
        headway = Headway(plan, submission.shards, out)
    numbers: list[str] = []
    lines = []
    for job in jobs:
        assert job.link is not None
        missing = headway.missing(job.link.stop)
        if not missing and job.link.until != PUBLISH:
            continue
        tasks = missing if job.link.is_shared else [0]
        after = _after(numbers[-1]) if numbers else []
        try:
            numbers.append(call_sbatch([*job.options, array_option(tasks, job.options), *after, str(job.path(out))]))
        except DataprepError:
            cancel(numbers)  # half a chain would publish nothing
            raise
        model = ", with the model's options" if job.link.runs_model else ""
        lines.append(f"  job {numbers[-1]}  {job.link.until}: {count(len(tasks), 'task')}{model}")
    return lines


def _after(job: str) -> list[str]:
    """Without the second option, a failure would leave the later jobs pending for ever."""
    return [f"--dependency=afterok:{job}", "--kill-on-invalid-dep=yes"]
