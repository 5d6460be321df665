"""Tracks, such as a noisy and a clean one, lie side by side as the channels of one clip. All have equally many."""

import numpy as np

from dataprep.audio.buffer import Excerpt, SampleBuffer
from dataprep.audio.records import Frames, as_float


def channels_of(track: int, *, tracks: int, channels: int) -> slice:
    """Where a track lies among all the `channels`. It counts from 0."""
    each = channels // tracks
    return slice(track * each, (track + 1) * each)


class SideBySide(SampleBuffer):
    """Buffers of one rate, read as one that is as long as the shortest."""

    def __init__(self, buffers: list[SampleBuffer]) -> None:
        super().__init__(rate=buffers[0].rate, channels=sum(buffer.channels for buffer in buffers))
        self.length = min(buffer.length for buffer in buffers)
        self._buffers = buffers

    def read(self, start: int, stop: int) -> Frames:
        return np.hstack([as_float(buffer.read(start, min(stop, self.length))) for buffer in self._buffers])

    def close(self) -> None:
        for buffer in self._buffers:
            buffer.close()


class _FirstTrack(SampleBuffer):
    def __init__(self, whole: SampleBuffer, tracks: int) -> None:
        super().__init__(rate=whole.rate, channels=whole.channels // tracks)
        self.length = whole.length
        self._whole = whole

    def read(self, start: int, stop: int) -> Frames:
        return self._whole.read(start, stop)[:, : self.channels]


def first_track(excerpt: Excerpt, tracks: int) -> Excerpt:
    return excerpt if tracks == 1 else excerpt._replace(buffer=_FirstTrack(excerpt.buffer, tracks))
