"""Weigh the speech that no word of the text covers.

A model hears few letters in quick speech, so such speech also counts by its length. Fillers and restarts count for
nothing, since most transcripts leave them out.
"""

import re
from copy import deepcopy

import numpy as np

from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import WORST, Frames
from dataprep.listen.disfluency import MOST_RESTARTED, is_filler
from dataprep.listen.matching.placement import WordPlacement
from dataprep.listen.matching.script import Word
from dataprep.listen.records import Integers

_HOLE = 0.5  # seconds without a letter, which no word has
_BREAK = 0.3  # and those that part two stretches of speech
_COST_A_SECOND = 60.0
_FEWEST_LETTERS = 3  # a model hears one or two in a breath
_NOTHING = 1e-3  # more than 0, so that the frame is still known to hold speech
_REPEAT = re.compile(rf"(.{{2,{MOST_RESTARTED}}})\1", re.DOTALL)


def weigh_uncovered(placement: WordPlacement, words: list[Word], frames: Frames, alphabet: Alphabet) -> WordPlacement:
    """The same placement, with its words within their own sounds and new costs for the letters between them."""
    weighed = deepcopy(placement)
    _shorten_words(weighed, words, frames)
    _weigh_strays(weighed, frames, alphabet)
    _forgive_restarts(weighed, words, frames)
    return weighed


def _shorten_words(placement: WordPlacement, words: list[Word], frames: Frames) -> None:
    """A word may have taken its last letter from later speech, which it would then hide."""
    _, at = frames.letters()
    start, stop = placement.start, placement.stop
    for number in np.flatnonzero((stop - start) * frames.seconds > _HOLE):
        inside = at[slice(*np.searchsorted(at, [start[number], stop[number]]))]
        sounds = _split(inside, np.diff(inside) * frames.seconds > _HOLE)
        if len(sounds) > 1 and len(words[number].readings.spellings) == 1:  # a number may be read with pauses
            own = max(sounds, key=len)
            start[number] = start[number] if own is sounds[0] else own[0]
            stop[number] = stop[number] if own is sounds[-1] else own[-1] + 1
            placement.stray[np.setdiff1d(inside, own)] = _NOTHING


def _weigh_strays(placement: WordPlacement, frames: Frames, alphabet: Alphabet) -> None:
    tokens, at = frames.letters()
    strays = np.flatnonzero(placement.stray[at] > 0)  # numbers of letters
    for run in _split(strays, (np.diff(strays) > 1) | (np.diff(at[strays]) * frames.seconds > _BREAK)):
        said = "".join(alphabet.pieces[token].strip() for token in tokens[run])
        costs = placement.stray[at[run[0]] : at[run[-1]] + 1]
        if is_filler(said):
            np.minimum(costs, _NOTHING, out=costs)
        elif len(said) >= _FEWEST_LETTERS:
            placement.stray[at[run]] += max(0, _COST_A_SECOND * len(costs) * frames.seconds - costs.sum()) / len(run)


def _forgive_restarts(placement: WordPlacement, words: list[Word], frames: Frames) -> None:
    """Letters that are heard twice running, but written once. The second time may lie between words or inside one."""
    tokens, at = frames.letters()
    written = "".join(chr(token) for word in words for token in word.readings.spellings[0])
    for repeat in _REPEAT.finditer("".join(map(chr, tokens))):
        if repeat[0] in written or repeat[1] not in written:
            continue
        letters = at[repeat.start() : repeat.end()]
        costs = placement.stray[letters[0] : letters[-1] + 1]
        in_words = len(repeat[1]) - int(np.count_nonzero(placement.stray[letters]))
        inside = np.flatnonzero((placement.start <= letters[-1]) & (placement.stop > letters[0]))
        if len(inside):  # or else it is other speech, which happens to repeat itself
            np.minimum(costs, _NOTHING, out=costs)
            worst = inside[placement.cost[inside].argmax()]
            placement.cost[worst] = max(0, placement.cost[worst] - WORST * max(0, in_words))


def _split(values: Integers, is_apart: np.typing.NDArray[np.bool_]) -> list[Integers]:
    return np.split(values, np.flatnonzero(is_apart) + 1) if len(values) else []
