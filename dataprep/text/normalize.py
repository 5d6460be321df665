"""The three text modes."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from dataprep.errors import UsageError, suggestion
from dataprep.text.languages import parse_language

_JOINERS = "\u200c\u200d"
_GAP = "\0"  # stands for removed punctuation until its neighbours are known
_UNSPACED = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han and kana
_VARIANT_FORMS = ("<wide>", "<narrow>", "<initial>", "<medial>", "<final>", "<isolated>")

# Unicode calls these punctuation or symbols, but a language writes them as a word, or as a part of one.
_WORDS = "၌၍၎၏៘۽۾⁊˥˦˧˨˩"  # words of Burmese, Khmer, Sindhi and Irish, and the letters for tones
_AFTER_LETTERS = "՚՛՜՞՟׳᾽᾿΄꞉꞊˗˞"  # Armenian's marks over a vowel, the geresh, Greek elision, and modifiers
_IN_WORDS = "'·״་༌᠊"  # with the gershayim, Tibetan's dot between syllables and Mongolian's stem
_IN_NUMBERS = ".,:/٫٬"
_MARKS = f'{_AFTER_LETTERS}{_IN_WORDS}{_IN_NUMBERS}"”{_GAP}'

_LETTER = f"[^ {_MARKS}{_UNSPACED}]"
_HEBREW = "[\u05b0-\u05f2]"
_GREEK = "[ά-ώἀ-ῼ]"
# Each says, looking back from just after a mark, that the mark belongs to its word.
_BELONGS = [
    f"(?<={_LETTER}[{_IN_WORDS}]){_LETTER}",
    f"(?<={_LETTER}[{_AFTER_LETTERS}])",
    rf"(?<=\d[{_IN_NUMBERS}])\d",
    f'(?<={_HEBREW}["”]){_HEBREW}',  # the gershayim and the geresh, as keyboards have them
    f"(?<={_HEBREW}')",
    f"(?<={_GREEK}')",  # απ' το
    f"(?<=(?<!{_LETTER})ό,)τι(?!{_LETTER})",
]
# Where an apostrophe is a letter, or stands for one, at a word's start or end too: 'n, po', tog'.
_AT_EDGES = [f"(?<={_LETTER}')", f"(?<='){_LETTER}"]
_BEFORE_ENDINGS = [f"(?<={_LETTER}:){_LETTER}"]  # EU:n
_BELONGS_IN_LANGUAGE = {
    **dict.fromkeys("af cy gn ha haw it mt nl sm so to ty uz".split(), _AT_EDGES),
    **dict.fromkeys(["fi", "sv"], _BEFORE_ENDINGS),
}
# Those marks are only quotes when they come in pairs. Hebrew may open one after a prefix: ה"שלום".
_QUOTED = f"(?<!{_LETTER})()'((?:[^']|(?<={_LETTER})'(?={_LETTER}))*)'(?!{_LETTER})"
_QUOTED_AFTER_PREFIX = f'(?<![^ {_GAP}])([ובכלמשה]{{1,3}})["”]({_HEBREW}{{2}}[^"”]*)["”](?!{_LETTER})'
_GAP_IN_UNSPACED = rf"(?<=[{_UNSPACED}]){_GAP}+(?=[{_UNSPACED}])"
_NOT_WORD = re.compile(r"[^\w\s]")
_compiled = cache(re.compile)  # ranges of Han are slow to compile, and many runs never need them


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
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Cs")
    return "" if is_invisible and character not in _JOINERS else character


def _plain_form(character: str) -> str:
    # Not NFKC throughout: that would split Thai ำ and turn 2² into 22.
    if unicodedata.decomposition(character).startswith(_VARIANT_FORMS) or "\ufb00" <= character <= "\ufb06":
        return unicodedata.normalize("NFKC", character)
    return "'" if character in "’‘´`" else character


def _word_part(character: str) -> str:
    if "\ufe00" <= character <= "\ufe0f" or character == "\u20e3":  # these only dress up emoji
        return ""
    is_punctuation_or_symbol = unicodedata.category(character)[0] in "PS"
    return _GAP if is_punctuation_or_symbol and character not in _MARKS + _WORDS else character


def _basic_ascii(code: int) -> int:
    character = _visible(chr(code)) or _GAP
    return ord(_word_part(_plain_form(character)).lower())


_VISIBLE = _Translation(_visible)
_WORD_PARTS = _Translation(_word_part)
# Twice, since a wide form may stand for a character that has a plainer form still.
_PLAIN_FORMS = _Translation(lambda character: "".join(map(_plain_form, _plain_form(character))))
_BASIC_ASCII = bytes(map(_basic_ascii, range(128))).ljust(256)  # for bytes.translate, which is far faster


def tidy(text: str) -> str:
    """Composed Unicode, without invisible characters, and with single spaces."""
    if not (text.isascii() and text.isprintable()):
        text = _composed(text.translate(_VISIBLE))
    return " ".join(text.split())


@cache
def _punctuation(language: str) -> re.Pattern[str]:
    """Leading with the mark, and looking back from there, lets the engine skip ahead."""
    return re.compile(f"[{_MARKS}](?!{'|'.join(_BELONGS + _BELONGS_IN_LANGUAGE.get(language, []))})")


def _without_quotes(text: str) -> str:
    for quoted in (_QUOTED, _QUOTED_AFTER_PREFIX):
        found = 1
        while found:
            text, found = _compiled(quoted).subn(f"\\1{_GAP}\\2{_GAP}", text)
    return text


def _basic(text: str, language: str) -> str:
    if text.isascii() and text.isprintable() and language not in _BELONGS_IN_LANGUAGE:
        text = text.encode().translate(_BASIC_ASCII).decode()
        return " ".join(_punctuation("").sub(" ", text).split())

    # Each step can bring a letter and an accent together, so they are composed again after it.
    text = _composed(tidy(text).translate(_PLAIN_FORMS).lower())
    text = _composed(text.translate(_WORD_PARTS))
    text = _punctuation(language).sub(_GAP, _without_quotes(text))
    text = _composed(_compiled(_GAP_IN_UNSPACED).sub("", text))
    words = text.replace(_GAP, " ").split()
    return " ".join(word for word in words if word.strip(_JOINERS))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _strip(text: str) -> str:
    return " ".join(_NOT_WORD.sub("", text).lower().split())


MODES = ("basic", "strip", "none")


def normalize_text(text: str, mode: str = "basic", *, language: str | None = None) -> str:
    """Normalize a transcript as a pipeline does, for example a model's output before scoring it.

    Args:
        text: The transcript.
        mode: `basic` lowercases and removes punctuation and symbols, but not from inside words and numbers.
            `strip` lowercases and deletes all but word characters and spaces, as many published error rates do.
            `none` only tidies Unicode and spaces.
        language: A code or name. Turkish and Azerbaijani need it, since they lowercase I to ı, and İ to i.
            So do the languages in which an apostrophe may start or end a word, such as Italian and Uzbek.

    Example:
        >>> normalize_text("We’ll pay 3.50, Ana!")
        "we'll pay 3.50 ana"
        >>> normalize_text("Işık", language="tr")
        'ışık'
    """
    if mode not in MODES:
        raise UsageError(f"there is no text mode {mode!r}. {suggestion(mode, MODES)}")
    if mode == "none":
        return tidy(text)
    code = parse_language(language).code if language else ""
    if code in ("az", "tr"):
        text = text.replace("I\u0307", "i").replace("İ", "i").replace("I", "ı")
    return _basic(text, code) if mode == "basic" else _strip(text)
