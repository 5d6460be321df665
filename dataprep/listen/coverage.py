"""Which passages of a script are in no clip of any of the recordings that share it, as a book's chapters do."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from dataprep.listen.records import Alignment, Unspoken

Span = tuple[int, int]  # in characters of the script, once each run of white space is one space


class _ClipEnd(NamedTuple):
    position: int  # in the script
    reading: str
    time: float


class Coverage:
    def __init__(self, script: str) -> None:
        lines = [" ".join(line.split()) for line in script.split("\n")]
        self._text = " ".join(filter(None, lines))
        self._line_ends = list(accumulate(len(line) + bool(line) for line in lines))
        self._unspoken: list[Span] = [(0, len(self._text))]
        self._clip_ends: list[_ClipEnd] = []
        self._opening = (len(self._text), "")  # where the earliest clip starts, and its reading

    def add(self, reading: str, alignment: Alignment) -> None:
        """`reading` is any name for the recording. Its clips and its unspoken passages make up all the script."""
        parts = [(sentence.end, False, sentence.text) for sentence in alignment.sentences]
        parts += [(passage.at, True, passage.text) for passage in alignment.unspoken]
        unspoken = []
        end = 0
        for time, is_unspoken, text in sorted(parts, key=lambda part: part[:2]):
            start = self._text.index(text, end)
            end = start + len(text)
            if is_unspoken:
                unspoken.append((start, end))
            else:
                self._clip_ends.append(_ClipEnd(end, reading, time))
                self._opening = min(self._opening, (start, reading))
        self._unspoken = _overlaps(self._unspoken, unspoken)

    def unspoken(self) -> dict[str, list[Unspoken]]:
        """Each passage goes to the reading of the clip before it, or else to that of the first clip."""
        ends = sorted(self._clip_ends)
        passages = defaultdict(list)
        for start, end in self._unspoken:
            number = bisect_right(ends, start, key=lambda clip: clip.position)
            before = ends[number - 1] if number else _ClipEnd(0, self._opening[1], 0.0)
            line = bisect_right(self._line_ends, start) + 1
            passages[before.reading].append(Unspoken(self._text[start:end], line=line, at=before.time))
        return passages

    def words_spoken(self) -> int:
        return len(self._text.split()) - sum(len(self._text[start:end].split()) for start, end in self._unspoken)


def _overlaps(first: list[Span], second: list[Span]) -> list[Span]:
    """Both are sorted."""
    overlaps = []
    one = other = 0
    while one < len(first) and other < len(second):
        start, end = max(first[one][0], second[other][0]), min(first[one][1], second[other][1])
        if start < end:
            overlaps.append((start, end))
        if first[one][1] == end:
            one += 1
        else:
            other += 1
    return overlaps
