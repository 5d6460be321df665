"""One number for how badly words fit the audio.

It is the cost of the worst run of words, not of all of them, so that one wrong word stands out in a long clip too.
"""

import math
from collections.abc import Iterator

from dataprep.listen.matching.placement import WordPlacement
from dataprep.listen.matching.script import Word

MISMATCH_LIMIT = 3.0  # a text that scores more is probably wrong

_FORGIVEN = 2.0  # of the cost of each letter, since a model misspells
_STRAY_WEIGHT = 1.5  # it seldom hears letters where nothing is said
_UNIT = 9.0  # about the cost of one letter that is surely not there
_FEWEST_LETTERS, _USUAL_LETTERS, _GROWTH = 20, 40, 0.3


def mismatch(words: list[Word], placement: WordPlacement, numbers: range, frames: range) -> float:
    """How badly the words with these `numbers` fit all that is heard in these `frames`. 0 is best."""
    worst = run = 0.0
    for cost in _excess_costs(words, placement, numbers, frames):
        run = max(0.0, run + cost)
        worst = max(worst, run)
    return round(worst / _UNIT / allowance_for(sum(words[number].letters for number in numbers)), 2)


def allowance_for(letters: int) -> float:
    """A longer text gives a model more chances to err, and its worst error grows with the logarithm of the length."""
    return 1 + _GROWTH * math.log(max(_FEWEST_LETTERS, letters) / _USUAL_LETTERS)


def _excess_costs(words: list[Word], placement: WordPlacement, numbers: range, frames: range) -> Iterator[float]:
    """In order, the cost of each word and of the letters heard between words, less what is forgiven."""
    frame, slack = frames.start, 0.0
    for number in numbers:
        if placement.start[number] >= 0:
            stray = placement.stray[frame : placement.start[number]].sum()
            yield _STRAY_WEIGHT * max(0.0, float(stray - slack - placement.slack[number]))
            frame, slack = placement.stop[number], placement.slack[number]
        yield float(placement.cost[number]) - _FORGIVEN * words[number].letters
    yield _STRAY_WEIGHT * max(0.0, float(placement.stray[frame : frames.stop].sum() - slack))
