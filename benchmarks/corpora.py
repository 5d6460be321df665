"""Corpora to time, made from the sample speech. Repeats are hard links, so they cost no space."""

import os
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

import dataprep

KINDS = {"flac-16k": (16000, 1), "mp3-48k": (48000, 1), "wav-48k": (48000, 1), "flac-44k-2ch": (44100, 2)}
_DISTINCT_CLIPS = 250


def speech(rate: int) -> np.ndarray:
    paths = dataprep.find_audio_files(Path(__file__).parents[1] / "examples" / "corpus")
    return soxr.resample(np.concatenate([dataprep.load_audio(path)[0][0] for path in paths]), 16000, rate)


def make_corpus(folder: Path, hours: float) -> Path:
    """Clips of 2 to 10 s, in the format that the folder is named for."""
    (rate, channels), extension = KINDS[folder.name], folder.name.partition("-")[0]
    voice, random = speech(rate), np.random.default_rng(0)
    for number in range(max(round(hours * 600), 1)):
        path = folder / f"part{number // _DISTINCT_CLIPS}" / f"{number:06}.{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if number >= _DISTINCT_CLIPS:
            os.link(folder / "part0" / f"{number % _DISTINCT_CLIPS:06}.{extension}", path)
            continue
        start, length = random.integers(len(voice) - 10 * rate), random.integers(2 * rate, 10 * rate)
        samples = np.outer(voice[start : start + length], [1, 0.75][:channels])
        samples += random.normal(0, 5e-4, samples.shape)  # so that it compresses as a recording does
        (_write_mp3 if extension == "mp3" else soundfile.write)(path, samples, rate)
    return folder


def _write_mp3(path: Path, samples: np.ndarray, rate: int) -> None:
    frame = av.AudioFrame.from_ndarray(samples.T.astype(np.float32), "fltp", "mono")
    frame.sample_rate = rate
    with av.open(path, "w", options={"write_xing": "0"}) as container:
        stream = container.add_stream("libmp3lame", rate, layout="mono", bit_rate=64000)
        container.mux(stream.encode(frame) + stream.encode(None))
