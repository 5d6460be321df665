"""Load and save one file, with the checks that a whole run applies."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep.audio.buffer import Excerpt
from dataprep.audio.read import ReadOptions, read_audio
from dataprep.audio.records import MAX_CHANNELS, MAX_RATE, MIN_RATE, Audio, BadAudio, Floats
from dataprep.audio.write import write_pcm16
from dataprep.errors import UsageError
from dataprep.files import StrPath, atomic_write


def load_audio(path: StrPath, sample_rate: int | None = 16000, mono: bool = True) -> tuple[Floats, int]:
    """Decode an audio or video file.

    Args:
        path: A file in any format that `dataprep prepare` reads.
        sample_rate: The rate to resample to, in Hz. None keeps the file's own.
        mono: Whether to mix the channels into one.

    Returns:
        float32 samples of shape (channels, time), and their rate.

    Raises:
        DataprepError: The file is cut off or is not audio. Damage that can be passed over gives a warning.

    Example:
        >>> samples, rate = load_audio("examples/corpus/synthetic-1/take-01.wav", sample_rate=8000)
        >>> len(samples), rate
        (1, 8000)
    """
    if sample_rate is not None:
        _check_rate(sample_rate)
    options = ReadOptions(rate=sample_rate, mono=mono)
    try:
        with open(path, "rb") as file, read_audio(file, options) as decoded:
            audio = decoded.whole().audio()
    except BadAudio as error:
        raise BadAudio(error.reason, f"{path}: {error.detail}") from None
    for code in sorted((decoded.warnings | decoded.track().warnings) - {"upsampled"}):
        warnings.warn(f"{path}: {code}", stacklevel=2)
    return audio.samples, audio.rate


def save_audio(path: StrPath, samples: Any, rate: int) -> None:
    """Write samples as a 16-bit file.

    Args:
        path: A name that ends in .wav or .flac. Missing folders are made.
        samples: An array or tensor of shape (channels, time) or (time,). Floats have full scale at 1; if they go
            beyond it, they are scaled down with a warning. int16 is written as it is.
        rate: Samples a second.

    Example:
        >>> save_audio("silence.flac", np.zeros(16000), rate=16000)
    """
    path = Path(path)
    format = path.suffix.lower().removeprefix(".")
    if format not in ("wav", "flac"):
        raise UsageError(f"{path}: only 16-bit PCM is written. End the name with .wav or .flac.")
    _check_rate(rate)
    audio = Audio(_as_array(samples, path), int(rate))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic_write(path) as file:
            written = write_pcm16(file, Excerpt.of(audio), format=format)
    except BadAudio as error:
        raise BadAudio(error.reason, f"{path} was not written: {error.detail}") from None
    if written.gain < 1:
        warnings.warn(f"{path}: the samples go over full scale, so they were scaled down", stacklevel=2)


def _as_array(samples: Any, path: Path) -> NDArray[Any]:
    """int16 or float32, of shape (channels, time)."""
    is_tensor = hasattr(samples, "detach")
    if is_tensor:
        if samples.is_floating_point():
            samples = samples.float()  # NumPy has no bfloat16
        samples = samples.detach().cpu().numpy()
    array = np.atleast_2d(samples)
    if array.ndim != 2 or not array.size or len(array) > MAX_CHANNELS:
        raise UsageError(f"{path}: the samples have shape {array.shape}. Give (channels, time) or (time,).")
    if array.dtype == np.int16:
        return array
    if array.dtype.kind != "f":
        raise UsageError(f"{path}: the full scale of {array.dtype} samples is unknown. Give floats or int16.")
    return array.astype(np.float32, copy=False)


def _check_rate(rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE or rate != int(rate):
        raise UsageError(f"a sample rate is a whole number of Hz from {MIN_RATE} to {MAX_RATE}, not {rate!r}.")
