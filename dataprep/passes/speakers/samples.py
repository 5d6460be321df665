"""The folder in `listen.voices`: `ana.wav`, or any audio in `ana/`, is a sample of the voice that is named ana."""

import unicodedata
from pathlib import Path

import numpy as np

from dataprep.audio.io import load_audio
from dataprep.corpus.paths import has_audio_extension
from dataprep.errors import UsageError
from dataprep.listen.records import RATE, Model
from dataprep.listen.voices.clustering import Voices
from dataprep.listen.voices.listener import VoiceListener

_SECONDS_COUNTED = 5  # a sample is seldom from the same day and microphone, so it counts as little speech


def sample_files(folder: str) -> dict[Path, str]:
    """Each file, and the name that it gives."""
    files = {}
    for file in sorted(Path(folder).rglob("*")):
        parts = file.relative_to(folder).with_suffix("").parts
        if has_audio_extension(file.name) and not any(part.startswith(".") for part in parts):
            files[file] = unicodedata.normalize("NFC", parts[0])
    if not files:
        place = Path(folder).absolute()  # an update counts from where `prepare` was given, which may not be here
        raise UsageError(f"listen.voices: there is no audio in {place}. Name a folder with files such as ana.wav.")
    return files


def hear_samples(files: dict[Path, str], model: Model, *, like: Voices) -> tuple[Voices, list[str]]:
    sums = np.zeros((len(files), like.sums.shape[1]), np.float32)
    seconds = np.zeros(len(files), np.float32)
    if files:
        listener = VoiceListener(model)
        for number, file in enumerate(files):
            samples = load_audio(file, RATE)[0][0]
            vector = listener.hear(samples).vector
            if vector is None:
                raise UsageError(f"listen.voices: nobody speaks in {file}. Replace it, or take it out.")
            seconds[number] = min(len(samples) / RATE, _SECONDS_COUNTED)
            sums[number] = vector * seconds[number]
    return Voices(sums, seconds), list(files.values())
