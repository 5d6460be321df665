"""Assign train, dev and test by a seeded hash, so that a clip keeps its split as data is added."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from dataprep.dataset.manifest import Row
from dataprep.errors import UsageError, suggestion
from dataprep.publish.history import Rule, earlier_splits
from dataprep.publish.records import RowTable
from dataprep.publish.stratify import Groups, choose_stratified
from dataprep.settings.schema import SplitSettings
from dataprep.spill.hashes import HashSet, distinct
from dataprep.stages.rows import UNASSIGNED
from dataprep.wording import count, some

# The fields of a row that `split.by` and `split.stratify` can name, besides the corpus's columns and the passes'.
_FIELDS = ("id", "label", "language", "source", "source_channel", "source_format", "source_rate", "speaker", "text")
_OTHER_NAMES = {"recording": "source", "clip": "id"}

# By these words in its notes, a recipe tells that a dataset's splits depend on its earlier runs.
KEPT_SPLITS = "so that none leaves the split that it or its group had before"

Assign = Callable[[float], str]  # from a group's position to its split


@cache
def role_of(split: str) -> str:
    """Whether a corpus's own name for a split means `test`, `dev` or `train`."""
    if re.match("test|eval", split):
        return "test"
    return "dev" if re.match("dev|val(?!idated)", split) else "train"


class Splitter(NamedTuple):
    assign: Callable[[Row], str]
    note: str | None  # for the summary


def make_splitter(
    table: RowTable, settings: SplitSettings, out: Path | None = None, *, may_write: bool = True
) -> Splitter:
    """Look at the clips that have no split of their own, and choose how to split them.

    Clips are kept together by the field `settings.by`. If that leaves a split empty, they are kept together by
    recording, and failing that not at all. Those that were given a split in `out` before keep it.
    """
    if not settings.dev and not settings.test:
        return Splitter(lambda row: "train", None)
    census = _Census(settings)
    for part in table.map(partial(_Census, settings)):
        census.add(part)
    if not census.clips:
        return Splitter(lambda row: "train", None)
    census.check_fields()

    for field, positions in census.positions.items():
        if settings.stratify is None:
            assign, gaps = _by_position(distinct(positions), settings), ""
        else:
            assign, gaps = _by_class(positions, census, settings)
        if assign is not None:
            rule = _rule(assign, by=census.by, field=field, seed=settings.seed)
            splitter = Splitter(rule.split, _describe(field, census) + gaps)
            if out is None:
                return splitter
            return _keeping(earlier_splits(table, rule, settings, out, may_write=may_write), splitter)
    return Splitter(lambda row: "train", f"Too few clips to split ({census.clips}): all are in train.")


def _rule(assign: Assign, *, by: str, field: str, seed: int) -> Rule:
    return Rule(
        owner=partial(_group, field=by),
        group=lambda row: unicodedata.normalize("NFC", _group(row, field)),  # a name may be spelled in two ways
        split=lambda row: assign(_position(row, field, seed)),
    )


def _keeping(earlier: dict[str, HashSet], splitter: Splitter) -> Splitter:
    clips = sum(map(len, earlier.values()))
    if not clips:
        return splitter

    def assign(row: Row) -> str:
        return next((split for split, ids in earlier.items() if row.id in ids), None) or splitter.assign(row)

    note = (
        f"{splitter.note} That does not hold for {count(clips, 'clip')}, {KEPT_SPLITS}. "
        "To split all anew, change split.seed."
    )
    return Splitter(assign, note)


def _value(row: Row, field: str) -> str | None:
    is_ours = field in _FIELDS or field in (row.columns or ())
    value = row.get(field) if is_ours else row.extra.get(field.removeprefix("extra."))
    return str(value) if isinstance(value, str | int) and value != "" else None


def _group(row: Row, field: str) -> str:
    """Changing this text would move every clip in a new OUT."""
    if field == "id":
        return f"clip {row.id}"
    value = _value(row, field)
    return f"recording {row.shared_track or row.source}" if field == "source" or value is None else f"{field} {value}"


def _position(row: Row, field: str, seed: int) -> float:
    """A number from 0 to 1 that the clips of one group share."""
    return xxhash.xxh3_64_intdigest(f"{seed} {_group(row, field)}".encode()) / 2**64


class _Census:
    """What is needed of each clip, in compact arrays, for some of the rows or for all."""

    def __init__(self, settings: SplitSettings, rows: Iterable[Row] = ()) -> None:
        self.settings = settings
        self.by = _OTHER_NAMES.get(settings.by, settings.by)
        self.stratify = None if settings.stratify is None else _OTHER_NAMES.get(settings.stratify, settings.stratify)
        fallbacks = [] if self.by == "id" else ["source", "id"]
        self.positions = {field: array("d") for field in [self.by, *fallbacks]}  # in order of preference
        self.first_groups: set[float] = set()
        self.classes = array("i")
        self.class_numbers: dict[str | None, int] = {}
        self.clips = 0
        self.clips_without_field = 0
        self.extra_fields: set[str] = set()
        for row in rows:
            if row.split == UNASSIGNED:
                self._add_row(row)

    def add(self, other: "_Census") -> None:
        self.clips += other.clips
        self.clips_without_field += other.clips_without_field
        self.extra_fields |= other.extra_fields
        self.positions = {field: own for field, own in self.positions.items() if field in other.positions}
        for field, positions in self.positions.items():
            positions += other.positions[field]
        numbers = [self.class_numbers.setdefault(value, len(self.class_numbers)) for value in other.class_numbers]
        self.classes.extend(numbers[number] for number in other.classes)

    def _add_row(self, row: Row) -> None:
        self.clips += 1
        self.clips_without_field += _value(row, self.by) is None
        self.extra_fields.update(row.extra, row.columns or ())
        for field, positions in self.positions.items():
            positions.append(_position(row, field, self.settings.seed))
        if self.stratify is not None:
            value = _value(row, self.stratify)
            self.classes.append(self.class_numbers.setdefault(value, len(self.class_numbers)))
        elif len(self.positions) > 1:
            self.first_groups.add(self.positions[self.by][-1])
            if len(self.first_groups) == 3:  # one for each split, so the fallbacks need no more work
                self.positions = {self.by: self.positions[self.by]}

    def check_fields(self) -> None:
        if self.by != "speaker" and self.clips_without_field == self.clips:
            raise self._no_such_field("split.by", self.settings.by)
        if self.settings.stratify is not None and list(self.class_numbers) == [None]:
            raise self._no_such_field("split.stratify", self.settings.stratify)

    def _no_such_field(self, key: str, field: str) -> UsageError:
        if field in _FIELDS:
            remedy = "Take it from a table's column, or from the files' paths with corpus.pattern."
        else:
            remedy = suggestion(field, [*_FIELDS, *self.extra_fields])
        return UsageError(f"{key} names the field {field!r}, which no clip has. {remedy}")


def _by_position(ordered: NDArray[np.float64], settings: SplitSettings) -> Assign | None:
    """Test is the low end and dev the high end. A boundary moves only as far as keeps a split from being empty."""
    if len(ordered) < 1 + bool(settings.dev) + bool(settings.test):
        return None
    test_end = -1.0
    if settings.test:
        latest_end = ordered[-3] if settings.dev else ordered[-2]  # which leaves a group for each other split
        test_end = float(min(max(settings.test, ordered[0]), latest_end))
    dev_start = 2.0
    if settings.dev:
        earliest_start = ordered[ordered > test_end][1]
        dev_start = float(max(min(1 - settings.dev, ordered[-1]), earliest_start))

    def assign(position: float) -> str:
        if position <= test_end:
            return "test"
        return "dev" if position >= dev_start else "train"

    return assign


def _by_class(positions: ArrayLike, census: _Census, settings: SplitSettings) -> tuple[Assign | None, str]:
    """Also returns a sentence for each split that lacks some classes."""
    groups = Groups(positions, census.classes)
    shares = {split: share for split, share in [("test", settings.test), ("dev", settings.dev)] if share}
    held_out = choose_stratified(groups, shares)
    if set(held_out.values()) != set(shares):
        return None, ""

    gaps = ""
    for split in shares:
        present = {number for position in held_out if held_out[position] == split for number in groups[position]}
        absent = sorted(name for name, number in census.class_numbers.items() if name and number not in present)
        if absent:
            gaps += f" For lack of clips to spare, {split} has none whose {settings.stratify} is {some(absent)}."
    return lambda position: held_out.get(position, "train"), gaps


def _describe(field: str, census: _Census) -> str:
    by = census.by
    balance = "" if census.stratify is None else f", with each {census.stratify} in proportion"
    if field != by and by == census.stratify:
        return f"Split by {'recording' if field == 'source' else 'clip'}{balance}."  # as the user must have meant
    if field != by:
        groups = {"speaker": "speakers", "source": "recordings"}.get(by, f"values of {by}")
        if census.stratify is not None:
            groups += f" for each {census.stratify}"
        if field == "source":
            how = "split by clip, keeping each recording's clips together"
            return f"Too few {groups} to keep them apart: {how}{balance}."
        also_recordings = "" if by == "source" else " and recordings"
        return f"Too few {groups}{also_recordings} to keep them apart: split by clip{balance}."
    if by == "speaker" and census.clips_without_field == census.clips:
        return f"Split by recording{balance}, as the corpus names no speakers."

    name = {"source": "recording", "id": "clip"}.get(by, by)
    note = f"Split by {name}{balance}."
    if by != "speaker" and census.clips_without_field:
        note += f" {count(census.clips_without_field, 'clip')} without it went by recording."
    return note
