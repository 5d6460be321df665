"""Pad items into a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from dataprep.conditions.rows import field_of
from dataprep.errors import UsageError
from dataprep.loading.padding import padded_arrays
from dataprep.loading.reading.tracks import common_tracks

Batch = dict[str, Any]

LISTED_FIELDS = ("id", "text", "raw_text", "speaker", "language")


def collate(items: Sequence[dict[str, Any]], pad_multiple: int = 1, *, fields: str | Sequence[str] = ()) -> Batch:
    """Pad items of an AudioDataset into a batch. Use it as the `collate_fn` of your own DataLoader.

    Args:
        items: Clips with the same sample rate and number of channels.
        pad_multiple: The padded length is a multiple of this many samples.
        fields: More to add, as in `make_loader`. An array is padded into a tensor, and adds `NAME_lengths`.

    Returns:
        A dict. `audio` is (batch, channels, time), with zeros after each clip's `lengths`. It also has `sample_rate`,
        and the lists `id`, `text`, `raw_text`, `speaker` and `language`. Clips with tracks add `tracks`.

    Example:
        >>> dataset = dataprep.AudioDataset("prepared")
        >>> loader = torch.utils.data.DataLoader(dataset, batch_size=8, collate_fn=dataprep.collate)
        >>> [len(batch["audio"]) for batch in loader]
        [8, 4]
    """
    _check_items(items)
    lengths = [item["audio"].shape[-1] for item in items]
    width = round_up(max(lengths), pad_multiple)
    batch = assemble(items, _padded([item["audio"] for item in items], width), lengths)
    if isinstance(items[0].get("tracks"), dict):
        names = common_tracks(items)
        batch["tracks"] = {name: _padded([item["tracks"][name] for item in items], width) for name in names}
    for name in [fields] if isinstance(fields, str) else fields:
        batch = _collated_field(items, name) | batch
    return batch


def _padded(clips: list[torch.Tensor], width: int) -> torch.Tensor:
    audio = clips[0].new_zeros(len(clips), *clips[0].shape[:-1], width)
    for padded, clip in zip(audio, clips, strict=True):
        padded[..., : clip.shape[-1]] = clip
    return audio


def _collated_field(items: Sequence[dict[str, Any]], name: str) -> Batch:
    values = [field_of(item, name) for item in items]
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    if not tensors:
        return {name: values}
    empty = np.atleast_1d(tensors[0].numpy())[:0]
    arrays = [empty if value is None else value.numpy() for value in values]
    return padded_arrays(name, arrays, [item["id"] for item in items])


def _check_items(items: Sequence[dict[str, Any]]) -> None:
    first = items[0]
    if "audio" not in first:
        raise UsageError(
            "the items have no `audio`. If transformers' Trainer took it out, set remove_unused_columns=False."
        )
    for item in items:
        same_rate = item.get("sample_rate") == first.get("sample_rate")
        same_channels = item["audio"].shape[:-1] == first["audio"].shape[:-1]
        if not (same_rate and same_channels):
            raise UsageError(
                f"{first['id']} and {item['id']} differ in sample rate or channels, so they cannot share a batch. "
                "Prepare them with one --sample-rate and audio.channels=mono."
            )


def assemble(rows: Sequence[dict[str, Any]], audio: torch.Tensor | None, lengths: list[int]) -> Batch:
    batch: Batch = {} if audio is None else {"audio": audio}
    batch |= {"lengths": torch.tensor(lengths), "sample_rate": rows[0].get("sample_rate")}
    for name in LISTED_FIELDS:
        batch[name] = [row.get(name) for row in rows]
    return batch


def round_up(length: Any, multiple: int) -> Any:
    """Round a length, or an array of lengths, up to a multiple."""
    return (length + multiple - 1) // multiple * multiple
