"""SpecAugment's masks."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor

from dataprep.augment.base import checked_probability, generator_for
from dataprep.errors import UsageError
from dataprep.loading.reading.augmenting import MasksFeatures, true_frames


class SpecAugment(MasksFeatures):
    """Hide random bands of frequency and spans of time in each clip's features. Time is not warped.

    Masks lie within a clip's true frames, and are filled with the mean of those frames. Padding is never touched.

    Args:
        frequency_masks: The number of bands.
        frequency_width: The most bins in a band. Each mask's width is drawn evenly, from 0 up.
        time_masks: The number of spans.
        time_width: The most frames in a span.
        time_share: A span also covers at most this share of the clip, so that a short clip is not hidden whole.
        p: The probability that a clip is changed.

    Example:
        >>> loader = dataprep.make_loader("prepared", features="log_mel", augment=[augment.SpecAugment()])
    """

    def __init__(
        self,
        *,
        frequency_masks: int = 2,
        frequency_width: int = 27,
        time_masks: int = 2,
        time_width: int = 40,
        time_share: float = 0.2,
        p: float = 1.0,
    ) -> None:
        self.frequency_masks = _checked_count("frequency_masks", frequency_masks)
        self.frequency_width = _checked_count("frequency_width", frequency_width)
        self.time_masks = _checked_count("time_masks", time_masks)
        self.time_width = _checked_count("time_width", time_width)
        if not 0 <= time_share <= 1:
            raise UsageError(f"time_share cannot be {time_share}. Give a share from 0 to 1.")
        self.time_share = float(time_share)
        self.p = checked_probability(p)

    def __call__(
        self, features: Tensor, lengths: Tensor | Sequence[int] | None = None, *, seed: int | None = None
    ) -> Tensor:
        """Return a masked copy of the features, on their device.

        Args:
            features: A batch, as (batch, ..., frequency, frames). Or one clip, as (frequency, frames).
            lengths: Each clip's number of true frames. By default, all frames are true.
            seed: The same seed gives the same masks. By default it is drawn from torch's generator.

        Example:
            >>> masked = augment.SpecAugment()(batch["features"], batch["feature_lengths"])
        """
        masked = torch.as_tensor(features).clone()
        clips = masked[None] if masked.ndim <= 2 else masked
        frames = [masked.shape[-1]] * len(clips) if lengths is None else torch.as_tensor(lengths).reshape(-1).tolist()
        if len(frames) != len(clips):
            raise UsageError(f"there are {len(frames)} lengths for {len(clips)} clips. Give one for each.")
        random = generator_for(seed)
        for number, length in enumerate(frames):
            self.mask(true_frames(clips[number], length), random)
        return masked

    def mask(self, features: Tensor, random: Random) -> None:
        if features.ndim < 2:
            raise UsageError(f"a clip's features have the shape {tuple(features.shape)}. Give (frequency, frames).")
        if random.random() >= self.p:
            return
        bins, frames = features.shape[-2:]
        # In double precision, the order of adding does not show in the result. It varies with the number of threads.
        precise = torch.float64 if features.is_cpu else torch.float32
        fill = features.detach().mean(dtype=precise)
        for _ in range(self.frequency_masks):
            features[..., _random_span(random, size=bins, most=self.frequency_width), :] = fill
        widest = min(self.time_width, int(frames * self.time_share))
        for _ in range(self.time_masks):
            features[..., _random_span(random, size=frames, most=widest)] = fill


def _random_span(random: Random, *, size: int, most: int) -> slice:
    width = random.randint(0, min(most, size))
    start = random.randint(0, size - width)
    return slice(start, start + width)


def _checked_count(name: str, value: int) -> int:
    if value < 0 or value != int(value):
        raise UsageError(f"{name} cannot be {value}. Give a whole number of at least 0.")
    return int(value)
