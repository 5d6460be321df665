"""Lay a text beside what Whisper wrote, and measure where they differ in more than the way they are written.

Words are compared in Latin letters without accents. So two scripts of one language agree, as do simplified and
traditional Chinese, and a character counts for about as many letters as it has sounds.
"""

import re
import unicodedata
from itertools import accumulate, pairwise
from typing import NamedTuple

from anyascii import anyascii
from rapidfuzz.distance import Levenshtein

from dataprep.listen.differences import TAG, UNSPACED
from dataprep.listen.disfluency import is_filler, is_restart
from dataprep.text.numbers import spell_numbers

_WORD = re.compile(rf"[\W_]*?(?:[{UNSPACED}]|[^\W_][^\s{UNSPACED}]*|[#%&*+=@°§$€£¥₹])(?:[^\w\s¿¡]|\s+[?!:;»])*")
_ASIDE = re.compile(r"\((?:[^()\s]+\s+){0,3}[^()\s]+\)")  # a remark that is read, or a note such as (laughs)
_SIGN = re.compile(r"[#%&*+=@°§$€£¥₹]")
_INNER_DOT = re.compile(r"(?<=\w)[./](?=\w{2})")  # as in an address
_SHORTENED = re.compile(r"\W*[^\W\d]{1,4}\.")
_ENDING = re.compile(r"[\s.,;:!?…。，、；：！？।؟،»”\"]*$")

# The most letters by which the reading of each may differ from what is written.
_FOR_A_DIGIT, _FOR_A_SPELLED_DIGIT = 9, 4
_FOR_A_SIGN, _FOR_A_DOT = 10, 5
_FOR_AN_ABBREVIATION, _FOR_A_CAPITAL = 7, 2


class Passage(NamedTuple):
    """A few words, with the space before them. Where they agree, both sides are as Whisper wrote them."""

    written: str
    heard: str
    distance: int  # in letters


class _Word(NamedTuple):
    shown: str  # with the space before it, and its punctuation
    plain: str  # its letters and digits
    letters: str  # the same with numbers spelled, where the language has rules for that
    spare: int
    is_optional: bool


def compare(text: str, heard: str, language: str) -> list[Passage]:
    """The passages of both. Those of the text get Whisper's case and punctuation, so that these cost nothing."""
    if sum(map(str.isupper, text)) > sum(map(str.islower, text)):
        text = text.lower()
    written, said = _words(text, language), _words(heard, language)
    passages = []
    for ours, theirs in _blocks(written, said):
        before, after = _letters(said[: theirs.start][-5:]), _letters(said[theirs.stop :][:5])
        distance = _distance(written[ours], said[theirs], before, after)
        as_heard = _shown(said[theirs])
        passages.append(Passage(_shown(written[ours]) if distance else as_heard, as_heard, distance))
    return _in_whispers_style(passages)


def divide(text: str, pieces: list[str], language: str) -> list[str]:
    """The part of a text that belongs to each piece of what was heard."""
    written, words_of_pieces = _words(text, language), [_words(piece, language) for piece in pieces]
    said = [word for words in words_of_pieces for word in words]
    places = {len(said): len(written)}
    for ours, theirs in _blocks(written, said):
        places |= {at: min(ours.start + at - theirs.start, ours.stop) for at in range(theirs.start, theirs.stop)}
    edges = [0, *(places[end] for end in accumulate(map(len, words_of_pieces[:-1]))), len(written)]
    return [_shown(written[start:stop]) for start, stop in pairwise(edges)]


def _words(text: str, language: str) -> list[_Word]:
    text = " " + " ".join(re.sub(TAG, r"(\g<0>)", unicodedata.normalize("NFC", text)).split())
    asides = [match.span() for match in _ASIDE.finditer(text)]
    words = []
    for match in _WORD.finditer(text):
        shown = match[0]
        plain = _plain(shown)
        letters = _plain(spell_numbers(shown, language)) if re.search(r"\d", plain) else plain
        is_aside = any(start < match.end() and match.end() - 1 < stop + 1 for start, stop in asides)
        spare = _spare(shown, plain, letters, goes_on=match.end() < len(text))
        words.append(_Word(shown, plain, letters, spare, is_optional=is_aside or is_filler(plain)))
    return words


def _plain(word: str) -> str:
    letters = (letter for letter in word if unicodedata.category(letter)[0] in "LMN")
    unmarked = "".join(letter for letter in letters if not unicodedata.combining(letter))  # such as Arabic's vowels
    return "".join(filter(str.isalnum, anyascii(unmarked.casefold().replace("ё", "е")).lower()))


def _spare(shown: str, plain: str, letters: str, *, goes_on: bool) -> int:
    spare = _FOR_A_SIGN * len(_SIGN.findall(shown)) + _FOR_A_DOT * len(_INNER_DOT.findall(shown))
    if digits := sum(map(str.isdigit, plain)):
        return spare + digits * (_FOR_A_DIGIT if letters == plain else _FOR_A_SPELLED_DIGIT)
    if shown.isupper() and 2 <= len(plain) <= 5:
        return spare + _FOR_A_CAPITAL * len(plain)
    return spare + (_FOR_AN_ABBREVIATION if goes_on and shown.istitle() and _SHORTENED.fullmatch(shown) else 0)


def _blocks(written: list[_Word], said: list[_Word]) -> list[tuple[slice, slice]]:
    """In turn, words that are the same and words that are not."""
    steps = Levenshtein.opcodes([word.letters for word in written], [word.letters for word in said])
    edges = {(0, 0), (len(written), len(said))}
    for step in steps:
        if step.tag == "equal":
            edges |= {(step.src_start, step.dest_start), (step.src_end, step.dest_end)}
    return [(slice(first[0], last[0]), slice(first[1], last[1])) for first, last in pairwise(sorted(edges))]


def _distance(written: list[_Word], said: list[_Word], before: str, after: str) -> int:
    needed = [_letters([word for word in side if not word.is_optional]) for side in (written, said)]
    if not all(needed) and is_restart("".join(needed), before, after):
        return 0
    if not (written and said):
        return _edits(needed[0], needed[1], spare=0)
    ours, theirs = (
        [_letters(side), "".join(word.plain for word in side), letters]
        for side, letters in zip((written, said), needed, strict=True)
    )
    spare = max(sum(word.spare for word in side) for side in (written, said))
    return min(_edits(one, other, spare) for one in ours for other in theirs)


def _edits(one: str, other: str, spare: int) -> int:
    """A letter that one side lacks counts twice, since Whisper mishears sounds more often than it drops them."""
    return max(0, Levenshtein.distance(one, other) - spare) + max(0, abs(len(one) - len(other)) - spare)


def _in_whispers_style(passages: list[Passage]) -> list[Passage]:
    styled: list[Passage] = []
    for written, heard, distance in passages:
        if distance:
            bare = _ENDING.sub("", written)
            if heard.lstrip(" ¿¡")[:1].isupper():
                bare = re.sub(r"\w", lambda letter: letter[0].upper(), bare, count=1)
            written = bare + _ending(heard) if bare or styled else ""
            if styled and not (heard and bare):  # what ends the words before belongs at the end of the longer side
                last = styled.pop()
                ending = _ending(last.written)
                styled.append(last._replace(written=last.written.removesuffix(ending)))
                written += "" if heard else ending
        styled.append(Passage(written, heard, distance))
    return styled


def _ending(words: str) -> str:
    return words[len(_ENDING.sub("", words)) :]


def _letters(words: list[_Word]) -> str:
    return "".join(word.letters for word in words)


def _shown(words: list[_Word]) -> str:
    return "".join(word.shown for word in words)
