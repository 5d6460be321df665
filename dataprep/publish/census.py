"""Which clips other settings would keep, answered from 12 bytes for each clip and without reading any again."""

from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.codes import WARNINGS
from dataprep.dataset.manifest import RejectedClip, Row
from dataprep.publish.select import Selection
from dataprep.report.remedies import NARROW, is_narrow
from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import are_among, repeated
from dataprep.spill.records import Block, decode_block


class Bar(NamedTuple):
    """A rule that keeps a clip out."""

    reason: str
    lifts: tuple[str, ...]  # the settings that together lift it, as `--set` takes them. With none, nothing does


DUPLICATE = Bar("duplicate", ("select.drop_duplicates=false",))


class Profile(NamedTuple):
    """Clips with the same one fare alike under any command that we offer, unless they have copies."""

    reason: str  # why they are rejected now, or "" if they are kept
    bars: tuple[Bar, ...]  # all that they fail by themselves
    flaws: tuple[str, ...]  # for which a command may leave them out: their warnings, and NARROW
    is_kept_by_hand: bool


class Effect(NamedTuple):
    adds: int
    removes: int
    rejected: Counter[tuple[str, str]]  # the clips that are then left out, by their reason now and their reason then


class Census:
    """Of some of the clips that have audio, or of all."""

    def __init__(self, clips: Iterable[tuple[Row, Profile]] = ()) -> None:
        self.profiles: dict[Profile, int] = {}  # each with its number
        self.numbers = array("I")
        self.checksums = array("Q")
        for row, profile in clips:
            self.numbers.append(self.profiles.setdefault(profile, len(self.profiles)))
            self.checksums.append(int(row.checksum, 16))

    def add(self, later: "Census") -> None:
        numbers = [self.profiles.setdefault(profile, len(self.profiles)) for profile in later.profiles]
        self.numbers.frombytes(np.array(numbers, np.uint32)[later.numbers].tobytes())
        self.checksums += later.checksums

    def effect(self, pipeline: Pipeline, *, lifted: Collection[Bar] = (), unwanted: str = "") -> Effect:
        """Of lifting these bars, or of leaving out the clips with this flaw. It follows `final_rows`."""
        late = late_bars(pipeline)

        def first_bar(profile: Profile) -> str:
            if unwanted in profile.flaws and not profile.is_kept_by_hand:
                return unwanted
            return next((bar.reason for bar in profile.bars if bar not in lifted), "")

        clips = self.clips_by_profile
        surplus = np.zeros_like(clips)
        if pipeline.select.drop_duplicates and DUPLICATE not in lifted:
            surplus = self._surplus_copies(lambda profile: not first_bar(profile))
        fates = Counter[tuple[str, str]]()
        for profile, number in self.profiles.items():
            bar = late.get(profile.reason)
            reason = first_bar(profile) or (bar.reason if bar and bar not in lifted else "")
            copies = 0 if profile.is_kept_by_hand else int(surplus[number])
            fates[profile.reason, DUPLICATE.reason] += copies
            fates[profile.reason, reason] += int(clips[number]) - copies
        adds = sum(clips for (now, then), clips in fates.items() if now and not then)
        removes = sum(clips for (now, then), clips in fates.items() if then and not now)
        return Effect(adds, removes, Counter({fate: clips for fate, clips in fates.items() if fate[1] and clips}))

    @cached_property
    def clips_by_profile(self) -> NDArray[np.intp]:
        return np.bincount(self.numbers, minlength=len(self.profiles))

    def _surplus_copies(self, passes: Callable[[Profile], bool]) -> NDArray[np.intp]:
        """For each profile, its clips that would be duplicates. Which of equal clips stays changes no count."""
        numbers, checksums = self._copies
        is_in = np.array([passes(profile) for profile in self.profiles], bool)[numbers]
        numbers, checksums = numbers[is_in], checksums[is_in]
        return np.bincount(numbers[1:][checksums[1:] == checksums[:-1]], minlength=len(self.profiles))

    @cached_property
    def _copies(self) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
        """The clips that share their samples, side by side, with any that has won its place first."""
        is_copy = are_among(self.checksums, repeated(self.checksums))
        numbers, checksums = np.asarray(self.numbers)[is_copy], np.asarray(self.checksums)[is_copy]
        has_lost = np.array([bool(one.bars) or one.reason == DUPLICATE.reason for one in self.profiles], bool)
        is_kept_by_hand = np.array([one.is_kept_by_hand for one in self.profiles], bool)
        order = np.lexsort((is_kept_by_hand[numbers], has_lost[numbers], checksums))
        return numbers[order], checksums[order]


def late_bars(pipeline: Pipeline) -> dict[str, Bar]:
    """The pipeline's rules that weigh a clip against all others, after duplicates are gone. By their reasons."""
    bars = [Bar("not_sampled", tuple(f"select.{key}=none" for key in pipeline.select.hour_limits()))]
    if pipeline.select.drop_near_duplicates:
        bars.append(Bar("near_duplicate", ("select.drop_near_duplicates=false",)))
    return {bar.reason: bar for bar in bars if bar.lifts}


def count_kept(kept_by_hand: Collection[tuple[str, str]], rows: list[Row]) -> Census:
    return Census((row, Profile("", (), _flaws(row), (row.id, row.source) in kept_by_hand)) for row in rows)


def count_rejected(pipeline: Pipeline, selection: Selection, block: Block) -> Census:
    passed_alone = {DUPLICATE.reason, *late_bars(pipeline)}

    def profile(row: Row, reason: str) -> Profile:
        if reason in passed_alone:
            return Profile(reason, (), _flaws(row), False)
        bars = tuple(Bar(objection.reason, (objection.lift,)) for objection in selection.objections(row))
        is_by_setting = any(bar.reason == reason for bar in bars)
        return Profile(reason, bars if is_by_setting else (Bar(reason, ()),), _flaws(row), False)

    return Census((one.clip, profile(one.clip, one.rejection.reason)) for one in decode_block(block, RejectedClip))


def _flaws(row: Row) -> tuple[str, ...]:
    """A user's pass may invent a warning for each clip, and no setting can name those."""
    warnings = tuple(filter(WARNINGS.__contains__, row.warnings))
    return (*warnings, NARROW) if is_narrow(row) else warnings
