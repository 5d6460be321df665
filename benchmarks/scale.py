"""How time and memory grow with the number of clips, and with a recording's length."""

import os
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.corpora import speech
from benchmarks.timing import DATAPREP, run

_SENTENCE = "Clip {} says about as much as a usual sentence does, which is some ninety characters."


def _tiny_clips(data: Path, clips: int) -> None:
    """50 ms each, a thousand to a speaker, with one table of transcripts."""
    data.mkdir()
    with (data / "metadata.csv").open("w") as table:
        table.write("file,speaker,text\n")
        for number in range(clips):
            speaker = f"speaker-{number // 1000:04}"
            path = data / speaker / f"clip-{number:07}.wav"
            if number % 1000:
                os.link(path.with_name(f"clip-{number // 1000 * 1000:07}.wav"), path)
            else:
                path.parent.mkdir()
                soundfile.write(path, np.random.default_rng(number).uniform(-0.3, 0.3, 800), 16000)
            table.write(f'{speaker}/{path.name},{speaker},"{_SENTENCE.format(number)}"\n')


def time_growth(scratch: Path, sizes: Sequence[int]) -> None:
    print("\nTiny transcribed clips")
    timings = {}
    for clips in sizes:
        data, out = scratch / f"tiny-{clips}", scratch / f"tiny-{clips}-out"
        _tiny_clips(data, clips)
        timings[clips] = timing = run([*DATAPREP, "prepare", data, out])
        if not timing.output.startswith(f"Prepared {clips:,} clips"):
            raise RuntimeError(timing.output)
        rerun, report = run([*DATAPREP, "prepare", data, out]), (out / "report.html").stat().st_size / 1e6
        print(
            f"  {clips:9,} clips: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB, "
            f"{timing.own_cpu:.1f} s of CPU in the parent"
        )
        print(
            f"{'':19}rerun {rerun.seconds:.1f} s and {rerun.own_cpu:.1f} s of CPU, {rerun.megabytes:.0f} MB; "
            f"report {report:.1f} MB"
        )
    for (few, small), (many, large) in pairwise(timings.items()):
        memory, cpu = (large.megabytes - small.megabytes) / (many - few), (large.own_cpu - small.own_cpu) / (many - few)
        print(f"  {many / few:g} times the clips: {large.seconds / small.seconds:.1f} times the time")
        print(f"  each further clip: {memory * 1e3:.2f} kB, and {cpu * 1e6:.0f} us of CPU in the parent")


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
