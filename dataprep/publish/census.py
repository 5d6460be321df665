"""Which clips other settings would keep, answered from a few bytes for each clip and without reading any again."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.codes import WARNINGS
from dataprep.dataset.manifest import RejectedClip, Row
from dataprep.publish.duplicates import SAME_RECORDING, SAME_SAMPLES
from dataprep.publish.select import Selection
from dataprep.report.remedies import NARROW, is_narrow
from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import are_among, repeated
from dataprep.spill.records import Block, decode_block


class Bar(NamedTuple):
    """A rule that keeps a clip out."""

    reason: str
    lifts: tuple[str, ...]  # the settings that together lift it, as `--set` takes them. With none, nothing does


DUPLICATE = Bar(SAME_SAMPLES.reason, ("select.drop_duplicates=false",))
NEAR_DUPLICATE = Bar(SAME_RECORDING.reason, ("select.drop_near_duplicates=false",))
NOT_SAMPLED = "not_sampled"
_LIKENESS = {DUPLICATE: SAME_SAMPLES, NEAR_DUPLICATE: SAME_RECORDING}
_NO_GROUP = 2**64 - 1


class Profile(NamedTuple):
    """Clips with the same one fare alike under any command that we offer, unless they have copies."""

    reason: str  # why they are rejected now, or "" if they are kept
    bars: tuple[Bar, ...]  # all that they fail by themselves, or else the one that rejects them
    flaws: tuple[str, ...]  # for which a command may leave them out: their warnings, and NARROW
    is_kept_by_hand: bool


class Effect(NamedTuple):
    adds: int
    removes: int
    rejected: Counter[tuple[str, str]]  # the clips that are then left out, by their reason now and their reason then


class Census:
    """Of some of the clips that have audio, or of all."""

    def __init__(self, pipeline: Pipeline, clips: Iterable[tuple[Row, Profile]] = ()) -> None:
        self.profiles: dict[Profile, int] = {}  # each with its number
        self.numbers = array("I")
        self.groups = {bar: array("Q") for bar in _copy_bars(pipeline)}  # a clip shares its group with its copies
        group_readers = [(groups, _LIKENESS[bar].group_of) for bar, groups in self.groups.items()]
        for row, profile in clips:
            self.numbers.append(self.profiles.setdefault(profile, len(self.profiles)))
            for groups, group_of in group_readers:
                group = group_of(row)
                groups.append(_NO_GROUP if group is None else group)

    def add(self, later: "Census") -> None:
        numbers = [self.profiles.setdefault(profile, len(self.profiles)) for profile in later.profiles]
        self.numbers.frombytes(np.array(numbers, np.uint32)[later.numbers].tobytes())
        for bar, groups in self.groups.items():
            groups += later.groups[bar]

    def clips_with(self, profile: Profile) -> int:
        return int(self._clips_by_profile[self.profiles[profile]])

    def effect(self, *, lifted: Collection[Bar] = (), unwanted: str = "") -> Effect:
        """Of lifting these bars, or of leaving out the clips with this flaw. It follows `final_rows`."""

        def first_bar(profile: Profile) -> str:
            if unwanted in profile.flaws and not profile.is_kept_by_hand:
                return unwanted
            return next((bar.reason for bar in profile.bars if bar not in lifted and bar not in _LIKENESS), "")

        reasons = [first_bar(profile) for profile in self.profiles]
        surplus = self._surplus_copies(np.array([reason in ("", NOT_SAMPLED) for reason in reasons], bool), lifted)
        fates = Counter[tuple[str, str]]()
        for profile, number in self.profiles.items():
            copies = {bar.reason: int(clips[number]) for bar, clips in surplus.items()}
            fates.update({(profile.reason, reason): clips for reason, clips in copies.items()})
            fates[profile.reason, reasons[number]] += self.clips_with(profile) - sum(copies.values())
        adds = sum(clips for (now, then), clips in fates.items() if now and not then)
        removes = sum(clips for (now, then), clips in fates.items() if then and not now)
        return Effect(adds, removes, Counter({fate: clips for fate, clips in fates.items() if fate[1] and clips}))

    @cached_property
    def _clips_by_profile(self) -> NDArray[np.intp]:
        return np.bincount(self.numbers, minlength=len(self.profiles))

    def _surplus_copies(self, passes: NDArray[np.bool_], lifted: Collection[Bar]) -> dict[Bar, NDArray[np.intp]]:
        """Of the profiles that pass, the clips that each kind of copy would cost. Which copy stays changes no count."""
        numbers = np.asarray(self.numbers)
        is_in = passes[numbers]
        may_go = np.array([not profile.is_kept_by_hand for profile in self.profiles], bool)
        surplus = {}
        for bar, copies in self._copies.items():
            if bar not in lifted:
                rivals = copies[is_in[copies]]
                groups = np.asarray(self.groups[bar])[rivals]
                losers = rivals[1:][(groups[1:] == groups[:-1]) & may_go[numbers[rivals[1:]]]]
                is_in[losers] = False
                surplus[bar] = np.bincount(numbers[losers], minlength=len(self.profiles))
        return surplus

    @cached_property
    def _copies(self) -> dict[Bar, NDArray[np.intp]]:
        """The places of the clips that have copies, group by group, with the one that got furthest first."""
        ranks = np.array([_rank(profile) for profile in self.profiles], np.uint8)[self.numbers]
        copies = {}
        for bar, values in self.groups.items():
            groups = np.asarray(values)
            places = np.flatnonzero(are_among(groups, repeated(groups)) & (groups != _NO_GROUP))
            copies[bar] = places[np.lexsort((ranks[places], groups[places]))]
        return copies


def _rank(profile: Profile) -> int:
    if profile.reason in ("", NOT_SAMPLED):
        return int(profile.is_kept_by_hand)
    return 2 if profile.reason == NEAR_DUPLICATE.reason else 3


def _copy_bars(pipeline: Pipeline) -> list[Bar]:
    is_on = {DUPLICATE: pipeline.select.drop_duplicates, NEAR_DUPLICATE: pipeline.select.drop_near_duplicates}
    return [bar for bar in is_on if is_on[bar]]


def count_kept(pipeline: Pipeline, kept_by_hand: Collection[tuple[str, str]], rows: list[Row]) -> Census:
    return Census(pipeline, ((row, Profile("", (), _flaws(row), (row.id, row.source) in kept_by_hand)) for row in rows))


def count_rejected(pipeline: Pipeline, selection: Selection, block: Block) -> Census:
    hours = Bar(NOT_SAMPLED, tuple(f"select.{key}=none" for key in pipeline.select.hour_limits()))
    of_whole_table = {bar.reason: bar for bar in (DUPLICATE, NEAR_DUPLICATE, hours)}

    def bars(row: Row, reason: str) -> tuple[Bar, ...]:
        if reason in of_whole_table:
            return (of_whole_table[reason],)
        failed = tuple(Bar(objection.reason, (objection.lift,)) for objection in selection.objections(row))
        return failed if any(bar.reason == reason for bar in failed) else (Bar(reason, ()),)

    clips = ((one.clip, one.rejection.reason) for one in decode_block(block, RejectedClip))
    return Census(pipeline, ((row, Profile(reason, bars(row, reason), _flaws(row), False)) for row, reason in clips))


def _flaws(row: Row) -> tuple[str, ...]:
    """A user's pass may invent a warning for each clip, and no setting can name those."""
    warnings = tuple(filter(WARNINGS.__contains__, row.warnings))
    return (*warnings, NARROW) if is_narrow(row) else warnings
