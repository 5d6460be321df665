"""The mean and the deviation of a loader's features."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from dataprep.errors import UsageError
from dataprep.loading.collate import Batch
from dataprep.loading.order.schedule import Pick
from dataprep.loading.order.steps import Steps
from dataprep.loading.reading.augmenting import true_frames
from dataprep.loading.reading.batches import Batches
from dataprep.loading.reading.reader import Reader


def feature_stats(loader: Iterable[Batch], *, max_batches: int | None = None) -> tuple[Tensor, Tensor]:
    """Measure the mean and the standard deviation of each feature, over all true frames. Padding is left out.

    A loader from make_loader keeps its place and its epoch. Each rank reads all of epoch 0, so all get the same result.
    Changes to the audio count, since the model will hear them, but SpecAugment's masks do not.

    Args:
        loader: A loader with `features`, or any batches that have `features` and `feature_lengths`.
        max_batches: Read only this many batches, which is enough for a large dataset if the loader shuffles.

    Returns:
        Two float32 tensors with the shape of one frame, such as (80,) for log-mel features.

    Example:
        >>> mean, deviation = dataprep.feature_stats(loader)
        >>> normalized = (batch["features"] - mean[:, None]) / deviation[:, None]
    """
    is_ours = isinstance(getattr(loader, "dataset", None), Batches)
    batches = _first_epoch_without_masks(loader) if is_ours else loader
    frames = 0
    total = squares = torch.zeros((), dtype=torch.float64)
    for batch in islice(batches, max_batches):
        if "features" not in batch:
            raise UsageError('the batches have no features. Make the loader with features="log_mel", for example.')
        for features, length in zip(batch["features"], batch["feature_lengths"].tolist(), strict=True):
            values = true_frames(features, length).detach().cpu().double()
            frames += length
            total = total + values.sum(dim=-1)
            squares = squares + values.square().sum(dim=-1)
    if not frames:
        raise UsageError("there are no frames to measure. Give at least one batch.")
    mean = total / frames
    variance = (squares / frames - mean.square()).clamp(min=0)
    return mean.float(), variance.sqrt().float()


def _first_epoch_without_masks(loader: Any) -> Iterator[Batch]:
    batches: Batches = loader.dataset
    schedule = batches.schedule
    seed = schedule.shared_seed(schedule.ranks.world_size())
    steps = Steps(schedule.mix, replace(schedule.batching, drop_last=False), world_size=1)
    picks = ([Pick(clip, epoch=0, seed=seed) for clip in clips.tolist()] for (clips,) in steps.of_epoch(0, seed=seed))

    augmenter = copy.copy(batches.augmenter)
    augmenter.on_features = []
    return Reader(loader, replace(batches, augmenter=augmenter, tokenizers=[])).read(picks)
