"""Time a whole command, and watch its memory."""

import compileall
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import dataprep

JOBS = len(os.sched_getaffinity(0))
DATAPREP = [sys.executable, "-m", "dataprep"]

# A child's peak memory starts at its parent's, so commands are started by a bare Python, not by the benchmark.
_LAUNCHER = """
import os, resource, sys, time
start = time.perf_counter()
child = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
seconds = time.perf_counter() - start
ticks = sum(map(int, open(f"/proc/{child}/stat").read().rpartition(")")[2].split()[11:13]))
_, status, usage = os.wait4(child, 0)
print("\\n", seconds, usage.ru_maxrss * 1024 / 1e6, ticks / os.sysconf("SC_CLK_TCK"), usage.ru_utime + usage.ru_stime)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    own_cpu: float  # of the first process alone
    all_cpu: float
    output: str


@cache
def _compile_package() -> None:
    """As pip does. Where Python may not save bytecode, each run would compile every module that was edited."""
    compileall.compile_dir(os.path.dirname(dataprep.__file__), quiet=1)


def run(command: Sequence[object]) -> Timing:
    _compile_package()
    os.sync()  # so that no command pays for an earlier one's writes
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("SOXR_MIN_DFT_SIZE", None)  # importing dataprep set it here; the peers run as they come
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    result = subprocess.run(launcher, capture_output=True, text=True, env=environment, check=False)
    if result.returncode:
        raise RuntimeError(f"{command} failed:\n{result.stderr[-2000:]}")
    output, _, figures = result.stdout.rstrip().rpartition("\n")
    return Timing(*map(float, figures.split()), output)
