"""A dictation in the form of a CTC model's frames, so that a script is placed on both in the same way."""

import re
import unicodedata
from functools import cache
from itertools import groupby, pairwise
from string import ascii_lowercase

import numpy as np
from anyascii import anyascii

from dataprep.listen.ctc.alphabet import BLANK, FIRST_LETTER, Alphabet, Spelling
from dataprep.listen.ctc.frames import WORST, Frames, frames_from
from dataprep.listen.dictation import LONGEST_SILENT_TOKEN, times_of, words_of
from dataprep.listen.matching.placement import WordPlacement
from dataprep.listen.recognizer import text_of
from dataprep.listen.records import Dictation, Phrase
from dataprep.text.numbers import spell_numbers

_FRAME = 0.02  # seconds
_LETTER = 0.06  # about the seconds of one
_PIECES = ["", " ", "", *ascii_lowercase, "?"]
_UNWRITTEN = len(_PIECES) - 1  # a letter of speech for which the model wrote none
_EXTRA_LETTER = 6.0  # its cost; a model writes many silent endings. Any other wrong letter costs WORST


class LatinLetters(Alphabet):
    """Spells any script in plain Latin letters. So accents, doubled letters and Chinese homophones cost nothing."""

    def __init__(self) -> None:
        self.pieces, self.languages = _PIECES, []
        self.lengths = np.array([len(piece.strip()) for piece in _PIECES])
        self.spell = cache(self._spell)

    def _spell(self, word: str) -> Spelling:
        letters = re.findall("[a-z]", anyascii("".join(filter(_is_letter, word))).lower())
        return Spelling(tuple(_PIECES.index(letter) for letter, _ in groupby(letters)), lacking="")


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def frames_of(dictation: Dictation, alphabet: LatinLetters, language: str | None) -> Frames:
    """Numbers are spelled out in `language`."""
    tokens = np.full(int(dictation.seconds / _FRAME) + 1, BLANK, np.uint16)
    for phrase in dictation.phrases:
        letters, frames = _timed_letters(phrase, alphabet, language)
        edges = [round(phrase.start / _FRAME), *frames, round(phrase.end / _FRAME)]
        for before, after in pairwise(edges):
            if (after - before) * _FRAME > LONGEST_SILENT_TOKEN:
                tokens[before + 10 : after - 10 : 4] = _UNWRITTEN
        tokens[frames] = letters
    logits = np.where(np.arange(len(_PIECES)) == BLANK, -_EXTRA_LETTER, -WORST) * (1 - np.eye(len(_PIECES)))
    each = frames_from(logits.astype(np.float32), np.arange(len(_PIECES)), _FRAME)
    return Frames(each.tokens[tokens], each.costs[tokens], _FRAME)


def on_written_letters(placement: WordPlacement, frames: Frames) -> WordPlacement:
    """A letter that was not written fits anywhere, even across a pause. So a word reaches only as far as its others."""
    written = np.flatnonzero(frames.tokens[:, 0] >= FIRST_LETTER)
    first, stop = np.searchsorted(written, placement.start), np.searchsorted(written, placement.stop)
    has_any = first < stop
    return placement._replace(
        start=np.where(has_any, written.take(first, mode="clip"), placement.start),
        stop=np.where(has_any, written[stop - 1] + 1, placement.stop),
    )


def _timed_letters(phrase: Phrase, alphabet: LatinLetters, language: str | None) -> tuple[list[int], list[int]]:
    """A word's letters are spread over its time, at least two frames apart."""
    words = list(words_of(phrase.tokens))
    starts = [times_of(word)[0] for word in words]
    letters: list[int] = []
    times: list[float] = []
    for word, start, limit in zip(words, starts, [*starts[1:], phrase.end], strict=False):
        text = text_of(word)
        spelling = alphabet.spell(spell_numbers(text, language) if language else text).tokens
        end = min(max(times_of(word)[-1] + 2 * _LETTER, start + _LETTER * len(spelling)), limit)
        letters += spelling
        times += np.linspace(start, end, len(spelling), endpoint=False).tolist()
    steps = 2 * np.arange(len(times))
    slack = np.maximum.accumulate(np.rint(np.array(times) / _FRAME) - steps)
    frames = np.minimum(slack, int(phrase.end / _FRAME) - 2 * len(times)) + steps
    return letters, frames.clip(min=0).astype(int).tolist()
