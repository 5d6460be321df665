"""What the loader asks of an augmentation, and how it applies a list of them. `dataprep.augment` has the kinds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from random import Random

from torch import Tensor

from dataprep.audio.records import Floats
from dataprep.errors import UsageError
from dataprep.loading.seeds import seed_for


class ChangesAudio(ABC):
    # The least and the most by which it multiplies a clip's length.
    least_stretch = 1.0
    most_stretch = 1.0
    # Noise belongs in a model's input, the first track, and not in its targets.
    changes_all_tracks = False

    @abstractmethod
    def change(self, samples: Floats, sample_rate: int | None, random: Random) -> Floats:
        """Return a changed clip of the shape (channels, time). It may overwrite `samples`."""


class MasksFeatures(ABC):
    @abstractmethod
    def mask(self, features: Tensor, random: Random) -> None:
        """Change one clip's true frames in place."""


Augmentation = ChangesAudio | MasksFeatures


class Augmenter:
    """Applies the `augment` argument of make_loader."""

    def __init__(self, augment: Augmentation | Iterable[Augmentation] | None) -> None:
        steps = [] if augment is None else list(augment) if isinstance(augment, Iterable) else [augment]
        for step in steps:
            if not isinstance(step, Augmentation):
                raise UsageError(
                    f"augment takes objects from dataprep.augment, such as Gain(), and {step!r} is none. "
                    "Pass a function of your own as transform."
                )
        self.on_audio = [step for step in steps if isinstance(step, ChangesAudio)]
        self.on_features = [step for step in steps if isinstance(step, MasksFeatures)]
        self._resizing = [step for step in self.on_audio if (step.least_stretch, step.most_stretch) != (1, 1)]

    @property
    def stretches(self) -> tuple[float, ...]:
        return tuple(step.most_stretch for step in self._resizing)

    @property
    def least_stretch(self) -> float:
        return math.prod(step.least_stretch for step in self._resizing)

    def samples_needed_for(self, crop: int) -> int:
        """How much to read, so that a whole crop is left even at the highest speed."""
        for step in reversed(self._resizing):
            crop = math.ceil(crop / step.least_stretch)
        return crop

    def change_audio(
        self, samples: Floats, *, sample_rate: int, crop: int | None, seed: int, tracks: int = 1
    ) -> Floats:
        for step, random in zip(self.on_audio, _generators(self.on_audio, seed), strict=True):
            if tracks == 1 or step.changes_all_tracks or step in self._resizing:
                samples = step.change(samples, sample_rate, random)
            else:
                first = samples[: len(samples) // tracks]
                first[:] = step.change(first, sample_rate, random)
            # Crop as soon as the length is final, so that later steps measure the level of what is kept.
            if crop and samples.shape[1] > crop and step is self._resizing[-1]:
                start = random.randint(0, samples.shape[1] - crop)
                samples = samples[:, start : start + crop]
        return samples

    def mask_features(self, features: Tensor, frames: Tensor, seeds: list[int]) -> Tensor:
        masked = features.clone()  # a user's function may have returned the audio itself
        for clip, length, seed in zip(masked, frames.tolist(), seeds, strict=True):
            for step, random in zip(self.on_features, _generators(self.on_features, seed), strict=True):
                step.mask(true_frames(clip, length), random)
        return masked


def true_frames(features: Tensor, length: int) -> Tensor:
    """One clip's features without their padding."""
    if length > features.shape[-1]:
        raise UsageError(
            f"a clip has {length} frames, but its features have the shape {tuple(features.shape)}. "
            "Put the frames on the last axis."
        )
    return features[..., :length]


def _generators(steps: Sequence[Augmentation], seed: int) -> list[Random]:
    """Each step has random numbers of its own, so that adding a step does not change what the others draw."""
    kinds = [type(step).__name__ for step in steps]
    return [Random(seed_for(seed, kind, kinds[:place].count(kind))) for place, kind in enumerate(kinds)]
