"""The `processor` argument of make_loader."""

import math
import warnings
from collections import defaultdict
from typing import Any

import numpy as np

from dataprep.errors import UsageError
from dataprep.loading.collate import Batch
from dataprep.loading.dataset import AudioDataset, Item
from dataprep.loading.processors.features import InputFeatures
from dataprep.loading.processors.labels import CtcLabels, WhisperLabels
from dataprep.loading.reading.augmenting import Augmenter
from dataprep.loading.reading.tokens import is_whisper, unwrapped
from dataprep.loading.seeds import seed_global_generators
from dataprep.wording import count, some

_IGNORED_ID = -100  # by every loss of transformers


class Processor:
    """Makes what `model(**batch)` takes. A feature extractor alone makes no labels, unless a tokenizer is given."""

    def __init__(self, processor: Any, *, tokenizer: Any, pad_token_id: int | None, augmenter: Augmenter) -> None:
        self.features = InputFeatures(getattr(processor, "feature_extractor", processor), augmenter)
        self._augmenter = augmenter
        self._labels: WhisperLabels | CtcLabels | None = None
        tokenizer = _own_tokenizer(processor) if tokenizer is None else unwrapped(tokenizer)
        if tokenizer is not None:
            kind = WhisperLabels if is_whisper(tokenizer) else CtcLabels
            self._labels = kind(tokenizer, _IGNORED_ID if pad_token_id is None else pad_token_id)
        self.names = [self.features.name, "attention_mask", *(["labels"] if self._labels else [])]

    def __call__(self, batch: Batch, seeds: list[int]) -> Batch:
        seed_global_generators(seeds[0])  # an extractor may dither
        inputs = self.features(batch, self._augmenter, seeds)
        return inputs | ({"labels": self._labels(batch, seeds)} if self._labels else {})

    def clips_in(self, batch_seconds: float) -> int | None:
        """The batch size, where each clip is padded to the same window."""
        window = self.features.window_seconds
        if window and batch_seconds < window:
            raise UsageError(f"each clip is padded to {window} s, which is more than batch_seconds. Give batch_size.")
        return int(batch_seconds // window) if window else None

    def usable_part(self, dataset: AudioDataset, crop_seconds: float | None) -> AudioDataset:
        """Leave out the clips that the model would cut or could not learn from, with a warning."""
        if crop_seconds and self._labels:
            raise UsageError(
                "a crop would not match its labels, which are the whole clip's. Give max_duration instead of "
                "crop_seconds. For batches without labels, give processor=processor.feature_extractor."
            )
        faults = defaultdict(list)
        for position in range(len(dataset)):
            faults[self._fault(dataset._row(position), crop_seconds)].append(position)
        usable = faults.pop(None, [])
        listed = "; ".join(_described(dataset, positions, fault) for fault, positions in faults.items())
        if not usable:
            raise UsageError(
                f"the model can take no clip of {dataset._folder}, which has {listed}. Prepare it with texts, and "
                "cut long clips with --align. For batches without labels, give processor=processor.feature_extractor."
            )
        if faults:
            warnings.warn(
                f"The model cannot take these of {dataset._folder}, so they are left out: {listed}.", stacklevel=3
            )
        dataset = dataset._with_rows(dataset._rows[np.array(usable)])
        if self._labels:
            self._labels.check(dataset)
        return dataset

    def _fault(self, row: Item, crop_seconds: float | None) -> str | None:
        longest = row["num_samples"]
        for stretch in self._augmenter.stretches:
            longest = math.ceil(longest * stretch)
        window = self.features.window_seconds
        if window and min(longest / row["sample_rate"], crop_seconds or math.inf) > window:
            return f"of more than {window} s" + (" when slowed down" if longest > row["num_samples"] else "")
        if not self._labels:
            return None
        if row.get("text") is None:
            return "without text"
        shortest = row["num_samples"] / row["sample_rate"] * self._augmenter.least_stretch
        outputs = int(shortest * self.features.outputs_per_second) - 1  # the last frame needs a whole window
        return None if self._labels.fit(row, outputs) else self._labels.too_long


def _own_tokenizer(processor: Any) -> Any:
    tokenizer = getattr(processor, "tokenizer", None)
    if tokenizer is None or is_whisper(tokenizer) or _is_for_ctc(tokenizer):
        return tokenizer
    raise UsageError(
        f"this {type(processor).__name__} is neither Whisper's nor a CTC model's, and other models take their labels "
        "in other ways. Give a collate_fn instead. If the model is trained with CTC, give its tokenizer too."
    )


def _is_for_ctc(tokenizer: Any) -> bool:
    kinds = " ".join(kind.__name__ for kind in type(tokenizer).__mro__)
    return "CTC" in kinds or ("Parakeet" in kinds and "<blank>" not in tokenizer.get_vocab())  # a transducer's has it


def _described(dataset: AudioDataset, positions: list[int], fault: str | None) -> str:
    ids = [dataset._row(position)["id"] for position in positions[:3]]
    return f"{count(len(positions), 'clip')} {fault} ({some(ids, total=len(positions))})"
