"""Run a CTC model over audio of any length, a window at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import Frames, frames_from, joined
from dataprep.listen.records import RATE, Floats, Model, Progress, Samples

_WINDOW = 12 * RATE  # longer windows cost more memory and time for each second
_CONTEXT = RATE  # heard on either side of a window, so that no word is cut
_SHORTEST = RATE // 4  # a model's convolutions need some input
_GPU_BATCH = 200 * RATE
_MOST_PADDING = 0.1  # some models take no attention mask, so padding changes what they hear


class CtcNetwork(Protocol):
    stride: int  # samples for each frame

    def logits(self, batch: list[Floats]) -> list[Floats]: ...


class _Stretch(NamedTuple):
    """Samples `start` to `stop` of a clip, which the model hears as part of `heard_start` to `heard_stop`."""

    clip: int
    start: int
    stop: int
    heard_start: int
    heard_stop: int

    @property
    def length(self) -> int:
        return self.heard_stop - self.heard_start


class Listener:
    def __init__(self, model: Model, device: str, threads: int) -> None:
        self.alphabet = Alphabet(model)
        self.network = _load_network(model, device, threads)
        self.batch_samples = 0 if device == "cpu" else _GPU_BATCH  # on a CPU, no window may affect another

    def hear(self, clips: Sequence[Samples], progress: Progress | None = None) -> list[Frames]:
        """The frames of each clip."""
        stride = self.network.stride
        windows = [_windows(number, len(samples), stride) for number, samples in enumerate(clips)]
        heard: dict[_Stretch, Frames] = {}
        for batch in _batches([window for of_clip in windows for window in of_clip], self.batch_samples):
            outputs = self.network.logits([_read(clips[window.clip], window) for window in batch])
            tokens = self.alphabet.tokens_of(outputs[0].shape[1])
            for window, logits in zip(batch, outputs, strict=True):
                first = (window.start - window.heard_start) // stride
                count = -(-(window.stop - window.start) // stride)
                heard[window] = frames_from(logits[first : first + count], tokens, stride / RATE)
                if progress:
                    progress((window.stop - window.start) / RATE)
        return [joined([heard[window] for window in of_clip]) for of_clip in windows]


def _load_network(model: Model, device: str, threads: int) -> CtcNetwork:
    from dataprep.listen.ctc import onnx_network

    if device == "cpu" and onnx_network.can_run(model):
        return onnx_network.OnnxCtc(model, threads)
    from dataprep.listen.ctc.torch_network import TorchCtc

    return TorchCtc(model, device, threads)


def _windows(clip: int, length: int, stride: int) -> list[_Stretch]:
    """Windows of about equal length, which start on whole frames."""
    count = max(1, -(-(length - 2 * _CONTEXT) // _WINDOW))
    context = _CONTEXT // stride * stride
    edges = [length * number // count // stride * stride for number in range(count)] + [length]
    return [
        _Stretch(clip, start, stop, heard_start=max(0, start - context), heard_stop=min(length, stop + context))
        for start, stop in pairwise(edges)
    ]


def _batches(windows: list[_Stretch], most_samples: int) -> Iterator[list[_Stretch]]:
    if not most_samples:
        yield from ([window] for window in windows)
        return
    batch: list[_Stretch] = []
    for window in sorted(windows, key=lambda window: -window.length):
        longest = batch[0].length if batch else 0
        if batch and (longest * (len(batch) + 1) > most_samples or window.length < longest * (1 - _MOST_PADDING)):
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch


def _read(samples: Samples, window: _Stretch) -> Floats:
    piece = np.nan_to_num(np.asarray(samples[window.heard_start : window.heard_stop], np.float32), posinf=0, neginf=0)
    return np.pad(piece, (0, max(0, _SHORTEST - len(piece))))
