"""Changes of speed and of level."""

from random import Random

import numpy as np
import soxr

# It sets libsoxr's block size, which shows in the last bit. That must not depend on what else a program has imported.
import dataprep.audio.read  # noqa: F401
from dataprep.audio.records import Floats
from dataprep.augment.base import AudioAugmentation, Range, checked_range
from dataprep.errors import UsageError

_USUAL_FACTORS = (0.9, 1.0, 1.1)


class Speed(AudioAugmentation):
    """Play a clip faster or slower, which changes its length and its pitch together.

    Args:
        *factors: Each clip gets one of these. At 1.1 it is a tenth faster. The default is 0.9, 1.0 and 1.1.
        p: The probability that a clip is given a factor at all.

    Example:
        >>> loader = dataprep.make_loader("prepared", batch_seconds=200, augment=[augment.Speed(0.9, 1.0, 1.1)])
    """

    def __init__(self, *factors: float, p: float = 1.0) -> None:
        super().__init__(p)
        self.factors: list[float] = np.ravel(factors or _USUAL_FACTORS).astype(float).tolist()
        if not self.factors or not all(0.1 <= factor <= 10 for factor in self.factors):
            raise UsageError(f"Speed cannot use {self.factors}. Give factors from 0.1 to 10, such as 0.9, 1.0, 1.1.")
        possible = self.factors if self.p == 1 else [*self.factors, 1.0]
        self.least_stretch = 1 / max(possible)
        self.most_stretch = 1 / min(possible)

    def _apply(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats:
        factor = random.choice(self.factors)
        if factor == 1:
            return samples
        return resample(samples, from_rate=factor, to_rate=1)


class Gain(AudioAugmentation):
    """Make a clip louder or quieter. Nothing is clipped, so samples can go beyond 1.

    Args:
        db: The gain in decibels, or a range to draw it from evenly.
        p: The probability that a clip is changed.

    Example:
        >>> quieter = augment.Gain(db=-6)(audio)
    """

    changes_all_tracks = True

    def __init__(self, db: Range = (-6, 6), *, p: float = 1.0) -> None:
        super().__init__(p)
        self.db = checked_range("db", db)

    def _apply(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats:
        samples *= np.float32(10 ** (random.uniform(*self.db) / 20))
        return samples


def resample(samples: Floats, *, from_rate: float, to_rate: float) -> Floats:
    """Resample (channels, time). The new length is rounded to the nearest sample, and is at least one."""
    resampled: Floats = soxr.resample(samples.T, from_rate, to_rate).T
    return resampled if resampled.size else samples[:, :1]
