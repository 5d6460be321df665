"""Check make_loader's arguments, and turn NumPy's numbers into Python's, which any checkpoint can hold."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from dataprep.dataset.columns import Columns
from dataprep.errors import UsageError, suggestion
from dataprep.loading.dataset import AudioDataset
from dataprep.loading.features import STFT, LogMel
from dataprep.loading.order.steps import Batching
from dataprep.loading.reading.augmenting import Augmenter
from dataprep.loading.reading.batches import Features
from dataprep.wording import count


def whole_number(name: str, value: Any, least: float = -math.inf) -> int | None:
    if value is None:
        return None
    if not _is_finite(value) or value != int(value) or value < least:
        limit = "" if least == -math.inf else f" of at least {least}"
        raise UsageError(f"{name} cannot be {value!r}. Give a whole number{limit}.")
    return int(value)


def seconds(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if not _is_finite(value) or value <= 0:
        raise UsageError(f"{name} cannot be {value!r}. Give a number above 0.")
    return float(value)


def weights_for(datasets: list[AudioDataset], weights: Iterable[float] | None) -> list[float] | None:
    if weights is None:
        return None
    given = list(weights) if isinstance(weights, Iterable) else [weights]
    are_valid = all(_is_finite(weight) and weight >= 0 for weight in given)
    if len(given) != len(datasets) or not are_valid or not any(given):
        raise UsageError(
            f"weights cannot be {weights}. Give a number of 0 or more for each of the "
            f"{count(len(datasets), 'dataset')}, and make at least one above 0."
        )
    return [float(weight) for weight in given]


def temperature_for(balance: str | None, temperature: Any, *, has_weights: bool) -> float | None:
    """None if nothing is to be balanced."""
    if balance is None:
        if temperature is not None:
            raise UsageError('temperature says how evenly languages are drawn. Add balance="language".')
        return None
    if balance != "language":
        raise UsageError(f'balance cannot be {balance!r}. Give "language", or mix datasets with weights.')
    if has_weights:
        raise UsageError("balance and weights both decide the shares of an epoch. Leave one out.")
    if temperature is None or temperature == math.inf:
        return math.inf
    if not _is_finite(temperature) or temperature < 1:
        raise UsageError(
            f"temperature cannot be {temperature!r}. Give 1 to keep each language's share, or more to even them out. "
            "A language is drawn by its hours to the power of 1 / temperature, so an exponent of 0.5 is temperature=2."
        )
    return float(temperature)


def _is_finite(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except TypeError:
        return False


def check_options(options: dict[str, Any]) -> None:
    if "sampler" in options or "batch_sampler" in options or not options.get("in_order", True):
        raise UsageError(
            "make_loader decides the order itself. For your own order, give AudioDataset and collate to a DataLoader."
        )


def check_speed_is_kept(arrays: Columns, augmenter: Augmenter) -> None:
    timed = [name for name, column in arrays.items() if column.per_second]
    if timed and augmenter.stretches:
        raise UsageError(f"{timed[0]} is stored frame by frame, so it cannot follow a change of speed. Leave one out.")


def common_rate(datasets: list[AudioDataset]) -> int:
    """The clips' sample rate. All must have the same one, and the same number of channels."""
    _require_one_value(datasets, column="rate", plural="sample rates", remedy="one --sample-rate")
    _require_one_value(datasets, column="channels", plural="channel counts", remedy="audio.channels=mono")
    return int(datasets[0]._row(0)["sample_rate"])


def _require_one_value(datasets: list[AudioDataset], *, column: str, plural: str, remedy: str) -> None:
    examples: dict[int, str] = {}
    for dataset in datasets:
        values, first_positions = np.unique(dataset._column(column), return_index=True)
        for value, position in zip(values, first_positions, strict=True):
            examples.setdefault(int(value), f"{value} for {dataset._row(position)['id']} in {dataset._folder}")
    if len(examples) > 1:
        raise UsageError(
            f"mixed {plural} cannot share a batch: {'; '.join(examples.values())}. Prepare all with {remedy}."
        )


def report_overlong_clips(datasets: list[AudioDataset], batching: Batching, rate: int) -> None:
    if batching.budget is None:
        return
    when = " when slowed down" if math.prod(batching.stretches) > 1 else ""
    for dataset in datasets:
        widths = batching.padded(dataset._column("samples"))
        overlong = int(np.count_nonzero(widths > batching.budget))
        if overlong:
            longest = int(widths.argmax())
            warnings.warn(
                f"{dataset._folder} has {count(overlong, 'clip')} longer than batch_seconds{when}, up to "
                f"{dataset._row(longest)['id']} at {widths[longest] / rate:.1f} s. "
                "Each gets a batch to itself. To leave them out, set max_duration.",
                stacklevel=3,
            )


def feature_function(features: str | Features | None, rate: int) -> Features | None:
    if features == "log_mel":
        return LogMel(rate)
    if features == "stft":
        return STFT()
    if isinstance(features, str):
        raise UsageError(f"there are no features {features!r}. {suggestion(features, ['log_mel', 'stft'])}")
    if isinstance(features, LogMel) and features.sample_rate != rate:
        raise UsageError(
            f"the features are for {features.sample_rate} Hz, but the audio is at {rate}. Use LogMel({rate})."
        )
    return features
