"""Turn a batch's texts into padded token ids, with any of the tokenizers that people use."""

import sys
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from dataprep.conditions.rows import field_of
from dataprep.errors import UsageError
from dataprep.loading.collate import Batch
from dataprep.loading.dataset import AudioDataset
from dataprep.loading.processors.whisper import WhisperText
from dataprep.loading.seeds import seed_for, seed_global_generators
from dataprep.loading.vocabulary import Vocabulary, texts_in

_TEXTS_TO_TRY = 50
_NO_IDS = torch.empty(0, dtype=torch.long)


class Tokenizer:
    """Wraps a Vocabulary, a function, or a tokenizer of sentencepiece, transformers or tokenizers."""

    def __init__(
        self,
        tokenizer: Any,
        pad_token_id: int | None,
        *,
        field: str = "text",
        whisper: WhisperText | None = None,
        in_capitals: bool = False,
    ) -> None:
        tokenizer = unwrapped(tokenizer)
        if isinstance(tokenizer, str | bytes) or not (callable(tokenizer) or hasattr(tokenizer, "encode")):
            raise UsageError(
                f"{tokenizer!r} is not a tokenizer. Pass a dataprep.Vocabulary, a loaded SentencePiece or "
                "Hugging Face tokenizer, or a function from text to ids."
            )
        _report_unseeded_dropout(tokenizer)
        if whisper is None and field == "text" and is_whisper(tokenizer) and tokenizer.language is None:
            whisper = WhisperText(tokenizer)
        self._tokenizer = tokenizer
        self._field = field
        self._whisper = whisper
        self._in_capitals = in_capitals
        self._pad_id = _own_pad_id(tokenizer) if pad_token_id is None else pad_token_id
        self.is_users_code = type(tokenizer) is not Vocabulary

    def tokens(self, batch: Batch, seeds: list[int]) -> dict[str, torch.Tensor]:
        field = self._field
        tokens = []
        for clip, value, language, seed in zip(batch["id"], batch[field], batch["language"], seeds, strict=True):
            if value is None:
                raise UsageError(
                    f'{clip} has no {field} to tokenize. Leave such clips out with query="{field} is not missing".'
                )
            if self.is_users_code:
                _seed(seed_for(seed, token_names(field)[0]))
            tokens.append([self.encode(text, language) for text in texts_in(value, field)])
        most = max(1, *map(len, tokens))
        texts = [ids for own in tokens for ids in own + [_NO_IDS] * (most - len(own))]
        padded = pad_sequence(texts, batch_first=True, padding_value=self._pad_id)
        lengths = torch.tensor([len(ids) for ids in texts])
        if any(isinstance(value, list) for value in batch[field]):
            padded, lengths = padded.view(len(tokens), most, padded.shape[1]), lengths.view(len(tokens), most)
        return dict(zip(token_names(field), (padded, lengths), strict=True))

    def check(self, dataset: AudioDataset) -> None:
        if self._whisper:
            self._whisper.check_languages(dataset, strict=False)
        else:
            self._report_unknown_tokens(dataset)

    def _report_unknown_tokens(self, dataset: AudioDataset) -> None:
        """Warn if the first texts are mostly unknown to the tokenizer, as lowercase is to one made for capitals."""
        unknown_id = own_unknown_id(self._tokenizer)
        if unknown_id is None:
            return
        rows = [dataset._row(position) for position in range(min(len(dataset), _TEXTS_TO_TRY))]
        texts = [text for row in rows for text in texts_in(field_of(row, self._field), self._field) if text]
        ids = [token for text in texts for token in self.encode(text).tolist()]
        if ids.count(unknown_id) > len(ids) / 2:
            warnings.warn(
                f"Most of the {self._field} in {dataset._folder}, such as {texts[0]!r}, becomes the "
                "tokenizer's unknown token. If it expects another case, pass a function such as "
                "`lambda text: tokenizer(text.upper())`.",
                stacklevel=4,
            )

    def encode(self, text: str, language: str | None = None) -> torch.Tensor:
        if self._whisper:
            return torch.tensor(self._whisper(text, language))
        encode = self._tokenizer if callable(self._tokenizer) else self._tokenizer.encode
        encoded = encode(text.upper() if self._in_capitals else text)
        # transformers returns a mapping, and tokenizers returns an object with `ids`.
        ids = encoded["input_ids"] if isinstance(encoded, Mapping) else getattr(encoded, "ids", encoded)
        try:
            return torch.as_tensor(ids, dtype=torch.long)
        except (TypeError, ValueError) as error:
            raise UsageError(f"the tokenizer turned {text!r} into {ids!r}. It must return a list of ids.") from error


def by_field(tokenizer: Any) -> dict[str, Any]:
    """make_loader takes one for `text`, or a dict with one for each text."""
    return tokenizer if isinstance(tokenizer, dict) else {} if tokenizer is None else {"text": tokenizer}


def token_names(field: str) -> tuple[str, str]:
    """What a batch calls a text's ids and their lengths."""
    prefix = "" if field == "text" else f"{field}_"
    return f"{prefix}tokens", f"{prefix}token_lengths"


def unwrapped(tokenizer: Any) -> Any:
    """A processor of transformers holds its tokenizer."""
    return getattr(tokenizer, "tokenizer", tokenizer) if _is_from("transformers", tokenizer) else tokenizer


def is_whisper(tokenizer: Any) -> bool:
    return any(kind.__name__.startswith("WhisperTokenizer") for kind in type(tokenizer).__mro__)


def _is_from(package: str, tokenizer: object) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(tokenizer).__mro__)


def _own_pad_id(tokenizer: Any) -> int:
    """The id that the tokenizer sets aside for padding, or 0 if it has none."""
    if isinstance(tokenizer, Vocabulary):
        return tokenizer.pad_id
    if _is_from("sentencepiece", tokenizer):
        return max(int(tokenizer.pad_id()), 0)
    if _is_from("transformers", tokenizer):
        return tokenizer.pad_token_id or 0
    if _is_from("tokenizers", tokenizer) and tokenizer.padding:
        return int(tokenizer.padding["pad_id"])
    return 0


def own_unknown_id(tokenizer: Any) -> int | None:
    if isinstance(tokenizer, Vocabulary):
        return tokenizer.unknown_id
    if _is_from("sentencepiece", tokenizer):
        return int(tokenizer.unk_id())
    if _is_from("transformers", tokenizer):
        unknown_id: int | None = tokenizer.unk_token_id
        return unknown_id
    return None


def _seed(seed: int) -> None:
    seed_global_generators(seed)
    if sentencepiece := sys.modules.get("sentencepiece"):  # it samples with a generator of its own
        sentencepiece.set_random_generator_seed(seed % 2**31)


def _report_unseeded_dropout(tokenizer: Any) -> None:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if _is_from("tokenizers", backend) and getattr(backend.model, "dropout", None):
        warnings.warn(
            "The tokenizers library offers no seed for BPE dropout, so the tokens will differ from run to run. "
            "For a run that repeats exactly, set its dropout to None.",
            stacklevel=4,
        )
