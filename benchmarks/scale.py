"""How time and memory grow with the number of clips, and with a recording's length."""

import os
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.corpora import speech
from benchmarks.timing import DATAPREP, Timing, run
from dataprep.audio.write import wav_header

_SENTENCE = "Clip {} says about as much as a usual sentence does, which is some ninety characters."
_SHARDS = 20


def tiny_clips(data: Path, clips: int, *, are_distinct: bool = False) -> None:
    """50 ms each, a thousand to a speaker, with one table of transcripts."""
    data.mkdir()
    with (data / "metadata.csv").open("w") as table:
        table.write("file,speaker,text\n")
        for number in range(clips):
            speaker = f"speaker-{number // 1000:04}"
            path = data / speaker / f"clip-{number:07}.wav"
            if number % 1000 and not are_distinct:
                os.link(path.with_name(f"clip-{number // 1000 * 1000:07}.wav"), path)
            else:
                path.parent.mkdir(exist_ok=True)
                samples = np.random.default_rng(number).integers(-10_000, 10_000, 800, np.int16)
                path.write_bytes(wav_header(16000, 1, len(samples)) + samples.tobytes())
            table.write(f'{speaker}/{path.name},{speaker},"{_SENTENCE.format(number)}"\n')


def time_growth(scratch: Path, sizes: Sequence[int]) -> None:
    timings = {}
    for clips in sizes:
        print(f"\n{clips:,} tiny transcribed clips")
        data = scratch / f"tiny-{clips}"
        tiny_clips(data, clips)
        timings[clips] = _time_runs(data, scratch / f"tiny-{clips}-out", clips)
        for name, timing in timings[clips].items():
            print(
                f"  {name:16}{timing.seconds:7.1f} s {timing.megabytes:5.0f} MB "
                f"{timing.own_cpu:6.1f} s of CPU in the parent"
            )
    for few, many in pairwise(sizes):
        print(f"\nFrom {few:,} to {many:,} clips")
        for name in timings[few]:
            small, large = timings[few][name], timings[many][name]
            memory = (large.megabytes - small.megabytes) * 1e6 / (many - few)
            cpu = (large.own_cpu - small.own_cpu) * 1e6 / (many - few)
            print(
                f"  {name:16}{large.seconds / small.seconds:5.1f} times the time; "
                f"{memory:4.0f} bytes and {cpu:3.0f} us of the parent's CPU for each further clip"
            )


def _time_runs(data: Path, out: Path, clips: int) -> dict[str, Timing]:
    """The datasets stay until the end, since deleting many files slows the file system for minutes."""
    loose = [*DATAPREP, "prepare", data, out / "loose"]
    timings = {"first run": run(loose), "rerun": run(loose)}
    timings["into packs"] = run([*DATAPREP, "prepare", data, out / "packed", "--pack"])
    array = [*DATAPREP, "prepare", data, out / "array", "--pack", "--shards", _SHARDS, "--shard"]
    first, *others, last = (run([*array, shard]) for shard in range(_SHARDS))
    for timing in (*timings.values(), last):
        if f"Prepared {clips:,} clips" not in timing.output:
            raise RuntimeError(timing.output)
    largest = max(others, key=lambda timing: timing.megabytes)
    return timings | {"planning task": first, "other task": largest, "publishing task": last}


def time_long_recording(scratch: Path) -> None:
    data, voice = scratch / "long", np.outer(speech(48000), [1, 0.75])
    data.mkdir()
    with soundfile.SoundFile(data / "long.wav", "w", 48000, 2) as file:
        while file.frames < 2 * 3600 * 48000:
            file.write(voice)
    print("\nOne recording of 2 hours at 48 kHz in stereo")
    for pipeline in ("default", "codec", "longform"):
        timing = run([*DATAPREP, "prepare", data, scratch / "out", "--pipeline", pipeline])
        print(f"  {pipeline:11}{timing.seconds:7.1f} s  {timing.megabytes:5.0f} MB")
        shutil.rmtree(scratch / "out")
    shutil.rmtree(data)
