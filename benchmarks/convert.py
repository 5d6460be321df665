"""dataprep prepare beside its peers, and its pipelines beside each other."""

import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import soundfile

import dataprep
from benchmarks.releases import command_of
from benchmarks.timing import DATAPREP, JOBS, Timing, run

_NEEDS = {
    "bare": [],
    "torchaudio": ["torchaudio", "torchcodec"],
    "lhotse": ["lhotse"],
    "sox": ["sox"],
    "ffmpeg": ["ffmpeg"],
}
_RELEASE = "e6c1346"
PEERS = [_RELEASE, *_NEEDS]


def time_startup() -> None:
    bare, ours = (
        min(run(command).seconds for _ in range(10)) for command in ([sys.executable, "-c", ""], [*DATAPREP, "--help"])
    )
    print(f"\ndataprep --help: {ours:.3f} s, which is {ours - bare:.3f} s more than starting Python")


def _written(out: Path) -> tuple[int, float]:
    infos = [soundfile.info(path) for path in out.rglob("*.wav")]
    if any((info.samplerate, info.channels, info.subtype) != (16000, 1, "PCM_16") for info in infos):
        raise RuntimeError("not all of its output is 16 kHz mono 16-bit audio")
    return len(infos), sum(info.duration for info in infos)


def compare_with_peers(data: Path, scratch: Path, peers: Sequence[str], repeats: int) -> None:
    sources, out, listing = dataprep.find_audio_files(data), scratch / "out", scratch / "listing"
    listing.write_text("\0".join(map(str, sources)))
    commands, skipped = {"dataprep": [*DATAPREP, "prepare", data, out]}, {}
    for peer in peers:
        if peer == _RELEASE:
            commands[peer] = [*command_of(peer, scratch), "prepare", data.absolute(), out]
        elif missing := [
            need for need in _NEEDS[peer] if not (shutil.which if need in ("sox", "ffmpeg") else find_spec)(need)
        ]:
            skipped[peer] = f"{missing[0]} is not installed"
        else:
            commands[peer] = [sys.executable, "-P", Path(__file__).with_name("peers.py"), peer, listing, out, JOBS]
    best: dict[str, Timing] = {}
    seconds = 0.0
    for name in [*commands] * repeats:
        if name in skipped:
            continue
        try:
            timing = run(commands[name])
            clips, written = _written(out)
            seconds = seconds or written
            if clips != len(sources) or abs(written - seconds) > 0.02 * seconds:
                raise RuntimeError(f"it wrote {clips} clips of {len(sources)}, and {written:.0f} s of {seconds:.0f}")
            best[name] = min(timing, best.get(name, timing))
        except RuntimeError as error:
            if name == "dataprep":
                raise
            skipped[name] = str(error).strip().splitlines()[-1]
        shutil.rmtree(out, ignore_errors=True)
    ours = best["dataprep"]
    print(f"\n{data.name}: {len(sources):,} clips, {seconds / 3600:.1f} hours, {JOBS} processes, best of {repeats}")
    for name, timing in best.items():
        print(
            f"  {name:11}{timing.seconds:7.2f} s  {timing.seconds / ours.seconds:5.2f} x dataprep's time"
            f"  {timing.megabytes:5.0f} MB"
        )
    for name, why in skipped.items():
        print(f"  {name:11}skipped: {why}")
    if bare := best.get("bare"):
        print(
            f"  dataprep / bare loop: {ours.seconds / bare.seconds:.2f} in time, {ours.all_cpu / bare.all_cpu:.2f} in "
            f"CPU. The parent's CPU is {ours.own_cpu:.2f} s, and the loop's {bare.own_cpu:.2f} s"
        )
    print(
        f"  CPU for each clip: {ours.own_cpu / len(sources) * 1e6:.0f} us in the parent, with start-up; "
        f"{(ours.all_cpu - ours.own_cpu) / len(sources) * 1e6:.0f} us in the workers"
    )


def time_pipelines(data: Path, scratch: Path, repeats: int) -> None:
    print(f"\nPipelines on {data.name}, best of {repeats}")
    times: dict[str, float] = {}
    for pipeline in ("default", "asr", "tts", "codec", "longform"):
        command = [
            *DATAPREP,
            "prepare",
            data,
            scratch / "out",
            "--pipeline",
            pipeline,
            "--set",
            "select.require_text=false",
        ]
        timings = []
        for _ in range(repeats):
            timings.append(run(command))
            if pipeline == "default":
                times["rerun"] = run(command).seconds
            shutil.rmtree(scratch / "out")
        times[pipeline] = min(timings).seconds
    for name, seconds in times.items():
        print(f"  {name:11}{seconds:7.2f} s  {seconds / times['default']:5.2f} x default's time")
