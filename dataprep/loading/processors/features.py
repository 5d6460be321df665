"""A model's inputs, from its own feature extractor."""

from typing import Any, NamedTuple

import numpy as np
import soxr
from torch import Tensor

from dataprep.errors import UsageError
from dataprep.loading.collate import Batch
from dataprep.loading.reading.augmenting import Augmenter


class _Kind(NamedTuple):
    outputs_per_second: float  # of the model's encoder
    time_axis: int | None  # of a batch of features, or None where the model takes the samples


# Others are refused, because some of them cut a long clip without a word.
_KINDS = {
    "WhisperFeatureExtractor": _Kind(50, time_axis=2),
    "Wav2Vec2FeatureExtractor": _Kind(50, time_axis=None),
    "SeamlessM4TFeatureExtractor": _Kind(50, time_axis=1),
    "ParakeetFeatureExtractor": _Kind(12.5, time_axis=1),
}


class InputFeatures:
    def __init__(self, extractor: Any, augmenter: Augmenter) -> None:
        kinds = [_KINDS[kind.__name__] for kind in type(extractor).__mro__ if kind.__name__ in _KINDS]
        if not kinds:
            raise UsageError(
                f"processor cannot be a {type(extractor).__name__}. Give AutoProcessor.from_pretrained(NAME) for "
                "Whisper, or for a CTC model such as wav2vec2. For another model, give a collate_fn instead."
            )
        self.outputs_per_second, self._time_axis = kinds[0]
        if augmenter.on_features and self._time_axis is None:
            raise UsageError(
                "SpecAugment masks features, and this model takes samples. Leave it out, and set the model's own "
                "mask_time_prob and mask_feature_prob."
            )
        self._extractor = extractor
        self.name: str = extractor.model_input_names[0]
        self.window_seconds: int | None = getattr(extractor, "chunk_length", None)  # each clip is padded to this

    def __call__(self, batch: Batch, augmenter: Augmenter, seeds: list[int]) -> dict[str, Tensor]:
        rate = self._extractor.sampling_rate
        clips = []
        for name, padded, length in zip(batch["id"], batch["audio"], batch["lengths"].tolist(), strict=True):
            self._check_length(name, seconds=length / batch["sample_rate"])
            mono = padded.detach().numpy()[:, :length].mean(axis=0, dtype=np.float32)
            clips.append(mono if batch["sample_rate"] == rate else soxr.resample(mono, batch["sample_rate"], rate))

        # Without a mask, wav2vec2's extractor would normalize each clip together with its padding.
        inputs = self._extractor(
            clips,
            sampling_rate=rate,
            padding="max_length" if self.window_seconds else "longest",
            return_attention_mask=True,
            return_tensors="pt",
        )
        features, mask = inputs[self.name], inputs["attention_mask"]
        if augmenter.on_features:
            masked = augmenter.mask_features(features.movedim(self._time_axis, -1), mask.sum(dim=1), seeds)
            features = masked.movedim(-1, self._time_axis or -1)
        return {self.name: features} | ({"attention_mask": mask} if self._extractor.return_attention_mask else {})

    def _check_length(self, clip: str, *, seconds: float) -> None:
        if self.window_seconds and seconds > self.window_seconds:
            raise UsageError(
                f"the transform made {clip} {seconds:.2f} s long, and the model hears only {self.window_seconds} s. "
                "Set max_duration to leave room."
            )
