"""Pad items into a batch."""

from collections.abc import Sequence
from typing import Any

import torch

from dataprep.errors import UsageError

Batch = dict[str, Any]


def round_up(length: Any, multiple: int) -> Any:
    return -(-length // multiple) * multiple


def collate(items: Sequence[dict[str, Any]], pad_multiple: int = 1) -> Batch:
    """A `collate_fn` for AudioDataset: `audio` is (batch, channels, time), padded with zeros beyond `lengths`."""
    first = items[0]
    for item in items:
        if (item.get("sample_rate"), item["audio"].shape[:-1]) != (first.get("sample_rate"), first["audio"].shape[:-1]):
            raise UsageError(
                f"{first['id']} and {item['id']} differ in sample rate or channels, so they cannot share a batch. "
                "Prepare them with one --sample-rate and audio.channels=mono."
            )
    lengths = [item["audio"].shape[-1] for item in items]
    audio = first["audio"].new_zeros(len(items), *first["audio"].shape[:-1], round_up(max(lengths), pad_multiple))
    for padded, item, length in zip(audio, items, lengths, strict=True):
        padded[..., :length] = item["audio"]
    return assemble(items, audio, lengths)


def assemble(rows: Sequence[dict[str, Any]], audio: torch.Tensor, lengths: list[int]) -> Batch:
    listed = {name: [row.get(name) for row in rows] for name in ("id", "text", "raw_text", "speaker", "language")}
    return {"audio": audio, "lengths": torch.tensor(lengths), "sample_rate": rows[0].get("sample_rate"), **listed}
