"""A text as Whisper's tokens, after the prompt that names its language."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from dataprep.errors import UsageError
from dataprep.listen.languages import language_code
from dataprep.loading.dataset import AudioDataset
from dataprep.text.languages import parse_language
from dataprep.wording import count

MOST_LABELS = 448  # the positions of the decoder, in every size of the model
_ENGLISH_ONLY_END = 50256  # such models keep GPT-2's tokens
_LANGUAGE = re.compile(r"<\|[a-z]{2,3}\|>")
_OWN_CODES = {"jv": "jw"}


class WhisperText:
    """The tokenizer holds one prompt for all texts, and by default it names no language. So the prompt is made here."""

    def __init__(self, tokenizer: Any) -> None:
        from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

        self._tokenizer = tokenizer
        self._is_english_only = tokenizer.eos_token_id == _ENGLISH_ONLY_END
        self._start = self._id_of("startoftranscript")
        self._task = self._id_of(tokenizer.task or "transcribe")
        self._timing = [] if tokenizer.predict_timestamps else [self._id_of("notimestamps")]

        # Only the vocabulary knows its languages: an old model lacks Cantonese, and a user may have added one.
        ids = {token[2:-2]: number for token, number in tokenizer.get_vocab().items() if _LANGUAGE.fullmatch(token)}
        names = TO_LANGUAGE_CODE | _OWN_CODES
        self._languages = ids | {name: ids[code] for name, code in names.items() if code in ids}
        self._default = self._language_id(tokenizer.language)
        if tokenizer.language and self._default is None:
            raise UsageError(f"this Whisper has no language {tokenizer.language!r}. Load the processor with another.")

    def __call__(self, text: str, language: str | None) -> list[int]:
        token = None if self._is_english_only else self._language_id(language) or self._default
        task = [] if token is None else [token, self._task]
        words = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        return [self._start, *task, *self._timing, *words, self._tokenizer.eos_token_id]

    def check_languages(self, dataset: AudioDataset, *, strict: bool) -> None:
        """Tell of clips whose prompt is not what the user may expect. If `strict`, one without a language fails."""
        for language, positions in dataset._languages().items():
            stated = f"in the language {language!r}" if language else "without a language"
            clips = f"{dataset._folder} has {count(len(positions), 'clip')} {stated}"
            token = self._language_id(language)
            if self._is_english_only:
                if language and token != self._id_of("en"):
                    warnings.warn(f'{clips}, but this Whisper knows only English. Give language="en".', stacklevel=4)
            elif token is None and self._default is None:
                problem = f"{clips}, for which Whisper has no token. {_remedy(language)}"
                if strict:
                    raise UsageError(problem)
                warnings.warn(problem, stacklevel=4)
            elif token and self._default not in (None, token) and not self._borrows(dataset):
                warnings.warn(
                    f"{clips}. They get that language's token, and not the processor's {self._tokenizer.language!r}.",
                    stacklevel=4,
                )

    def _borrows(self, dataset: AudioDataset) -> bool:
        """Whether the processor's language stands in for any clip's."""
        return any(self._language_id(language) is None for language in dataset._languages())

    def _language_id(self, language: str | None) -> int | None:
        return next((self._languages[code] for code in _codes(language) if code in self._languages), None)

    def _id_of(self, name: str) -> int:
        return int(self._tokenizer.convert_tokens_to_ids(f"<|{name}|>"))


def _codes(language: str | None) -> Iterator[str | None]:
    """The most exact comes first: Cantonese has a token of its own in some models, and is Chinese to the others."""
    if language:
        yield parse_language(language).code
        yield language_code(language)


def _remedy(language: str | None) -> str:
    if language:
        return 'To borrow the token of a similar one, load the processor with it, as in language="es".'
    return 'Prepare it with text.language, or load the processor with one, as in language="es".'
