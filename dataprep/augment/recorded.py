"""Noise and reverberation, from recordings in a prepared dataset."""

import math
from random import Random

import numpy as np

from dataprep.audio.records import Floats
from dataprep.augment.base import AudioAugmentation, Range, checked_range, power
from dataprep.augment.simple import resample
from dataprep.errors import DataprepError
from dataprep.loading.dataset import Data, Item, open_datasets

_MOST_DRAWS = 100


class _Recordings:
    """Random recordings of a dataset, at a clip's rate and in channels that fit it."""

    def __init__(self, data: Data) -> None:
        (self._dataset,) = open_datasets([data])

    def draw(self, random: Random, *, channels: int, rate: int | None, length: int | None = None) -> Floats:
        """A whole recording, or `length` samples of one. Digital silence cannot be scaled, so it is drawn again."""
        for _ in range(_MOST_DRAWS):
            row = self._dataset._row(random.randrange(len(self._dataset)))
            samples = self._read(row, random, rate=rate or row["sample_rate"], length=length)
            if len(samples) not in (1, channels):
                samples = samples[[random.randrange(len(samples))]]
            if samples.any():
                return samples
        raise DataprepError(
            f"{_MOST_DRAWS} random parts of {self._dataset._folder} were all silent. "
            "Prepare it again without its silent recordings."
        )

    def _read(self, row: Item, random: Random, *, rate: int, length: int | None) -> Floats:
        own_rate = row["sample_rate"]
        if length is None:
            samples = self._dataset._read_floats(row, length=row["num_samples"])
        else:
            samples = self._read_window(row, random, length=math.ceil(length * own_rate / rate))
        if tracks := row.get("tracks"):
            samples = samples[: len(samples) // len(tracks)]
        if own_rate != rate:
            samples = resample(samples, from_rate=own_rate, to_rate=rate)
        return samples[:, :length]

    def _read_window(self, row: Item, random: Random, *, length: int) -> Floats:
        """Read from a random place. A recording that is too short is repeated."""
        available = row["num_samples"]
        if available >= length:
            return self._dataset._read_floats(row, start=random.randint(0, available - length), length=length)
        whole = self._dataset._read_floats(row, length=available)
        start = random.randrange(available)
        repeated = np.tile(whole, math.ceil((start + length) / available))
        return repeated[:, start : start + length]


class Noise(AudioAugmentation):
    """Add a random part of a random noise recording. A recording that is shorter than the clip is repeated.

    Args:
        data: The noises, as a prepared folder, a manifest or an AudioDataset.
        snr: The clip's mean power over the noise's, in decibels. Or a range to draw it from evenly.
        p: The probability that a clip is changed.

    Example:
        >>> noisy = augment.Noise("prepared-noise", snr=(5, 20))(audio, sample_rate=16000)
    """

    def __init__(self, data: Data, snr: Range = (5, 20), *, p: float = 1.0) -> None:
        super().__init__(p)
        self.snr = checked_range("snr", snr)
        self._recordings = _Recordings(data)

    def _apply(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats:
        channels, length = samples.shape
        noise = self._recordings.draw(random, channels=channels, rate=sample_rate, length=length)
        wanted_power = power(samples) / 10 ** (random.uniform(*self.snr) / 10)
        noise *= np.float32(math.sqrt(wanted_power / power(noise)))
        samples += noise
        return samples


class Reverb(AudioAugmentation):
    """Convolve a clip with a random impulse response. The clip keeps its length, its timing and its mean power.

    The response's highest peak counts as the direct sound, and is moved to time 0. So no word comes later than before.

    Args:
        data: The impulse responses, as a prepared folder, a manifest or an AudioDataset.
        p: The probability that a clip is changed.

    Example:
        >>> in_a_room = augment.Reverb("prepared-rooms")(audio, sample_rate=16000)
    """

    def __init__(self, data: Data, *, p: float = 1.0) -> None:
        super().__init__(p)
        self._recordings = _Recordings(data)

    def _apply(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats:
        channels, length = samples.shape
        response = self._recordings.draw(random, channels=channels, rate=sample_rate)
        delay = int(np.abs(response).max(axis=0).argmax())
        response = response[:, : delay + length]  # the rest would sound only after the clip's end

        size = _fast_fft_size(length + response.shape[1] - 1)
        convolved = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size), size)
        result: Floats = convolved[:, delay : delay + length].astype(np.float32)
        if new_power := power(result):
            result *= np.float32(math.sqrt(power(samples) / new_power))
        return result


def _fast_fft_size(least: int) -> int:
    """A size of at least `least` that has only small prime factors."""
    return min(odd << (math.ceil(least / odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15))
