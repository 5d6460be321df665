"""SLURM's own side: a script that a person can read, and the calls of sbatch."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from dataprep.errors import DataprepError, UsageError

_SCRIPT = """\
#!/bin/bash
# Written by `dataprep submit`. Options given to sbatch override the ones below.
#SBATCH --job-name={name}
#SBATCH --array=0-{last}
#SBATCH --output={log}
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:TERM@30

cd {folder} || exit 1
# exec, so that the signal reaches dataprep and it can save its progress.
exec {command}
"""
_ARRAY_LIMIT = re.compile(r"(?:^| )(?:--array[= ]|-a ?)[\d,:-]+(%\d+)?")


def array_script(command: Sequence[str], out: Path, *, name: str, tasks: int) -> str:
    if not str(out).isprintable() or set(str(out)) & set('"\\'):
        raise UsageError(f"SLURM cannot name a log under {str(out)!r}. Choose an OUT without quotes or backslashes.")
    log = f'"{str(out).replace("%", "%%")}/logs/%A_%a.log"'
    folder = shlex.quote(os.getcwd())
    return _SCRIPT.format(name=name, last=tasks - 1, log=log, folder=folder, command=shlex.join(command))


def array_option(tasks: list[int], earlier_options: Sequence[str] = ()) -> str:
    """Of two --array options sbatch takes the later, which must repeat the limit on tasks at once."""
    limits = _ARRAY_LIMIT.findall(" ".join(earlier_options))
    return f"--array={as_ranges(tasks)}{limits[-1] if limits else ''}"


def as_ranges(numbers: list[int]) -> str:
    """[0, 1, 2, 5] becomes "0-2,5"."""
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def call_sbatch(arguments: Sequence[str], script: bytes | None = None) -> str:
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


def cancel(jobs: Sequence[str]) -> None:
    if jobs:
        subprocess.run(["scancel", *jobs], check=False)
