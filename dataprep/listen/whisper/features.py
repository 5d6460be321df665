"""Whisper's input: the log-mel spectrogram of up to thirty seconds."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dataprep.listen.records import RATE, Floats

SECONDS = 30
FRAMES = 3000
_FFT, _HOP = 400, 160
_TAPER = np.hanning(_FFT + 1)[:-1].astype(np.float32)


def log_mel(samples: Floats, bands: int) -> Floats:
    """Of shape (bands, frames). Of audio under thirty seconds, the last frame is the silence that follows."""
    frames = min(FRAMES, (len(samples) + _FFT) // _HOP + 2)
    padded = np.pad(np.pad(samples, (0, frames * _HOP - len(samples))), _FFT // 2, mode="reflect")
    spectra = np.fft.rfft(sliding_window_view(padded, _FFT)[::_HOP][:frames] * _TAPER)
    logarithm = np.log10(np.maximum(_filters(bands) @ (spectra.real**2 + spectra.imag**2).T, 1e-10))
    scaled: Floats = ((np.maximum(logarithm, logarithm.max() - 8) + 4) / 4).astype(np.float32)
    return scaled


def with_silence(features: Floats, frames: int = FRAMES) -> Floats:
    return np.pad(features, ((0, 0), (0, frames - features.shape[1])), mode="edge")


@cache
def _filters(bands: int) -> Floats:
    """Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz (15 mels) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    low, centre, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(min=0)
    filters: Floats = (triangles * 2 / (high - low)).astype(np.float32)
    return filters
