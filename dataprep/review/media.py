"""A clip as the browser gets it. A clip may last for hours, so nothing here holds all of it."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dataprep.audio.write import wav_header
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import Row
from dataprep.report.sound import spectrogram_png, spread_windows

_COLUMNS = 1200
_WINDOW_SECONDS = 0.025
_SAMPLES_AT_ONCE = 1 << 21
_SAMPLES_WORTH_A_SEEK = 100_000
_BYTES_A_BLOCK = 1 << 18


class WavFile:
    """A clip as the bytes of a WAV file, however it is stored."""

    def __init__(self, store: ClipStore, clip: Row, track: int = 0) -> None:
        self._store = store
        self._clip = clip
        self._track = track
        self._header = wav_header(clip.sample_rate, clip.track_channels, clip.num_samples)
        self._frame_bytes = 2 * clip.track_channels
        self.size = len(self._header) + clip.num_samples * self._frame_bytes
        store.read_track(clip, track, start=max(clip.num_samples - 1, 0))  # fail before any byte is sent

    def blocks(self, start: int, stop: int) -> Iterator[bytes]:
        """The bytes from `start` to `stop`."""
        if start < len(self._header):
            yield self._header[start:stop]
        start = max(start - len(self._header), 0)
        stop -= len(self._header)
        for position in range(start, stop, _BYTES_A_BLOCK):
            end = min(position + _BYTES_A_BLOCK, stop)
            first_frame, skipped = divmod(position, self._frame_bytes)
            frames = self._store.read_track(self._clip, self._track, first_frame, math.ceil(end / self._frame_bytes))
            yield frames.tobytes()[skipped : skipped + end - position]


def waveform(store: ClipStore, clip: Row, track: int = 0) -> list[tuple[float, float]]:
    """The lowest and highest sample of each column, from -1 to 1."""
    samples_a_column = max(math.ceil(clip.num_samples / _COLUMNS), 1)
    samples_a_read = samples_a_column * max(_SAMPLES_AT_ONCE // samples_a_column, 1)
    columns: list[tuple[float, float]] = []
    for start in range(0, clip.num_samples, samples_a_read):
        samples = store.read_track(clip, track, start, start + samples_a_read).ravel()
        edges = np.arange(0, len(samples), samples_a_column * clip.track_channels)
        lowest = np.minimum.reduceat(samples, edges) / 32768
        highest = np.maximum.reduceat(samples, edges) / 32768
        columns += zip(lowest.round(4).tolist(), highest.round(4).tolist(), strict=True)
    return columns


def spectrogram(store: ClipStore, clip: Row, track: int = 0) -> bytes:
    """A PNG of the whole clip."""
    size = 2 ** round(math.log2(_WINDOW_SECONDS * clip.sample_rate))
    if clip.num_samples <= _SAMPLES_AT_ONCE:
        samples = _mono(store, clip, track, 0, clip.num_samples)
        return spectrogram_png(spread_windows(samples, size=size, columns=_COLUMNS))

    # A seek in a FLAC file costs as much as decoding several seconds, so windows that lie close share one read.
    starts = np.linspace(0, clip.num_samples - size, _COLUMNS).astype(int).tolist()
    gap = starts[1]
    windows_a_read = _SAMPLES_AT_ONCE // gap if gap < _SAMPLES_WORTH_A_SEEK else 1
    windows = []
    for first in range(0, _COLUMNS, windows_a_read):
        group = starts[first : first + windows_a_read]
        samples = _mono(store, clip, track, group[0], group[-1] + size)
        windows += [samples[start - group[0] :][:size].copy() for start in group]
    return spectrogram_png(np.stack(windows))


def _mono(store: ClipStore, clip: Row, track: int, start: int, stop: int) -> NDArray[np.float32]:
    samples: NDArray[np.float32] = store.read_track(clip, track, start, stop).mean(axis=1, dtype=np.float32)
    return samples
