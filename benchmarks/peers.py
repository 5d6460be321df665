"""What people would run instead: python peers.py NAME LISTING OUT JOBS. Each writes 16 kHz mono 16-bit WAV."""

import multiprocessing
import os
import struct
import subprocess
import sys
from pathlib import Path

RATE = 16000


def _bare_one(pair: tuple[str, str]) -> None:
    import numpy as np
    import soundfile
    import soxr

    with soundfile.SoundFile(pair[0]) as file:
        rate, short = file.samplerate, file.subtype == "PCM_16"
        samples = file.read(dtype="int16" if short else "float32", always_2d=True)
    channels = samples.shape[1]
    if not (short and channels == 1 and rate == RATE):
        samples = samples.astype(np.float32, copy=False)
        samples = samples @ np.full(channels, 1 / channels, np.float32) if channels > 1 else samples[:, 0]
        samples = soxr.resample(samples, rate, RATE, "HQ") if rate != RATE else samples
        samples = np.rint(samples if short else samples * 32768).clip(-32768, 32767).astype(np.int16)
    size = samples.nbytes
    with open(pair[1], "wb") as file:
        file.write(
            struct.pack(
                "<4sI8sIHHIIHH4sI", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, RATE, RATE * 2, 2, 16, b"data", size
            )
        )
        file.write(samples.data)


def bare(pairs: list[tuple[str, str]], jobs: int) -> None:
    """The limit on these libraries: the fastest known way of doing each step, and no checks."""
    import soundfile  # noqa: F401 (imported once, before forking)
    import soxr  # noqa: F401

    with multiprocessing.get_context("fork").Pool(jobs) as pool:
        pool.map(_bare_one, pairs, chunksize=16)
    os.sync()


def _torchaudio_one(source: str, target: str) -> None:
    import torchaudio

    audio, rate = torchaudio.load(source)
    torchaudio.save(target, torchaudio.functional.resample(audio.mean(0, keepdim=True), rate, RATE), RATE)


def torchaudio(pairs: list[tuple[str, str]], jobs: int) -> None:
    from joblib import Parallel, delayed

    Parallel(jobs)(delayed(_torchaudio_one)(*pair) for pair in pairs)


def lhotse(pairs: list[tuple[str, str]], jobs: int) -> None:
    from lhotse import CutSet, Recording

    cuts = (Recording.from_file(source, Path(target).stem).to_cut() for source, target in pairs)
    mono = CutSet.from_cuts(cut.to_mono(mono_downmix=True) if cut.num_channels > 1 else cut for cut in cuts)
    mono.resample(RATE).save_audios(Path(pairs[0][1]).parent, encoding="PCM_16", num_jobs=jobs, progress_bar=False)


def _xargs(program: str, arguments: list[list[str]], jobs: int) -> None:
    words = "".join(f"{word}\0" for line in arguments for word in line)
    subprocess.run(
        ["xargs", "-0", f"-P{jobs}", f"-n{len(arguments[0])}", program], input=os.fsencode(words), check=True
    )


def sox(pairs: list[tuple[str, str]], jobs: int) -> None:
    _xargs("sox", [["-V1", source, "-r16000", "-c1", "-b16", target] for source, target in pairs], jobs)


def ffmpeg(pairs: list[tuple[str, str]], jobs: int) -> None:
    quiet = ["-nostdin", "-v", "error"]
    _xargs("ffmpeg", [[*quiet, "-i", source, "-ar", "16000", "-ac", "1", target] for source, target in pairs], jobs)


if __name__ == "__main__":
    name, listing, out, jobs = sys.argv[1:]
    os.makedirs(out)
    sources = Path(listing).read_text().split("\0")
    globals()[name]([(source, f"{out}/{number}.wav") for number, source in enumerate(sources)], int(jobs))
