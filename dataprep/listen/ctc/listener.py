"""Run a CTC model over audio of any length, a window at a time."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from dataprep.execution.gpu_queue import Device, load_on
from dataprep.execution.networks import Network
from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import Frames, frames_from, joined
from dataprep.listen.records import RATE, Floats, Model, Progress, Samples

_WINDOW = 12 * RATE  # longer windows cost more memory and time for each second
_CONTEXT = RATE  # heard on either side of a window, so that no word is cut
_SHORTEST = RATE // 4  # a model's convolutions need some input
_WINDOWS_FOR_A_GPU = 64
# Some models take no attention mask. So a window for a GPU is padded by its own length, and not by its batch's.
_PADDED_TO = RATE // 4
_PROBE = 10240  # samples, which every usual stride divides


class _Stretch(NamedTuple):
    """Samples `start` to `stop` of a clip, which the model hears as part of `heard_start` to `heard_stop`."""

    clip: int
    start: int
    stop: int
    heard_start: int
    heard_stop: int


class Listener:
    def __init__(self, model: Model, device: Device, threads: int) -> None:
        self.alphabet = Alphabet(model)
        self._logits = load_on(device, _load_network, model, threads)
        self._at_once, self._padded_to = (1, 1) if device == "cpu" else (_WINDOWS_FOR_A_GPU, _PADDED_TO)
        # Each family's config gives its stride in another way, so measure it.
        short, long = self._logits([np.zeros(length, np.float32) for length in (_PROBE, 2 * _PROBE)])
        self._stride = round(_PROBE / (len(long) - len(short)))
        self._tokens = self.alphabet.tokens_of(short.shape[1])

    def hear(self, clips: Sequence[Samples], progress: Progress | None = None) -> list[Frames]:
        """The frames of each clip."""
        stride = self._stride
        windows = (window for number, samples in enumerate(clips) for window in _windows(number, len(samples), stride))
        heard: list[list[Frames]] = [[] for _ in clips]
        while batch := list(islice(windows, self._at_once)):
            outputs = self._logits([_read(clips[window.clip], window, self._padded_to) for window in batch])
            for window, logits in zip(batch, outputs, strict=True):
                first = (window.start - window.heard_start) // stride
                count = -(-(window.stop - window.start) // stride)
                heard[window.clip].append(frames_from(logits[first : first + count], self._tokens, stride / RATE))
                if progress:
                    progress((window.stop - window.start) / RATE)
        return list(map(joined, heard))


def _load_network(model: Model, threads: int, device: str) -> Network[Floats, Floats]:
    """It turns samples into logits of the shape (frames, outputs)."""
    if device == "cpu":
        from dataprep.listen.ctc import onnx_network

        if onnx_network.can_run(model):
            return onnx_network.OnnxCtc(model, threads)
    from dataprep.listen.ctc.torch_network import TorchCtc

    return TorchCtc(model, threads, device)


def _windows(clip: int, length: int, stride: int) -> list[_Stretch]:
    """Windows of about equal length, which start on whole frames."""
    count = max(1, -(-(length - 2 * _CONTEXT) // _WINDOW))
    context = _CONTEXT // stride * stride
    edges = [length * number // count // stride * stride for number in range(count)] + [length]
    return [
        _Stretch(clip, start, stop, heard_start=max(0, start - context), heard_stop=min(length, stop + context))
        for start, stop in pairwise(edges)
    ]


def _read(samples: Samples, window: _Stretch, padded_to: int) -> Floats:
    piece = np.nan_to_num(np.asarray(samples[window.heard_start : window.heard_stop], np.float32), posinf=0, neginf=0)
    return np.pad(piece, (0, max(-len(piece) % padded_to, _SHORTEST - len(piece))))
