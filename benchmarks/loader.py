"""make_loader beside Lhotse's loader, its padding, its overlap with a training step, and a million rows."""

import json
import shutil
import sys
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dataprep
from benchmarks.timing import DATAPREP, run

_FIRST_BATCH = """
import resource, sys, time, torch
before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
import dataprep
next(iter(dataprep.make_loader(sys.argv[1], batch_seconds=200)))
print(time.perf_counter() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3)
"""
_WORKER_GROWTH = """
import os, sys, torch, dataprep
def private(items):
    lines = open("/proc/self/smaps_rollup").read().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Private_Dirty")) / 1e3
sizes = list(dataprep.make_loader(sys.argv[1], batch_size=500, crop_seconds=0.01, num_workers=1, collate_fn=private))
print(sizes[10], sizes[-1])
"""


def _epoch_seconds(loader: Iterable[dict[str, Any]], clips: int, step: float = 0.0) -> float:
    times = []
    for _ in range(3):
        start, seen = time.perf_counter(), 0
        for batch in loader:
            seen += len(batch["audio"])
            time.sleep(step)
        times.append(time.perf_counter() - start)
        if seen != clips:
            raise RuntimeError(f"an epoch had {seen} clips, not {clips}")
    return min(times)


def _lhotse_loader(cuts: Path, workers: int) -> Any:
    from lhotse import CutSet
    from lhotse.dataset import SimpleCutSampler, UnsupervisedWaveformDataset
    from torch.utils.data import DataLoader

    sampler = SimpleCutSampler(CutSet.from_file(cuts).to_eager(), max_cuts=32, shuffle=True)
    return DataLoader(UnsupervisedWaveformDataset(), sampler=sampler, batch_size=None, num_workers=workers)


def compare_with_lhotse(data: Path, scratch: Path) -> None:
    out = scratch / "loaded"
    run([*DATAPREP, "prepare", data, out])
    split, clips = next(iter(dataprep.export_dataset(out, scratch / "cuts", "lhotse").items()))
    print(f"\nAn epoch of {clips:,} clips, 32 a batch, best of 3")
    ours = {workers: _epoch_seconds(dataprep.make_loader(out, split, num_workers=workers), clips) for workers in (0, 2)}
    print(f"  dataprep   {ours[0]:.3f} s with no workers, {ours[2]:.3f} s with 2")
    if find_spec("lhotse"):
        theirs = {
            workers: _epoch_seconds(_lhotse_loader(scratch / "cuts" / f"cuts_{split}.jsonl.gz", workers), clips)
            for workers in (0, 2)
        }
        ratio = min(theirs.values()) / min(ours.values())
        print(
            f"  lhotse     {theirs[0]:.3f} s with no workers, {theirs[2]:.3f} s with 2: {ratio:.1f} x dataprep's time"
        )
    else:
        print("  lhotse     skipped: it is not installed")
    for workers in (0, 2):
        loader = dataprep.make_loader(out, split, num_workers=workers)
        extra = _epoch_seconds(loader, clips, step=0.02) / (0.02 * len(loader)) - 1
        print(f"  beside a 20 ms step that waits as a GPU's does, {workers} workers add {extra:.1%}")
    loader = dataprep.make_loader(out, split, batch_seconds=100)
    epochs = [
        [(frozenset(batch["id"]), int(batch["lengths"].sum()), batch["audio"][:, 0].numel()) for batch in loader]
        for _ in range(2)
    ]
    padding = 1 - sum(true for _, true, _ in epochs[0]) / sum(padded for _, _, padded in epochs[0])
    recurring = len({ids for ids, _, _ in epochs[0]} & {ids for ids, _, _ in epochs[1]}) / len(loader)
    print(f"  at 100 s a batch: {padding:.2%} padding, and {recurring:.1%} of the batches recur in the next epoch")


def time_large_manifest(scratch: Path, rows: int = 1_000_000) -> None:
    out = scratch / "loaded"
    template = [json.loads(line) for line in (out / "manifest.jsonl").read_bytes().splitlines()[:1000]]
    with (out / "large.jsonl").open("w") as file:
        for number in range(rows):
            text = f"clip {number} says about as much as a usual sentence does which is some ninety characters"
            changed = {"id": f"{number:07}", "text": text, "raw_text": text, "speaker": str(number // 1000)}
            file.write(json.dumps(template[number % len(template)] | changed) + "\n")
    start = time.perf_counter()
    with (out / "large.jsonl").open() as file:
        for line in file:
            json.loads(line)
    plain = time.perf_counter() - start
    seconds, megabytes = map(float, run([sys.executable, "-c", _FIRST_BATCH, out / "large.jsonl"]).output.split())
    print(f"\nA manifest of {rows:,} rows")
    print(
        f"  first batch after {seconds:.2f} s, {seconds / plain:.2f} x one json.loads pass; "
        f"{megabytes:.0f} MB more than torch"
    )
    early, late = map(float, run([sys.executable, "-c", _WORKER_GROWTH, out / "large.jsonl"]).output.split())
    print(f"  a worker's own memory: {early:.0f} MB after ten batches, {late:.0f} MB at the epoch's end")
    shutil.rmtree(out)
