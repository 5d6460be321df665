"""A CTC model's tokens, and how a written word is spelled in them."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dataprep.listen.languages import language_code, model_languages
from dataprep.listen.models import read_json
from dataprep.listen.records import Model

BLANK = 0  # no letter
SPACE = 1  # the model's mark between words; spacing is never judged, so it counts as a blank
ANYTHING = 2  # stands for what has many readings, such as a number
FIRST_LETTER = 3

_SPECIAL = re.compile(r"<.+>|\[.+\]")
_WORD_START = "▁"
_PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i"}
_PLAIN_LETTERS["ς"] = "σ"  # Greek capitals have one sigma


class Spelling(NamedTuple):
    tokens: tuple[int, ...]
    lacking: str  # the letters that the model does not have


class Alphabet:
    """Our tokens are the model's with case, punctuation and special tokens merged away."""

    def __init__(self, model: Model) -> None:
        vocabulary, self.languages = _read_vocabulary(model)
        self.pieces = ["", " ", ""]  # the text of each token
        self._ids: dict[str, int] = {}
        self._spaces = ("|", " ", _WORD_START, _word_delimiter(model))
        self._tokens_of_outputs = {output: self._add(piece) for piece, output in vocabulary.items()}
        self._tokenizer: Any = None
        if any(piece.startswith(_WORD_START) and len(piece) > 1 for piece in vocabulary):
            self._tokenizer = _read_tokenizer(model)
        self._letters = set("".join(self.pieces))
        self._is_upper = not any(piece.islower() for piece in vocabulary if not _SPECIAL.fullmatch(piece))
        self.lengths = np.array([_length(piece) for piece in self.pieces])
        self.spell = cache(self._spell)

    def tokens_of(self, outputs: int) -> np.ndarray[Any, Any]:
        """The token that each of the model's outputs stands for."""
        return np.array([self._tokens_of_outputs.get(output, BLANK) for output in range(outputs)])

    def _add(self, piece: str) -> int:
        if piece in self._spaces:
            return SPACE
        letters = "" if _SPECIAL.fullmatch(piece) else "".join(filter(_is_letter, _lower(piece)))
        if not letters:
            return BLANK
        text = " " + letters if piece.startswith(_WORD_START) else letters
        if text not in self._ids:
            self._ids[text] = len(self.pieces)
            self.pieces.append(text)
        return self._ids[text]

    def _spell(self, word: str) -> Spelling:
        """Spell a word's letters, and pass over its other characters."""
        known, lacking = "", ""
        for character in _lower(word):
            if not _is_letter(character):
                known += "'" if character in "'’" else " "
            elif (form := self._known_form(character)) is not None:
                known += form
            else:
                lacking += character
        if self._tokenizer is None:
            tokens = [self._ids.get(letter, BLANK) for letter in known]
        else:
            plain = " ".join(part.strip("'") for part in known.split())
            outputs = self._tokenizer.encode(plain.upper() if self._is_upper else plain, add_special_tokens=False).ids
            tokens = [self._tokens_of_outputs[output] for output in outputs]
        return Spelling(tuple(token for token in tokens if token >= FIRST_LETTER), lacking)

    def _known_form(self, letter: str) -> str | None:
        """The letter itself, or else its parts, or else its base without accents."""
        parts = unicodedata.normalize("NFKD", letter)
        base = "".join(part for part in parts if unicodedata.category(part) != "Mn")
        for form in (letter, parts, base, _PLAIN_LETTERS.get(letter, letter)):
            if self._letters.issuperset(form):
                return form
        return None


def _length(piece: str) -> int:
    """In letters. A wide character, as of Chinese, is a syllable and counts as three."""
    return sum(3 if unicodedata.east_asian_width(character) == "W" else 1 for character in piece.strip())


def _lower(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM" and character != "ʼ"


def _read_vocabulary(model: Model) -> tuple[dict[str, int], list[str]]:
    """The model's output for each piece of text, and the languages that it knows."""
    vocabulary = read_json(model.folder, "vocab.json") or _read_tokenizer(model).get_vocab()
    if isinstance(next(iter(vocabulary.values())), dict):  # MMS has one for each language, and weights for one
        language = read_json(model.folder, "tokenizer_config.json").get("target_lang") or "eng"
        return vocabulary[language], [language_code(language) or language]
    return dict(sorted(vocabulary.items(), key=lambda item: item[1])), model_languages(model)


def _word_delimiter(model: Model) -> str:
    stated: Any = read_json(model.folder, "tokenizer_config.json").get("word_delimiter_token")
    return str(stated["content"] if isinstance(stated, dict) else stated or "|")


def _read_tokenizer(model: Model) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(f"{model.folder}/tokenizer.json")
