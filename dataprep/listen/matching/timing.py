"""The times of placed words."""

import re
from itertools import pairwise

from dataprep.listen.matching.placement import WordPlacement
from dataprep.listen.matching.readings import TAG
from dataprep.listen.matching.script import Word, wording
from dataprep.listen.records import TimedWord

# A CTC model marks a letter for a moment only, so a word's sound starts before its first and lasts beyond its last.
_LEAD_SECONDS, _TAIL_SECONDS = 0.06, 0.08


def timed_words(
    text: str,
    words: list[Word],
    placement: WordPlacement,
    numbers: range,
    frame_seconds: float,
    clip: tuple[float, float],
) -> list[TimedWord]:
    """The words with these `numbers`, timed from the start of `clip`. A word that was left out has no length."""
    clip_start, clip_end = clip
    placed = [number for number in numbers if placement.start[number] >= 0]
    starts = {number: placement.start[number] * frame_seconds - _LEAD_SECONDS for number in placed}
    limits = {number: starts[following] for number, following in pairwise(placed)}
    timed = []
    end = clip_start
    for number in numbers:
        start = end
        if number in starts:
            start = min(max(starts[number], end), clip_end)
            end = min(placement.stop[number] * frame_seconds + _TAIL_SECONDS, limits.get(number, clip_end), clip_end)
            end = min(max(end, start + frame_seconds), clip_end)
        written = wording(text, [words[number]])
        if not re.fullmatch(rf"(?:{TAG})\W*", written):
            timed.append((written, round(float(start - clip_start), 3), round(float(end - clip_start), 3)))
    return timed
