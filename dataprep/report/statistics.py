"""Gather what the report shows in one pass over the manifest, in a few bytes for each clip."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.columns import all_columns
from dataprep.dataset.manifest import Rejection, Row
from dataprep.report.remedies import is_narrow

MOST_LISTED = 200  # for each warning, and for each reason for rejection
_ROWS_AT_ONCE = 4096
_CLASSES = ("speaker", "language", "label")
_MOST_VALUES = 200
_NUMBERS_OF_ANY_DATASET = [name for name, column in all_columns({}).items() if column.is_number]
_TEXTS_OF_ANY_DATASET = [name for name, column in all_columns({}).items() if column.is_class]


class WarnedClip(NamedTuple):
    number: int  # its row in the manifest
    id: str


@dataclass
class Statistics:
    """Each array has one value for each row of the manifest, and NaN where that is unknown."""

    numbers: dict[str, "array[float]"] = field(default_factory=dict)  # for each column that has any
    checksums: "array[int]" = field(default_factory=lambda: array("Q"))
    seconds_by: dict[str, dict[str, float]] = field(default_factory=dict)  # for each field of text, by its value
    varied: set[str] = field(default_factory=set)  # the passes' columns that have too many values for that
    has_found_speakers: bool = False  # whether a model has named any
    source_formats: Counter[tuple[str, int, int]] = field(default_factory=Counter)  # format, rate, channels
    characters: Counter[str] = field(default_factory=Counter)
    warned: dict[str, list[WarnedClip]] = field(default_factory=dict)  # the first clips with each warning
    narrow_clips: int = 0

    def values(self, name: str) -> NDArray[np.float32]:
        if name in self.numbers:
            return np.asarray(self.numbers[name])
        return np.full(len(self.checksums), math.nan, np.float32)

    def add(self, later: "Statistics") -> None:
        """Take in those of the rows that follow."""
        for code, clips in later.warned.items():
            listed = self.warned.setdefault(code, [])
            first_ones = clips[: MOST_LISTED - len(listed)]
            listed += [WarnedClip(len(self.checksums) + clip.number, clip.id) for clip in first_ones]
        for name in self.numbers | later.numbers:
            if name not in self.numbers:
                self.numbers[name] = array("f", self.values(name).tobytes())
            self.numbers[name].frombytes(later.values(name).tobytes())
        self.checksums += later.checksums
        for name in later.seconds_by.keys() - self.varied:
            sums = self.seconds_by.setdefault(name, {})
            for value, seconds in later.seconds_by[name].items():
                sums[value] = sums.get(value, 0.0) + seconds
            if len(sums) > _MOST_VALUES and name not in _CLASSES:
                self.varied.add(name)
        self.varied |= later.varied
        for name in self.varied:
            self.seconds_by.pop(name, None)
        self.has_found_speakers |= later.has_found_speakers
        self.source_formats.update(later.source_formats)
        self.characters.update(later.characters)
        self.narrow_clips += later.narrow_clips


def gather_statistics(rows: Iterable[Row]) -> Statistics:
    statistics = Statistics()
    remaining = iter(rows)
    while block := list(islice(remaining, _ROWS_AT_ONCE)):
        part = Statistics(_numbers(block), characters=Counter(_count_characters([row.text or "" for row in block])))
        part.seconds_by = _seconds_by_value(block)
        for number, row in enumerate(block):
            _add_row(part, number, row)
        statistics.add(part)
    return statistics


def _numbers(rows: list[Row]) -> dict[str, "array[float]"]:
    columns = {name: list(map(attrgetter(name), rows)) for name in _NUMBERS_OF_ANY_DATASET}
    for name in {name for row in rows for name in row.columns or ()}:
        columns[name] = [row.get(name) for row in rows]
    return {
        name: array("f", [value if type(value) in (int, float) else math.nan for value in values])
        for name, values in columns.items()
        if not {int, float}.isdisjoint(map(type, values))
    }


def _seconds_by_value(rows: list[Row]) -> dict[str, dict[str, float]]:
    fields = {name: list(map(attrgetter(name), rows)) for name in (*_CLASSES, *_TEXTS_OF_ANY_DATASET)}
    for name in {name for row in rows for name, value in (row.columns or {}).items() if isinstance(value, str)}:
        fields[name] = [row.get(name) for row in rows]
    seconds_by: dict[str, dict[str, float]] = {name: {} for name in fields}
    for name, values in fields.items():
        sums = seconds_by[name]
        for value, row in zip(values, rows, strict=True):
            if isinstance(value, str):
                sums[value] = sums.get(value, 0.0) + row.duration
    return seconds_by


def longest_first(seconds_by_name: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(seconds_by_name.items(), key=lambda item: (-round(item[1], 3), item[0]))


def _add_row(statistics: Statistics, number: int, row: Row) -> None:
    statistics.checksums.append(int(row.checksum or "0", 16))
    statistics.source_formats[row.source_format, row.source_rate, row.source_channels] += 1
    if row.speaker is not None and row.has("speaker_origin") and row.get("speaker_origin") == "model":
        statistics.has_found_speakers = True
    for code in row.warnings:
        listed = statistics.warned.setdefault(code, [])
        if len(listed) < MOST_LISTED:
            listed.append(WarnedClip(number, row.id))
    statistics.narrow_clips += is_narrow(row)


def _count_characters(texts: list[str]) -> dict[str, int]:
    """NumPy does this many times faster than a Counter."""
    code_points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    uses = np.bincount(code_points)
    return {chr(code_point): int(uses[code_point]) for code_point in np.flatnonzero(uses)}


def first_rejections(rejections: Iterable[Rejection]) -> dict[str, list[Rejection]]:
    """The rejections that the report lists, by reason."""
    by_reason: dict[str, list[Rejection]] = {}
    for rejection in rejections:
        listed = by_reason.setdefault(rejection.reason, [])
        if len(listed) < MOST_LISTED:
            listed.append(rejection)
    return by_reason
