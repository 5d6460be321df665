"""A script placed on its recording: where a clip may start and end, and whether its words fit."""

from functools import cache
from typing import NamedTuple

import numpy as np

from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import Frames
from dataprep.listen.matching.mismatch import mismatch
from dataprep.listen.matching.pauses import Levels, Pause, pause_between
from dataprep.listen.matching.placement import WordPlacement
from dataprep.listen.matching.script import Word

REAL_PAUSE = 0.12  # seconds; a stop consonant is quiet for less


class Cut(NamedTuple):
    """How clips would part between two placed words. Times are in seconds."""

    end: float  # of the clip before
    start: float  # of the clip after
    quiet: float  # how long the pause is, or the shorter of the two
    has_speech: bool  # between `end` and `start`


class Timeline:
    def __init__(
        self,
        words: list[Word],
        frames: Frames,
        placement: WordPlacement,
        levels: Levels,
        alphabet: Alphabet,
        seconds: float,
    ) -> None:
        self.words, self.frames, self.placement = words, frames, placement
        self.alphabet, self.seconds = alphabet, seconds
        self._levels = levels
        self._placed = np.flatnonzero(self.placement.start >= 0)
        self.cut_before = cache(self._cut_before)

    def placed(self, numbers: range) -> list[int]:
        """Those of the words that were not left out."""
        return [number for number in numbers if self.placement.start[number] >= 0]

    def span(self, numbers: range) -> tuple[float, float]:
        """The start and end of a clip of these words."""
        return self.cut_before(numbers.start).start, self.cut_before(numbers.stop).end

    def duration(self, numbers: range) -> float:
        start, end = self.span(numbers)
        return end - start

    def frames_of(self, start: float, end: float) -> range:
        return range(round(start / self.frames.seconds), round(end / self.frames.seconds))

    def mismatch(self, numbers: range) -> float:
        """How badly these words fit all that is heard in their clip."""
        return mismatch(self.words, self.placement, numbers, self.frames_of(*self.span(numbers)))

    def _cut_before(self, number: int) -> Cut:
        """Letters that the script lacks stay with a word unless a pause parts them from it."""
        position = int(np.searchsorted(self._placed, number))
        is_first, is_last = position == 0, position == len(self._placed)
        first = 0 if is_first else int(self.placement.stop[self._placed[position - 1]])
        last = self.frames.length if is_last else int(self.placement.start[self._placed[position]])
        strays = (first + np.flatnonzero(self.placement.stray[first:last] > 0)).tolist()
        gaps = list(zip([first, *(frame + 1 for frame in strays)], [*strays, last], strict=True))
        widest = max(gaps, key=lambda gap: gap[1] - gap[0])
        left = next(filter(self._is_pause, gaps), widest)
        right = next(filter(self._is_pause, reversed(gaps)), widest)
        before, after = self._pause(left), self._pause(right)
        return Cut(min(before.end, self.seconds), after.start, min(before.quiet, after.quiet), has_speech=left != right)

    def _is_pause(self, gap: tuple[int, int]) -> bool:
        if gap[0] == 0 or gap[1] == self.frames.length:
            return True
        return (gap[1] - gap[0]) * self.frames.seconds >= REAL_PAUSE and self._pause(gap).quiet >= REAL_PAUSE

    def _pause(self, gap: tuple[int, int]) -> Pause:
        pause = pause_between(self._levels, gap[0] * self.frames.seconds, gap[1] * self.frames.seconds)
        # A recording may start or end without a pause.
        if gap[0] == 0 and pause.quiet < REAL_PAUSE:
            return Pause(0, max(0, gap[1] * self.frames.seconds - 0.5), REAL_PAUSE)
        if gap[1] == self.frames.length and pause.quiet < REAL_PAUSE:
            return Pause(gap[0] * self.frames.seconds + 0.5, self.seconds, REAL_PAUSE)
        return pause
