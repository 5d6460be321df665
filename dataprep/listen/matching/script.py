"""Read a text as words to listen for, with the breaks between them."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.languages import language_code
from dataprep.listen.matching.readings import SIGN, TAG, Readings, bare_word, is_title, readings_of

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_OPENERS = "“‘„«‹(¿¡「『（"
_CLOSERS = "\"'’”“»«›)]}」』）*_ \u00a0\u202f"
_STOPS = tuple(".!?…‼⁇⁈⁉。｡．！？।॥؟۔።፧։။។៕།\u037e")
_CLAUSE_MARKS = tuple(",;:—–-，、；：،؛፣፤၊՝·\u0387")
# In scripts without spaces each character is a word. Elsewhere a word ends at a space, or after a dash.
_WORD = re.compile(
    rf"[{_OPENERS}]*[{_UNSPACED}](?:[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]|[^\w\s{_OPENERS}])*"
    rf"|(?:{TAG}|(?!--)[^\s—{_UNSPACED}])+(?:(?:—|-{{2,}})+[’”]*)?|\S"
)
_ASIDE = re.compile(r"\((?:[^()\s]+\s+){0,3}[^()\s]+\)")  # a remark that is read, or a note such as (laughs)
_GREEK_QUESTION = re.compile(r"[\u0370-\u03ff\u1f00-\u1fff];$")
_THAI_SPACE = re.compile(r"[\u0e00-\u0e45\u0e47-\u0eff] +[\u0e00-\u0eff]")  # Thai and Lao have no other stop
_ORNAMENT = re.compile(r"^[^\w\n]+$", re.MULTILINE)  # a line such as * * *


class Break(IntEnum):
    """What follows a word."""

    NONE = 0
    WRAP = 1  # the end of a full line
    CLAUSE = 2  # a comma or the like, or the end of a line that is not full
    SENTENCE = 3


class Word(NamedTuple):
    start: int  # in characters of the text, with the punctuation around it
    stop: int
    readings: Readings
    after: Break

    @property
    def letters(self) -> int:
        """About how many letters must be heard."""
        return 0 if self.readings.is_optional else self.readings.letters


class _Typesetting(NamedTuple):
    widest_line: int
    lines_are_sentences: bool  # as in a script without punctuation


def read_words(text: str, alphabet: Alphabet, language: str | None) -> list[Word]:
    """The words of a text. Punctuation that stands alone joins a neighbour."""
    code = language_code(language) or (alphabet.languages[0] if len(alphabet.languages) == 1 else None)
    is_shouted = sum(map(str.isupper, text)) > sum(map(str.islower, text))
    read = cache(partial(readings_of, alphabet=alphabet, language=code, is_shouted=is_shouted))
    words = []
    aside_end = 0
    for span, after in split_words(text):
        if aside := _ASIDE.match(text, span.start):
            aside_end = aside.end()
        words.append(Word(span.start, span.stop, read(text[span], is_aside=span.start < aside_end), after))
    return words


def split_words(text: str) -> Iterator[tuple[slice, Break]]:
    """Where each word is in a text, and what follows it."""
    lines = [line for line in text.splitlines() if line.strip()]
    layout = _Typesetting(
        max(map(len, lines), default=0), lines_are_sentences=4 * sum(map(text.count, _STOPS)) < len(lines)
    )
    spans = list(_spans(text))
    for span, following in zip(spans, [*spans[1:], None], strict=False):
        yield span, _break_between(text, span, following, layout) if following else Break.SENTENCE


def ends_sentence(text: str) -> bool:
    """Whether a sentence could start after this text.

    >>> ends_sentence("“Is it?”"), ends_sentence("Ask Dr."), ends_sentence("完了。")
    (True, False, True)
    """
    ending = text.rstrip(_CLOSERS).rpartition(" ")[2]
    return _has_stop(ending) and not (ending.endswith(".") and _is_shortened(ending, ""))


def spaced(text: str) -> str:
    """The text as it follows another: after a space, unless its script has none."""
    return text if re.match(rf"\s|\W*[{_UNSPACED}]", text) else f" {text}"


def wording(text: str, words: list[Word]) -> str:
    """The text from the first of these words to the last, on one line."""
    return " ".join(text[words[0].start : words[-1].stop].split())


def _spans(text: str) -> Iterator[slice]:
    text = _ORNAMENT.sub(lambda line: line[0] if len(line[0].strip()) == 1 else " " * len(line[0]), text)
    held = None  # the last word, to which punctuation may yet be added
    opened = None  # where the punctuation before the next word starts
    for match in _WORD.finditer(text):
        if bare_word(match[0]) or re.search(SIGN, match[0]):
            if held:
                yield held
            held, opened = slice(match.start() if opened is None else opened, match.end()), None
        elif opened is None:
            if held and match[0][0] not in _OPENERS and "\n" not in text[held.stop : match.start()]:
                held = slice(held.start, match.end())
            else:
                opened = match.start()
    if held:
        yield held


def _break_between(text: str, word: slice, following: slice, layout: _Typesetting) -> Break:
    written, next_written = text[word], text[following]
    line_ends = text.count("\n", word.stop, following.start)
    if line_ends > 1 or (line_ends and layout.lines_are_sentences):
        return Break.SENTENCE
    ending = written.rstrip(_CLOSERS)
    if ending.endswith(".") and _is_shortened(ending, next_written):
        return Break.NONE
    if _THAI_SPACE.match(text, word.stop - 1):
        return Break.SENTENCE
    if _has_stop(ending):
        may_go_on = ending != written or ending.endswith(("..", "…", "!", "etc."))  # as in: "Why?" he asked.
        return Break.CLAUSE if may_go_on and bare_word(next_written)[:1].islower() else Break.SENTENCE
    if ending.endswith(_CLAUSE_MARKS) or written.endswith(")") or next_written.startswith("("):
        return Break.CLAUSE
    if line_ends:
        width = word.stop - text.rfind("\n", 0, word.stop) - 1
        is_full = layout.widest_line >= 60 and width + 1 + len(next_written) > 0.9 * min(layout.widest_line, 80)
        return Break.WRAP if is_full else Break.CLAUSE
    return Break.NONE


def _has_stop(ending: str) -> bool:
    return ending.endswith(_STOPS) or bool(_GREEK_QUESTION.search(ending))


def _is_shortened(ending: str, next_written: str) -> bool:
    """As in Mr. Smith, J. Smith, U.S. Army and No. 5."""
    letters = ending.lstrip(_OPENERS + "\"'")
    if letters.lower() == "no.":
        return next_written[:1].isdigit()
    is_initials = letters != "I." and re.fullmatch(r"(?:[^\W\d_]\.){2,}|[A-ZА-Я]\.", letters)
    return bool(is_initials) or is_title(bare_word(letters))
