"""Choose which words of a placed script make clips. A clip is a range of word numbers."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from dataprep.listen.matching.script import Break
from dataprep.listen.matching.timeline import REAL_PAUSE, Cut, Timeline

_SURE_LETTERS = 20  # fewer, such as "Yes, sir.", can fit by chance
_NEAR_WORDS = 60  # unless more that fits is this near in the script
_MOST_LETTER_COST = 4.0  # on average; a letter that is not heard at all costs 10
_SLOWEST_LETTER = 0.4  # seconds

# The cheapest way to cut is taken. So each sentence is a clip, unless it is too short or no pause follows it.
_CUT = {Break.SENTENCE: -1.0, Break.CLAUSE: 6.0, Break.WRAP: 14.0, Break.NONE: 15.0}
_NO_PAUSE = 12.0
_TOO_SHORT = 3.0
_LONG_PAUSE = 0.5  # seconds


class Choice(NamedTuple):
    """A place where clips could part."""

    word: int  # the number of the word after it
    cut: Cut
    kind: Break


def choose_clips(timeline: Timeline, limit: float, min_seconds: float, max_seconds: float) -> list[range]:
    """Clips of the words whose mismatch is within `limit`."""
    pieces: list[range] = []
    places: set[int] = set()  # the words before which a cut may be
    for sentence in _sentences(timeline):
        if timeline.placed(sentence) and timeline.duration(sentence) > max_seconds:
            for part in _parts(timeline, sentence, max_seconds):
                pieces += _fitting_parts(timeline, part, limit)
            places.update(timeline.placed(sentence))
        elif _fits(timeline, sentence, limit):
            pieces.append(sentence)
            places.add(sentence.start)
    clips = []
    for run in _joined(timeline, _supported(timeline, pieces)):
        cuts = [run.start, *(number for number in run[1:] if number in places), run.stop]
        choices = [Choice(number, timeline.cut_before(number), timeline.words[number - 1].after) for number in cuts]
        clips += cheapest_clips(choices, min_seconds, max_seconds)
    return [clip for clip in clips if timeline.duration(clip) <= max_seconds and _fits(timeline, clip, limit)]


def _sentences(timeline: Timeline) -> Iterator[range]:
    start = 0
    for number, word in enumerate(timeline.words):
        if word.after == Break.SENTENCE:
            yield range(start, number + 1)
            start = number + 1


def _parts(timeline: Timeline, sentence: range, max_seconds: float) -> Iterator[range]:
    """A sentence that is too long for a clip is judged in parts, so that a fault does not cost all of it."""
    placed = timeline.placed(sentence)
    first = 0
    while first < len(placed):
        most = first
        while most + 1 < len(placed) and timeline.duration(range(placed[first], placed[most + 1] + 1)) <= max_seconds:
            most += 1
        last = min(range(most, first - 1, -1), key=lambda at: _cut_cost(timeline, placed[at] + 1))
        yield range(placed[first], placed[last] + 1)
        first = last + 1


def _fitting_parts(timeline: Timeline, part: range, limit: float) -> list[range]:
    """The part itself if it fits. Otherwise what fits on either side of its best pause."""
    if _fits(timeline, part, limit):
        return [part]
    pairs = [pair for pair in pairwise(timeline.placed(part)) if timeline.cut_before(pair[1]).quiet >= 2 * REAL_PAUSE]
    if not pairs:
        return []
    before, after = min(pairs, key=lambda pair: _cut_cost(timeline, pair[0] + 1))
    fitting = []
    for side in (range(part.start, before + 1), range(after, part.stop)):
        if _letters(timeline, side) >= _SURE_LETTERS:
            fitting += _fitting_parts(timeline, side, limit)
    return fitting


def _fits(timeline: Timeline, piece: range, limit: float) -> bool:
    verified = [number for number in timeline.placed(piece) if not timeline.placement.is_free[number]]
    if not _letters(timeline, verified):
        return False  # a page number alone would fit any stray word
    letters = _letters(timeline, piece)
    # A heading has too few letters to reach the limit, even where it is placed on music.
    is_mostly_heard = timeline.placement.cost[piece.start : piece.stop].sum() <= _MOST_LETTER_COST * letters
    has_speech_rate = 0 < timeline.duration(piece) <= _SLOWEST_LETTER * (letters + 10)
    return is_mostly_heard and has_speech_rate and timeline.mismatch(piece) <= limit


def _letters(timeline: Timeline, numbers: Iterable[int]) -> int:
    return sum(timeline.words[number].letters for number in numbers)


def _supported(timeline: Timeline, pieces: list[range]) -> Iterator[range]:
    """The pieces that are long enough to be no accident, alone or with their neighbours."""
    groups: list[list[range]] = []
    for piece in pieces:
        if not groups or piece.start - groups[-1][-1].stop > _NEAR_WORDS:
            groups.append([])
        groups[-1].append(piece)
    needed = min(_SURE_LETTERS, _letters(timeline, range(len(timeline.words))))
    for group in groups:
        if sum(_letters(timeline, piece) for piece in group) >= needed:
            yield from group


def _joined(timeline: Timeline, pieces: Iterator[range]) -> list[range]:
    """Runs of pieces that follow each other in both the script and the recording."""
    runs: list[range] = []
    for piece in pieces:
        if runs and runs[-1].stop == piece.start and not timeline.cut_before(piece.start).has_speech:
            runs[-1] = range(runs[-1].start, piece.stop)
        else:
            runs.append(piece)
    return runs


def _cut_cost(timeline: Timeline, number: int) -> float:
    return _cost(timeline.words[number - 1].after, timeline.cut_before(number).quiet)


def _cost(after: Break, quiet: float) -> float:
    shortness = 1 - min(quiet, _LONG_PAUSE) / _LONG_PAUSE
    cost = _CUT[after] + (0.5 if after == Break.SENTENCE else 4) * shortness
    return cost + _NO_PAUSE * max(0, 1 - quiet / REAL_PAUSE)


def cheapest_clips(choices: list[Choice], min_seconds: float, max_seconds: float) -> list[range]:
    """Choose among the possible cuts by dynamic programming. Only a single word may be longer than `max_seconds`."""
    totals, origins = [0.0], [0]
    for stop in range(1, len(choices)):
        best, origin = inf, stop - 1
        for start in reversed(range(stop)):
            duration = choices[stop].cut.end - choices[start].cut.start
            if duration > max_seconds and start < stop - 1:
                break
            total = totals[start] + _TOO_SHORT * (duration < min_seconds)
            total += 0.1 * (duration / max_seconds) ** 2  # of equal choices, take the most even
            if total < best:
                best, origin = total, start
        totals.append(best + _cost(choices[stop].kind, choices[stop].cut.quiet))
        origins.append(origin)
    clips = []
    stop = len(choices) - 1
    while stop:
        clips.append(range(choices[origins[stop]].word, choices[stop].word))
        stop = origins[stop]
    return clips[::-1]
