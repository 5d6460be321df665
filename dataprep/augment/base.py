"""What the augmentations share: a probability, a range to draw from, and being called on their own."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from random import Random
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dataprep.audio.records import MAX_CHANNELS, Floats
from dataprep.errors import UsageError
from dataprep.loading.reading.augmenting import ChangesAudio
from dataprep.loading.seeds import random_seed

Clip = TypeVar("Clip", Tensor, NDArray[Any])
Range = float | tuple[float, float]


class AudioAugmentation(ChangesAudio):
    """Changes a clip with the probability `p`."""

    def __init__(self, p: float) -> None:
        self.p = checked_probability(p)

    def __call__(self, audio: Clip, sample_rate: int | None = None, *, seed: int | None = None) -> Clip:
        """Return a changed float32 copy of one clip: a tensor for a tensor, and an array for an array.

        Args:
            audio: Floating-point samples, as (channels, time) or (time,).
            sample_rate: The clip's rate. Noise and Reverb resample their recordings to it, and without it they don't.
            seed: The same seed gives the same change. By default it is drawn from torch's generator.

        Example:
            >>> augment.Speed(0.8)(torch.zeros(1, 16000)).shape
            torch.Size([1, 20000])
        """
        samples = _checked_copy(audio)
        changed = self.change(np.atleast_2d(samples), sample_rate, generator_for(seed))
        result = np.ascontiguousarray(changed[0] if samples.ndim == 1 else changed)
        if isinstance(audio, Tensor):
            return torch.from_numpy(result).to(audio.device)
        return result

    def change(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats:
        if random.random() < self.p and samples.size:
            return self._apply(samples, sample_rate, random)
        return samples

    @abstractmethod
    def _apply(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats: ...


def _checked_copy(audio: Tensor | NDArray[Any]) -> Floats:
    if isinstance(audio, Tensor):
        audio = audio.detach().cpu()
        audio = (audio.float() if audio.is_floating_point() else audio).numpy()
    samples = np.asarray(audio)
    if samples.dtype.kind != "f":
        raise UsageError(f"the audio is {samples.dtype}. Give floating-point samples, with full scale at 1.")
    has_time_first = samples.ndim == 2 and len(samples) > MAX_CHANNELS
    if samples.ndim not in (1, 2) or has_time_first:
        raise UsageError(f"the audio has the shape {samples.shape}. Give one clip, as (channels, time) or (time,).")
    return np.array(samples, dtype=np.float32, order="C")


def generator_for(seed: int | None) -> Random:
    return Random(random_seed() if seed is None else int(seed))


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise UsageError(f"p cannot be {p}. Give a probability from 0 to 1.")
    return float(p)


def checked_range(name: str, value: Range) -> tuple[float, float]:
    """One number stands for a range that holds only that number."""
    ends = [float(end) for end in value] if isinstance(value, Iterable) else [float(value)] * 2
    if len(ends) != 2 or not all(map(math.isfinite, ends)) or ends[0] > ends[1]:
        raise UsageError(f"{name} cannot be {value}. Give a number of decibels, or a range as (lowest, highest).")
    return ends[0], ends[1]


def power(samples: Floats) -> float:
    """The mean square. einsum uses one thread, so the last bit is the same in a worker and outside one."""
    return float(np.einsum("ct,ct->", samples, samples)) / samples.size
