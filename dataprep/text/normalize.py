"""The three text modes."""

import re
import unicodedata
from collections.abc import Callable

from dataprep.errors import UsageError, suggestion

_JOINERS = "\u200c\u200d"
_IN_WORDS, _IN_NUMBERS = "'·׳״", ".,:/٫٬"
_GAP = "\0"  # stands for removed punctuation until its neighbours are known
_LOOSE = f"{_IN_WORDS}{_IN_NUMBERS}{_GAP}"
_UNSPACED = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han and kana
_VARIANT_FORMS = ("<wide>", "<narrow>", "<initial>", "<medial>", "<final>", "<isolated>")

# One mark, unless it stands inside a word or inside a number. Leading with the mark lets the engine skip ahead.
_PUNCTUATION = re.compile(
    rf"[{_LOOSE}](?!(?<=[^ {_LOOSE}{_UNSPACED}][{_IN_WORDS}])[^ {_LOOSE}{_UNSPACED}]|(?<=\d[{_IN_NUMBERS}])\d)"
)
_GAP_IN_UNSPACED = re.compile(rf"(?<=[{_UNSPACED}]){_GAP}+(?=[{_UNSPACED}])")
_NOT_WORD = re.compile(r"[^\w\s]")


class _Translation(dict[int, str]):
    """A table for str.translate that works out each character once."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self.rule(chr(code))
        return self[code]


def _visible(character: str) -> str:
    if character.isspace():
        return " "
    return "" if unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in _JOINERS else character


def _plain_form(character: str) -> str:
    # Not NFKC throughout: that would split Thai ำ and turn 2² into 22.
    if unicodedata.decomposition(character).startswith(_VARIANT_FORMS) or "\ufb00" <= character <= "\ufb06":
        return unicodedata.normalize("NFKC", character)
    return "'" if character in "’‘´`" else character


def _word_part(character: str) -> str:
    if "\ufe00" <= character <= "\ufe0f" or character == "\u20e3":  # these only dress up emoji
        return ""
    return _GAP if unicodedata.category(character)[0] in "PS" and character not in _LOOSE else character


_VISIBLE, _WORD_PARTS = _Translation(_visible), _Translation(_word_part)
_PLAIN_FORMS = _Translation(lambda character: "".join(map(_plain_form, _plain_form(character))))
_ASCII_PARTS = bytes(ord(_word_part(_plain_form(_visible(chr(code)) or "\0")).lower()) for code in range(128)) * 2


def tidy(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_VISIBLE))
    return " ".join(text.split())


def _basic(text: str) -> str:
    if text.isascii() and text.isprintable():
        return " ".join(_PUNCTUATION.sub(" ", text.encode().translate(_ASCII_PARTS).decode()).split())
    text = unicodedata.normalize("NFC", tidy(text).translate(_PLAIN_FORMS).lower()).translate(_WORD_PARTS)
    text = _GAP_IN_UNSPACED.sub("", _PUNCTUATION.sub(_GAP, unicodedata.normalize("NFC", text)))
    words = unicodedata.normalize("NFC", text).replace(_GAP, " ").split()
    return " ".join(word for word in words if word.strip(_JOINERS))


def _strip(text: str) -> str:
    return " ".join(_NOT_WORD.sub("", text).lower().split())


MODES: dict[str, Callable[[str], str]] = {"basic": _basic, "strip": _strip, "none": tidy}


def normalize_text(text: str, mode: str = "basic") -> str:
    """Normalize a transcript.

    `basic` lowercases and removes punctuation and symbols, but not from inside words and numbers. `strip` deletes
    all but word characters and spaces, as many published error rates do. `none` only tidies Unicode and spaces.

    >>> normalize_text("We’ll pay 3.50, Ana!")
    "we'll pay 3.50 ana"
    """
    if mode not in MODES:
        raise UsageError(f"there is no text mode {mode!r}. {suggestion(mode, MODES)}")
    return MODES[mode](text)
