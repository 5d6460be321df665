"""What a limit on one column would keep, so that it can be chosen by ear."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.review.applied import Applied
from dataprep.review.index import Mask, Numbers, ReviewIndex
from dataprep.review.outlook import DROPPED, Outlook

Bound = Literal["min", "max"]

_BARS = 60
_NEAREST = 5


class Histogram(NamedTuple):
    low: float
    high: float
    bars: list[int]
    beyond: int  # clips outside the range, which count towards the outer two bars
    missing: int  # clips without a value


class Cut(NamedTuple):
    is_kept: Mask
    is_left_out: Mask
    nearest_kept: Numbers
    nearest_left_out: Numbers


class Limits:
    def __init__(self, index: ReviewIndex, applied: Applied) -> None:
        self._index = index
        self._applied = applied

    def histogram(self, column: str, bound: Bound, outlook: Outlook) -> Histogram:
        values = self._index.measures[column][self._judged(column, bound, outlook)]
        known = values[np.isfinite(values)]
        low, high = _plotted_range(known)
        bars, _ = np.histogram(known.clip(low, high), _BARS, (low, high))
        beyond = int(((known < low) | (known > high)).sum())
        return Histogram(low, high, bars.tolist(), beyond, missing=len(values) - len(known))

    def cut(self, column: str, bound: Bound, limit: float, outlook: Outlook) -> Cut:
        values = self._index.measures[column]
        passes = values >= limit if bound == "min" else values <= limit
        if bound == "max" or column == "chars_per_second":  # as in publishing, these keep a clip without a value
            passes |= np.isnan(values)
        is_judged = self._judged(column, bound, outlook)
        is_left_out = is_judged & ~passes & ~outlook.is_kept_by_hand

        def nearest(among: Mask) -> Numbers:
            numbers = np.flatnonzero(among & np.isfinite(values))
            distances = np.abs(values[numbers] - limit)
            few = np.argpartition(distances, _NEAREST)[:_NEAREST] if len(numbers) > _NEAREST else slice(None)
            return numbers[few][np.argsort(distances[few], kind="stable")]

        return Cut(is_judged & ~is_left_out, is_left_out, nearest(is_judged & passes), nearest(is_left_out))

    def _judged(self, column: str, bound: Bound, outlook: Outlook) -> Mask:
        """The clips that would be kept if there were no such limit."""
        is_judged = outlook.is_kept.copy()
        if f"{bound}_{column}" in self._applied.pipeline.select.limits():
            is_judged[self._left_out_by.get(f"select.{bound}_{column}=none", [])] = True
        is_dropped: Mask = outlook.columns["reason"] == self._index.categories["reason"].number_of(DROPPED)
        return is_judged & ~is_dropped

    @cached_property
    def _left_out_by(self) -> dict[str, list[int]]:
        """For each change of a setting, the clips that it alone would let in."""
        is_kept = self._index.columns["reason"] == self._index.categories["reason"].number_of(None)
        kept_by_hand = [number for number, changes in self._applied.changes.items() if changes["action"] == "keep"]
        by_setting: dict[str, list[int]] = {}
        for number in [*np.flatnonzero(self._index.has_audio & ~is_kept).tolist(), *kept_by_hand]:
            objections = list(self._applied.selection.objections(self._index.clip(number)))
            if len(objections) == 1:
                by_setting.setdefault(objections[0].lift, []).append(number)
        return by_setting


def _plotted_range(known: NDArray[np.float64]) -> tuple[float, float]:
    """All the values, unless a few extremes would squeeze the others into a bar or two."""
    if not len(known):
        return 0.0, 1.0
    lowest, lower, upper, highest = np.percentile(known, [0, 5, 95, 100], method="nearest").tolist()
    margin = (upper - lower) or np.inf
    low, high = max(lowest, lower - margin), min(highest, upper + margin)
    room = max(0.5, abs(high) / 100) if high - low <= abs(high) * 1e-9 else 0
    return low - room, high + room
