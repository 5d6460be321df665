"""The speed of the models on clips of 2 to 5 s: on the CPU, and with GPUs that only wait."""

import math
import shutil
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

import dataprep
from benchmarks import stand_in
from benchmarks.listening import CTC_MODEL, run_peer
from benchmarks.listening_cases import RATE, Utterance, manifest
from benchmarks.releases import command_of
from benchmarks.timing import DATAPREP, JOBS, run
from dataprep.listen.models import fetch_model

_WHISPER = "openai/whisper-base"
_TRANSCRIBE = ["--transcribe", "--set", f"listen.asr_model={_WHISPER}", "text.language=en"]
_CHECK = ["--check", "--set", "text.language=en"]
# Any language but English sends each clip to Whisper, which then hears the true one.
_CHECK_BY_WHISPER = ["--check", "--set", f"listen.check_model={_WHISPER}", "text.language=es"]
_SLOW = 20  # times real time


def short_utterances(data: Path, scratch: Path) -> list[Utterance]:
    dataprep.prepare(data, scratch / "source")
    rows = [row for row in manifest(scratch / "source") if row["raw_text"] and 2 <= row["duration"] <= 5]
    return [Utterance(soundfile.read(scratch / "source" / row["audio_filepath"])[0], row["raw_text"]) for row in rows]


def time_on_cpu(utterances: list[Utterance], scratch: Path, minutes: float = 10) -> None:
    print(f"\nClips of 2 to 5 s on the CPU: {minutes} minutes, {JOBS} cores")
    for name, options, release in [
        ("--transcribe", _TRANSCRIBE, "e6c1346"),
        ("--check by Whisper", _CHECK_BY_WHISPER, "2a47962"),  # the first that could
        ("--check", _CHECK, "e6c1346"),
    ]:
        data = _corpus(scratch, utterances, minutes, options)
        commands = (DATAPREP, command_of(release, scratch))
        ours, theirs = (_seconds(command, data, [*options, "--device", "cpu"]) for command in commands)
        print(f"  {name:20}{ours:7.1f} s  {theirs / ours:5.2f} x the speed of {release}")
    loop, _ = run_peer("plain_loop", fetch_model(CTC_MODEL, "ctc", "the benchmark's model").folder, data)
    print(f"  {'':29}  {loop.seconds / ours:5.2f} x the speed of a plain transformers loop")


def time_with_stand_ins(utterances: list[Utterance], scratch: Path, minutes: float = 180) -> None:
    print(f"\nWith GPUs that only wait, in times real time: {minutes} minutes, {JOBS} cores")
    released = command_of("e6c1346", scratch)

    def speed(command: list[str], options: list[str], minutes: float, jobs: int, gpus: int, own: float) -> float:
        variables = stand_in.environment(scratch / "stand-in", gpus, own)
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), *command]
        data = _corpus(scratch, utterances, minutes, options)
        return 60 * minutes / _seconds(command, data, [*options, "--device", "cuda", "--jobs", str(jobs)])

    for options in (_TRANSCRIBE, _CHECK):
        once = sum(len(utterance.samples) for utterance in utterances) / RATE / 60
        for command in (DATAPREP, released):  # the stand-in learns the true answers
            speed(command, options, once, JOBS, 1, math.inf)
        before = speed(released, options, minutes, JOBS, 1, math.inf)
        print(f"  {options[0]} with a GPU that takes no time. e6c1346: {before:.0f}")
        for jobs in sorted({1, JOBS}):
            ours = speed(DATAPREP, options, minutes, jobs, 1, math.inf)
            print(f"    --jobs {jobs}: {ours:.0f}, which is {ours / before:.2f} x e6c1346")
        one, two = (speed(DATAPREP, options, minutes / 6, JOBS, gpus, _SLOW) for gpus in (1, 2))
        print(f"    One GPU that hears {_SLOW} times real time gives {one:.1f}. Two give {two / one:.2f} x that")


def _corpus(scratch: Path, utterances: list[Utterance], minutes: float, options: list[str]) -> Path:
    """The clips again and again. Copies differ in their first sample, or each would be heard only once."""
    folder = scratch / f"{options[0].strip('-')}-{minutes}"
    if folder.exists():
        return folder
    folder.mkdir()
    seconds = 0.0
    for number, (samples, text) in enumerate(cycle(utterances)):
        if seconds >= 60 * minutes:
            break
        first = number // len(utterances) / 32768
        soundfile.write(folder / f"{number:06}.wav", np.concatenate([[first], samples]), RATE)
        if options[0] == "--check":
            (folder / f"{number:06}.txt").write_text(text)
        seconds += len(samples) / RATE
    return folder


def _seconds(command: list[str], data: Path, options: list[str]) -> float:
    """Of a whole command, with its start-up and converting."""
    out = data.with_name("out")
    seconds = run([*command, "prepare", data, out, *options]).seconds
    rows = manifest(out)
    heard = [row for row in rows if row.get("heard" if options[0] == "--check" else "raw_text")]
    if len(heard) < 0.9 * len(list(data.glob("*.wav"))):
        raise RuntimeError(f"{command} heard only {len(heard)} clips of {data}")
    shutil.rmtree(out)
    return seconds
