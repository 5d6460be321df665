"""Building small corpora, and running the real command on them."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import dataprep

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "examples" / "corpus"
COMMAND = [sys.executable, "-m", "dataprep"]


def tone(hertz=440, seconds=0.5, rate=16000, level=0.5):
    return level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def noise(seconds, rate=16000, seed=0, level=0.3):
    return np.random.default_rng(seed).uniform(-level, level, round(seconds * rate))


def pitch(samples, rate=16000):
    samples = np.ravel(samples)
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def speech():
    return [dataprep.load_audio(path)[0][0] for path in dataprep.find_audio_files(SAMPLE)]


def sndfile_bytes(samples, rate=16000, format="WAV", subtype=None, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format, **options)
    return file.getvalue()


def ffmpeg_bytes(samples, rate, format, codec, layout="mono", **options):
    file = io.BytesIO()
    with av.open(file, "w", format, options=options) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        channels = stream.layout.nb_channels
        frame = av.AudioFrame.from_ndarray(np.repeat(samples, channels).astype("f")[None], "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def build(folder, files):
    """Text, bytes and samples are written as they are. A number stands for a second of a tone of that pitch."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            content = tone(content, 1)
        if isinstance(content, np.ndarray):
            content = sndfile_bytes(content, format={".flac": "FLAC", ".mp3": "MP3"}.get(path.suffix, "WAV"))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def cli(*arguments, status=0, env=None, **options):
    command = [*COMMAND, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=120, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stdout + result.stderr
    return result


def rows(out, name="manifest.jsonl"):
    return [json.loads(line) for line in (out / name).read_bytes().splitlines()]


def by_id(out):
    return {row["id"]: row for row in rows(out)}


def reasons(out):
    return {row["id"]: row["reason"] for row in rows(out, "rejected.jsonl")}


def samples_of(out, row, dtype="float32"):
    return soundfile.read(out / row["audio_filepath"], dtype=dtype)[0]


def contents(out):
    """Every file that a user sees, to compare runs by."""
    paths = [path.relative_to(out) for path in out.rglob("*") if path.is_file()]
    return {str(path): (out / path).read_bytes() for path in paths if path.parts[0] not in (".state", "logs")}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def need(program):
    """The path of a system program. CI sets the variable, so that nothing is skipped there."""
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
    if path is None:
        unavailable(f"{program} is not installed")
    return path


def unavailable(why):
    (pytest.fail if os.environ.get("DATAPREP_REQUIRE_TOOLS") else pytest.skip)(why)


def passes(*names):
    """The settings that run these classes of passes_of_a_user.py. One with arguments is a dict."""
    steps = [{"use": name} if isinstance(name, str) else name for name in names]
    return {"passes": [step | {"use": f"tests.passes_of_a_user:{step['use']}"} for step in steps]}


def pass_options(*names):
    return ["--set", "passes=" + ",".join(f"tests.passes_of_a_user:{name}" for name in names)]


def array_of(out, place):
    """Read as the manual says."""
    values = np.fromfile(out / place["path"], place["dtype"], int(np.prod(place["shape"])), offset=place["offset"])
    return values.reshape(place["shape"])
