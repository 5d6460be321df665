"""Each language's share of an epoch."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dataprep.errors import UsageError
from dataprep.loading.dataset import AudioDataset
from dataprep.loading.order.mixing import Ints
from dataprep.text.languages import parse_language
from dataprep.wording import count


class Balance(NamedTuple):
    groups: list[Ints]  # clips, numbered through the datasets
    weights: list[float]  # each group's share of an epoch's clips
    description: str  # stands for the weights in a state, since their last bit may differ between machines


def by_language(datasets: list[AudioDataset], temperature: float, *, crop: int | None) -> Balance:
    """A language's share of the audio that is read goes by its hours to the power of 1 / temperature."""
    lengths = np.concatenate([dataset._column("samples") for dataset in datasets])
    if crop:
        lengths = np.minimum(lengths, crop)
    groups = _clips_by_language(datasets)
    weights = [float(lengths[clips].sum() ** (1 / temperature) / lengths[clips].mean()) for clips in groups]
    return Balance(groups, weights, f"by language at temperature {temperature}")


def _clips_by_language(datasets: list[AudioDataset]) -> list[Ints]:
    """pt-BR and pt-PT are one language, in whichever dataset they are."""
    parts = defaultdict(list)
    first = 0
    for dataset in datasets:
        for name, positions in dataset._languages().items():
            if name is None:
                raise UsageError(
                    f"{dataset._folder} has {count(len(positions), 'clip')} without a language, such as "
                    f"{dataset._row(positions[0])['id']}, so the languages cannot be balanced. "
                    'Prepare it with text.language, or give query="language is not missing".'
                )
            parts[parse_language(name).code].append(first + positions)
        first += len(dataset)
    return [np.concatenate(part) for part in parts.values()]
