"""A model's labels, and which texts it has no room for."""

import warnings
from itertools import pairwise
from typing import Any

from torch import Tensor

from dataprep.loading.collate import Batch
from dataprep.loading.dataset import AudioDataset, Item
from dataprep.loading.processors.whisper import MOST_LABELS, WhisperText
from dataprep.loading.reading.tokens import Tokenizer, own_unknown_id
from dataprep.wording import some

_MOST_ADDED = 6  # by Whisper's prompt, its end and a leading space


class WhisperLabels:
    too_long = f"with a text of more than {MOST_LABELS} tokens"

    def __init__(self, tokenizer: Any, pad_id: int) -> None:
        self._whisper = WhisperText(tokenizer)
        self._tokenizer = Tokenizer(tokenizer, pad_id, whisper=self._whisper)

    def __call__(self, batch: Batch, seeds: list[int]) -> Tensor:
        # The model puts the start token in front itself.
        return self._tokenizer.tokens(batch, seeds)["tokens"][:, 1:].contiguous()

    def fit(self, row: Item, outputs: int) -> bool:
        is_short = len(row["text"].encode()) + _MOST_ADDED <= MOST_LABELS  # a token is at least a byte
        return is_short or len(self._whisper(row["text"], row.get("language"))) - 1 <= MOST_LABELS

    def check(self, dataset: AudioDataset) -> None:
        self._whisper.check_languages(dataset, strict=True)


class CtcLabels:
    too_long = "with more labels than the model has frames"

    def __init__(self, tokenizer: Any, pad_id: int) -> None:
        self._unknown_id = own_unknown_id(tokenizer)
        self._tokenizer = Tokenizer(tokenizer, pad_id, in_capitals=_has_only_capitals(tokenizer))

    def __call__(self, batch: Batch, seeds: list[int]) -> Tensor:
        return self._tokenizer.tokens(batch, seeds)["tokens"]

    def fit(self, row: Item, outputs: int) -> bool:
        """A label takes a frame, and so does the blank between equal ones. With too few, the loss is infinite."""
        if 2 * len(row["text"]) < outputs:
            return True
        ids = self._tokenizer.encode(row["text"]).tolist()
        return max(len(ids), 1) + sum(one == other for one, other in pairwise(ids)) <= outputs

    def check(self, dataset: AudioDataset) -> None:
        examples: dict[str, Item] = {}
        for position in range(len(dataset)):
            row = dataset._row(position)
            examples |= dict.fromkeys(set(row["text"]).difference(examples), row)
        # A character may be known only as a part of longer tokens, so its text is tried too.
        unknown = sorted(one for one, row in examples.items() if self._lacks(one) and self._lacks(row["text"]))
        if unknown:
            warnings.warn(
                f"The tokenizer lacks {some(list(map(repr, unknown)), most=20)}, as in {examples[unknown[0]]['id']} "
                f"of {dataset._folder}, so the model would learn to write its unknown token. Prepare the text with "
                "text.mode, text.spell_numbers, text.replace or text.alphabet, or give a Vocabulary as the tokenizer.",
                stacklevel=4,
            )

    def _lacks(self, text: str) -> bool:
        return self._unknown_id in self._tokenizer.encode(text).tolist()


def _has_only_capitals(tokenizer: Any) -> bool:
    vocabulary = tokenizer.get_vocab() if hasattr(tokenizer, "get_vocab") else ()
    return "".join(token for token in vocabulary if len(token) == 1).isupper()
