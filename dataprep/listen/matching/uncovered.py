"""Weigh the speech that no word of the text covers.

A model hears few letters in quick speech, so such speech also counts by its length. Fillers and restarts count for
nothing, since most transcripts leave them out.
"""

import numpy as np

from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import Frames
from dataprep.listen.disfluency import is_filler, is_restart
from dataprep.listen.matching.placement import WordPlacement
from dataprep.listen.matching.script import Word
from dataprep.listen.records import Integers

_HOLE = 0.5  # seconds without a letter, which no word has
_BREAK = 0.3  # and those that part two stretches of speech
_COST_A_SECOND = 60.0
_FEWEST_LETTERS = 3  # a model hears one or two in a breath
_NOTHING = 1e-3  # more than 0, so that the frame is still known to hold speech
_NEIGHBOURS = 16  # letters


def weigh_uncovered(placement: WordPlacement, words: list[Word], frames: Frames, alphabet: Alphabet) -> WordPlacement:
    """The same placement, with its words within their own sounds and new costs for the letters between them."""
    tokens, at = frames.letters()
    start, stop, stray = placement.start.copy(), placement.stop.copy(), placement.stray.copy()
    for number in np.flatnonzero((stop - start) * frames.seconds > _HOLE):
        inside = at[slice(*np.searchsorted(at, [start[number], stop[number]]))]
        sounds = _split(inside, np.diff(inside) * frames.seconds > _HOLE)
        if len(sounds) > 1 and len(words[number].readings.spellings) == 1:  # a number may be read with pauses
            own = max(sounds, key=len)
            start[number] = start[number] if own is sounds[0] else own[0]
            stop[number] = stop[number] if own is sounds[-1] else own[-1] + 1
            stray[np.setdiff1d(inside, own)] = _NOTHING

    def letters(first: int, last: int) -> str:
        return "".join(alphabet.pieces[token].strip() for token in tokens[max(first, 0) : last])

    strays = np.flatnonzero(stray[at] > 0)  # numbers of letters
    for run in _split(strays, (np.diff(strays) > 1) | (np.diff(at[strays]) * frames.seconds > _BREAK)):
        first, last = int(run[0]), int(run[-1]) + 1
        said = letters(first, last)
        costs = stray[at[first] : at[last - 1] + 1]
        if is_filler(said) or is_restart(said, letters(first - _NEIGHBOURS, first), letters(last, last + _NEIGHBOURS)):
            np.minimum(costs, _NOTHING, out=costs)
        elif len(said) >= _FEWEST_LETTERS:
            stray[at[run]] += max(0, _COST_A_SECOND * len(costs) * frames.seconds - costs.sum()) / len(run)
    return placement._replace(start=start, stop=stop, stray=stray)


def _split(values: Integers, is_apart: np.typing.NDArray[np.bool_]) -> list[Integers]:
    return np.split(values, np.flatnonzero(is_apart) + 1) if len(values) else []
