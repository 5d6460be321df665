"""pyannote's segmentation model. Within ten seconds it tells up to three voices apart, and hears when two overlap."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.audio.onnx_session import open_session
from dataprep.listen.records import RATE, Floats, Model, Progress, Samples

FRAME = 270  # samples
FRAME_SECONDS = FRAME / RATE

_LEAD = 360  # silence in front, so that the model's frame n is centred on our frame n
_WINDOW_SAMPLES = 10 * RATE
_WINDOW_FRAMES = 589
_FEWEST_SAMPLES = 3 * RATE  # it is unsure of less, so a shorter clip is padded
_ALONE = slice(1, 4)  # the model's classes: silence, three voices, and their three pairs
_PAIRS = slice(4, 7)


def frames_in(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def sound_of(frames: NDArray[np.intp], samples: Samples) -> Floats:
    """The samples of these frames, which are in order, one after another."""
    unbroken = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return np.concatenate([samples[run[0] * FRAME : (run[-1] + 1) * FRAME] for run in unbroken])


class Activity(NamedTuple):
    is_speech: NDArray[np.bool_]  # for each frame
    overlap: Floats  # the highest probability that any window gives it
    changes: list[tuple[int, int]]  # the last frame of one voice, and the first of another
    second_voice: float  # the most seconds that any window has of other voices than its main one


class Segmenter:
    def __init__(self, model: Model) -> None:
        self._session = open_session(model.folder)

    def hear(self, samples: Samples, progress: Progress = float) -> Activity:
        """The windows overlap by half, since each misses some changes."""
        frames = math.ceil(len(samples) / FRAME)
        votes, overlap = np.zeros((2, frames), np.float32)
        changes: set[tuple[int, int]] = set()
        second_voice = 0
        spare = max(frames - _WINDOW_FRAMES, 0)
        starts = np.linspace(0, spare, math.ceil(spare / (_WINDOW_FRAMES // 2)) + 1, dtype=int).tolist()
        for start in starts:
            classes = self._probabilities(samples, start)[: frames - start]
            window = slice(start, start + len(classes))
            votes[window] += 0.5 - classes[:, 0]
            overlap[window] = np.maximum(overlap[window], classes[:, _PAIRS].sum(axis=1))
            likeliest = classes.argmax(axis=1)
            changes.update(_changes(likeliest, start))
            main_voice = np.bincount(likeliest, minlength=_PAIRS.stop)[_ALONE].max()
            second_voice = max(second_voice, int(np.count_nonzero(likeliest) - main_voice))
            progress(len(samples) / RATE / len(starts))
        return Activity(votes > 0, overlap, sorted(changes), float(second_voice * FRAME_SECONDS))

    def _probabilities(self, samples: Samples, frame: int) -> Floats:
        first = frame * FRAME - _LEAD
        window = samples[max(first, 0) : first + _WINDOW_SAMPLES]
        before = max(-first, 0)
        length = np.clip(before + len(window) + 3 * FRAME, _FEWEST_SAMPLES, _WINDOW_SAMPLES)
        window = np.pad(window, (before, length - before - len(window)))
        probabilities: Floats = np.exp(self._session.run(None, {"input_values": window[None, None]})[0][0])
        return probabilities


def _changes(likeliest: NDArray[np.intp], start: int) -> list[tuple[int, int]]:
    alone = np.flatnonzero((likeliest >= _ALONE.start) & (likeliest < _ALONE.stop))
    places = np.flatnonzero(np.diff(likeliest[alone]))
    return [(start + int(alone[place]), start + int(alone[place + 1])) for place in places]
