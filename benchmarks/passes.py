"""What a pass costs beside its own work. Run it alone with python -m benchmarks.passes [FEW MANY]."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.scale import tiny_clips
from benchmarks.timing import DATAPREP, Timing, run
from dataprep.audio.records import as_float
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.rows import read_rows

_REPEATS = 3
_PASSES = """
import dataprep


class Idle(dataprep.Pass):
    columns = {"idle": float}

    def __init__(self, attempt=0):
        pass

    def run(self, clips):
        return [{"idle": clip.audio and 0.0} for clip in clips]


class Embed(dataprep.Pass):
    columns = {"first": float, "embedding": dataprep.Array()}

    def run(self, clips):
        return [{"first": clip.audio.samples[0, 0], "embedding": clip.audio.samples[0, :192]} for clip in clips]
"""


def time_passes(scratch: Path, sizes: tuple[int, int]) -> None:
    (scratch / "timed_passes.py").write_text(_PASSES)
    (scratch / "timed.toml").write_text("version = 1")
    few, many = sizes
    peaks = {}
    for clips in sizes:
        data, out = scratch / f"distinct-{clips}", scratch / f"distinct-{clips}-out"
        tiny_clips(data, clips, are_distinct=True)
        prepare = [*DATAPREP, "prepare", data, out, "--pipeline", scratch / "timed.toml"]
        run(prepare)
        if clips == few:
            _time_idle_pass(prepare, out, clips)
        with_all = [*prepare, "--set", "passes=timed_passes:Embed", "select.where=first > -0.25 and duration < 1"]
        peaks[clips] = {"first run": run(with_all), "rerun": run(with_all)}
    print(f"\nWith a pass, an array and a condition, from {few:,} to {many:,} clips")
    for name, large in peaks[many].items():
        small = peaks[few][name]
        memory = (large.megabytes - small.megabytes) * 1e6 / (many - few)
        print(f"  {name:10}{small.megabytes:4.0f} MB, then {large.megabytes:4.0f} MB: {memory:.0f} bytes a clip")


def _time_idle_pass(prepare: list[object], out: Path, clips: int) -> None:
    without: list[Timing] = []
    with_pass: list[Timing] = []
    for attempt in range(_REPEATS):  # another argument makes it run again
        without.append(run(prepare))
        with_pass.append(run([*prepare, "--set", f'passes=[{{use="timed_passes:Idle", attempt={attempt}}}]']))
        if f"{clips:,} clips run through" not in with_pass[-1].output:
            raise RuntimeError(with_pass[-1].output)
    reading = min(_seconds_to_read(out) for _ in range(_REPEATS)) * 1e6 / clips
    cpu = (min(one.all_cpu for one in with_pass) - min(one.all_cpu for one in without)) * 1e6 / clips
    wall = (min(one.seconds for one in with_pass) - min(one.seconds for one in without)) * 1e6 / clips
    print(f"\nA pass that only reads each of {clips:,} tiny clips adds {wall:.0f} µs a clip to a run")
    print(f"  In CPU time of all processes: {cpu:.0f} µs, or {cpu - reading:.0f} µs more than a loop that reads them")


def _seconds_to_read(out: Path) -> float:
    store, rows = ClipStore(out), list(read_rows(out / "manifest.jsonl"))
    start = time.process_time()
    for row in rows:
        frames = np.empty((row.num_samples, row.channels), np.int16)
        store.read_into(frames, row.place, rate=row.sample_rate, length=row.num_samples)
        as_float(frames)
    return time.process_time() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        few, many = map(int, sys.argv[1:] or (50_000, 250_000))
        time_passes(Path(name), (few, many))
