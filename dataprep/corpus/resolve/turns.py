"""Who speaks when: what a file of turns does to the other transcripts, and clips that overlap."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dataprep.corpus.records import Claim, PlannedClip, Remarks, Trust, Word, phrase_of

_HARMLESS_OVERLAP = 0.2  # seconds; segments are often padded by a little


class Turns:
    def __init__(self, clips: Iterable[PlannedClip]) -> None:
        self._turns = sorted(clips, key=lambda turn: turn.start or 0)
        self._starts = [turn.start or 0 for turn in self._turns]
        self._longest = max((turn.end or 0) - (turn.start or 0) for turn in self._turns)

    def at(self, time: float) -> PlannedClip | None:
        turn = self._turns[max(bisect_right(self._starts, time) - 1, 0)]
        return turn if turn.start is not None and turn.start <= time <= (turn.end or time) else None

    def speaker(self, start: float, end: float) -> tuple[str | None, bool]:
        """The one who speaks longer than all others together, if any, and whether others are heard too."""
        seconds: dict[str | None, float] = defaultdict(float)
        for turn in self._turns[bisect_left(self._starts, start - self._longest) : bisect_left(self._starts, end)]:
            seconds[turn.speaker] += max(min(end, turn.end or end) - max(start, turn.start or 0), 0)
        first = max(seconds, key=seconds.__getitem__, default=None)
        own, others = seconds.pop(first, 0), round(sum(seconds.values()), 6)
        return first if round(own, 6) > others else None, others > _HARMLESS_OVERLAP


def with_turns_applied(claims: list[Claim], has_speaker: bool, remarks: Remarks) -> list[Claim]:
    """Turns cut words. They neither cut nor rename a recording of which the corpus says what it is, or by whom."""
    turns = [claim for claim in claims if claim.trust == Trust.TURNS]
    if not turns:
        return claims
    others = [claim for claim in claims if claim.trust != Trust.TURNS]
    whole = (claim.clip for claim in others if claim.clip.start is None)
    if has_speaker or any(clip.text or clip.texts or clip.speaker or clip.label for clip in whole):
        remarks.unused.update({claim.origin for claim in turns})
        return others
    by_time = Turns(claim.clip for claim in turns)
    return [piece for claim in others for piece in _cut(claim, by_time)] + turns


def _cut(claim: Claim, turns: Turns) -> Iterator[Claim]:
    """A word in nobody's turn stays with the one before it."""
    if claim.clip.speaker or not claim.words or phrase_of(claim.words, claim.clip) != claim.clip:
        yield claim
        return
    words: list[Word] = []
    speaker = None
    for word in claim.words:
        own = None if word.start is None else turns.speaker(word.start, word.end or word.start)[0]
        if own and speaker and own != speaker:
            yield replace(claim, clip=phrase_of(words, claim.clip))
            words = []
        words.append(word)
        speaker = own or speaker
    yield replace(claim, clip=phrase_of(words, claim.clip))


def with_overlaps_flagged(clips: list[PlannedClip]) -> list[PlannedClip]:
    """Each of two clips that overlap on one channel holds words that are not in its text."""
    overlapping: set[int] = set()
    latest: dict[int | None, tuple[float, int]] = {}  # for each channel, the last end so far and its clip
    for number, clip in sorted(enumerate(clips), key=lambda numbered: numbered[1].start or 0):
        if clip.start is None or clip.end is None or (clip.label and not clip.text and not clip.speaker):
            continue
        last_end, last = latest.get(clip.channel, (0.0, number))
        shared = round(min(last_end, clip.end) - clip.start, 6)
        if shared > _HARMLESS_OVERLAP or shared * 2 > clip.end - clip.start:
            overlapping.update((last, number))
        if clip.end > last_end:
            latest[clip.channel] = clip.end, number
    return [clip.warned("overlapping_speech") if number in overlapping else clip for number, clip in enumerate(clips)]
