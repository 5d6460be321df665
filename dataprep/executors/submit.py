"""Plan a run and hand it to SLURM as an array job, with a script that a person can read."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import xxhash
from msgspec.structs import replace

from dataprep.errors import DataprepError, UsageError
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.executors.local import plan_run
from dataprep.files import atomic_write, printable
from dataprep.plan.state import begin_run, new_run
from dataprep.stages.overview import Request
from dataprep.wording import count

_SCRIPT = """\
#!/bin/bash
# Written by `dataprep submit`. Options given to sbatch override the ones below.
#SBATCH --job-name=dataprep
#SBATCH --array=0-{last}
#SBATCH --output={log}
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:TERM@30

cd {folder} || exit 1
# exec, so that the signal reaches dataprep and it can save its progress.
exec {command}
"""


def array_script(request: Request, out: Path, shards: int, options: Sequence[str]) -> str:
    out = out.absolute()
    if not str(out).isprintable() or set(str(out)) & set('"\\'):
        raise UsageError(f"SLURM cannot name a log under {str(out)!r}. Choose an OUT without quotes or backslashes.")
    program = [sys.executable, "-P", "-m", "dataprep", "prepare"]
    command = [*program, os.fsdecode(request.data), str(out), "--shards", str(shards)]
    command += [*request.command_options(), *options]
    log = f'"{str(out).replace("%", "%%")}/logs/%A_%a.log"'
    return _SCRIPT.format(last=shards - 1, log=log, folder=shlex.quote(os.getcwd()), command=shlex.join(command))


def submit(request: Request, out: Path, shards: int, options: Sequence[str], sbatch_options: Sequence[str]) -> str:
    script = os.fsencode(array_script(request, out, shards, options))
    if shutil.which("sbatch") is None:
        raise DataprepError("sbatch was not found. Submit from a SLURM login node, or use `dataprep prepare` here.")
    run = new_run(request, out, shards)
    is_test = "--test-only" in sbatch_options
    plan = plan_run(run, out, may_write=not is_test)
    if is_test:
        _call_sbatch(sbatch_options, script=script)
        return "sbatch would accept the job, as it says above. Nothing was submitted or written."
    claim_out(out)
    path = out.absolute() / "logs" / f"prepare-{xxhash.xxh3_64_hexdigest(script)[:6]}.sbatch"
    path.parent.mkdir(exist_ok=True)  # without it, the job fails at launch
    with scratch_folder(out) as scratch:
        with atomic_write(path, scratch / "script") as file:
            file.write(script)
        sbatch_arguments = [*sbatch_options, str(path)]
        recorded = [printable(argument) for argument in sbatch_arguments]
        begin_run(replace(run, job="", sbatch=recorded), plan, out, scratch)
    job = _call_sbatch(sbatch_arguments)
    return (
        f"Submitted job {job}: {count(len(plan.items), 'recording')} in {count(shards, 'shard')}.\n"
        f"The script and the logs are in {path.parent}.\n"
        f"Follow it with: dataprep status {shlex.quote(str(out))}"
    )


def _call_sbatch(arguments: Sequence[str], script: bytes | None = None) -> str:
    """Returns the job's number. The script is the last argument, unless it is given here."""
    # A job that is submitted from a task would inherit that task's index and share of CPUs.
    inherited = ("SLURM_ARRAY_", "SLURM_CPUS_", "SLURM_CPU_BIND")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    command = ["sbatch", "--parsable", *arguments]
    result = subprocess.run(command, input=script, stdout=subprocess.PIPE, env=environment, check=False)
    job = result.stdout.decode().strip().partition(";")[0]
    if result.returncode and job:
        raise DataprepError(f"job {job} failed. Its logs are in {os.path.dirname(arguments[-1])}.")
    if result.returncode:
        raise DataprepError("sbatch refused the job, as it says above. Options for sbatch go after `--`.")
    return job
