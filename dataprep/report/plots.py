"""Histograms, drawn as SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dataprep.report.markup import Html, quiet, tag
from dataprep.wording import count

_BARS = 40
_WIDTH, _HEIGHT = 340, 160
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 322, 22, 126  # the edges of the area that holds the bars
_OUTLIERS_WIDTH = 28  # taken from that area for the bar of the clips beyond one end
_FARTHEST = 4  # from the bulk of the values, in its own widths


class Limit(NamedTuple):
    value: float
    is_upper: bool
    name: str  # of the setting or the warning
    is_warning: bool = False

    def told(self, values: NDArray[np.floating]) -> str:
        if not self.is_warning:
            return f"{self.name} is {self.value:g}."
        limit = np.float32(self.value)  # as the values were rounded
        clips = int(np.count_nonzero(values > limit if self.is_upper else values < limit))
        subject = {0: "No clip is", 1: "1 clip is"}.get(clips, f"{clips:,} clips are")
        return f"{subject} {'over' if self.is_upper else 'under'} {self.value:g}, the limit for {self.name}."


class _Axis(NamedTuple):
    low: float
    high: float
    left: float
    right: float

    def x(self, value: float) -> float:
        return round(self.left + (self.right - self.left) * (value - self.low) / (self.high - self.low), 1)


def known_values(values: ArrayLike) -> NDArray[np.float64]:
    """Sorted. NaN stands for an unknown one."""
    numbers = np.asarray(values, dtype=float)
    return np.sort(numbers[np.isfinite(numbers)])


def histogram(title: str, unit: str, known: NDArray[np.float64], limits: Sequence[Limit] = ()) -> Html:
    """A figure with a count axis, for one or more `known_values`."""
    low, high = _plotted_range(known, limits)
    counts, edges = np.histogram(known, _BARS, (low, high))
    below, above = int((known < low).sum()), int((known > high).sum())
    axis = _Axis(low, high, _LEFT + _OUTLIERS_WIDTH * bool(below), _RIGHT - _OUTLIERS_WIDTH * bool(above))
    most = int(max(counts.max(), below, above))
    form = f".{_decimals(high - low)}f"
    spread = f"Median {known[len(known) // 2]:{form}}, from {known[0]:{form}} to {known[-1]:{form}} {unit}".strip()
    outside = [
        (f"{count(clips, 'clip')} {side} {end:{form}}", clips, x)
        for clips, side, end, x in ((below, "under", low, _LEFT + 8), (above, "over", high, _RIGHT - 8))
        if clips
    ]
    drawn = [limit for limit in limits if low <= limit.value <= high]
    picture = tag(
        "svg",
        *(_beyond(limit, axis) for limit in drawn),
        *_count_axis(most),
        *_bars(counts, edges, unit, axis, most),
        *(part for label, clips, x in outside for part in _outliers(label, clips, x, most)),
        *(part for limit in drawn for part in _line(limit, axis)),
        *_value_axis(axis, unit),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"Histogram: {title}. {spread}.",
    )
    apart = [f"Set apart, in grey: {label}." for label, _, _ in outside]
    caption = map(quiet, [f"{spread}.", *apart, *(limit.told(known) for limit in limits)])
    return tag("figure", tag("figcaption", title), picture, *caption)


def _plotted_range(known: NDArray[np.float64], limits: Sequence[Limit]) -> tuple[float, float]:
    """All the values and limits, but for those that would squeeze the rest into a few bars."""
    warnings = [limit.value for limit in limits if limit.is_warning]
    for tail in (len(known) // 5, len(known) // 20, len(known) // 100, 0):
        bulk = [known[tail], known[-1 - tail], *warnings]
        if width := max(bulk) - min(bulk):
            break
    near = known[(known >= min(bulk) - _FARTHEST * width) & (known <= max(bulk) + _FARTHEST * width)]
    low, high = float(min([near[0], *warnings])), float(max([near[-1], *warnings]))
    if high - low <= abs(high) * 1e-5:
        room = max(0.5, abs(high) / 100)
        low, high = low - room, high + room
    # A limit gets some room beyond it, to show which side is out.
    span = high - low
    close = [limit for limit in limits if low - span / 2 <= limit.value <= high + span / 2]
    ends = [low, high, *(limit.value + span / (20 if limit.is_upper else -20) for limit in close)]
    return min(ends), max(ends)


def _decimals(span: float) -> int:
    """Enough to tell the values apart."""
    return 0 if span >= 200 else max(math.ceil(0.9 - math.log10(span)), 1)


def _beyond(limit: Limit, axis: _Axis) -> Html:
    left, right = (axis.x(limit.value), _RIGHT) if limit.is_upper else (_LEFT, axis.x(limit.value))
    return tag(
        "rect", x=left, y=_TOP, width=round(right - left, 1), height=_BOTTOM - _TOP, class_=f"{_kind(limit)} beyond"
    )


def _line(limit: Limit, axis: _Axis) -> Iterator[Html]:
    x = axis.x(limit.value)
    yield tag("line", x1=x, x2=x, y1=_TOP - 4, y2=_BOTTOM, class_=_kind(limit))
    yield tag("text", f"{limit.value:g}", x=x, y=_TOP - 8, text_anchor="middle", class_=_kind(limit))


def _kind(limit: Limit) -> str:
    return "warns" if limit.is_warning else "rejects"


def _outliers(label: str, clips: int, x: float, most: int) -> Iterator[Html]:
    height = _height(clips, most)
    yield tag("rect", tag("title", label), x=x - 6, y=_BOTTOM - height, width=12, height=height, class_="apart")
    yield tag("text", f"{clips:,}", x=x, y=_BOTTOM - height - 4, text_anchor="middle")


def _height(clips: int, most: int) -> int:
    return max(round((_BOTTOM - _TOP) * clips / most), 2)


def _count_axis(most: int) -> Iterator[Html]:
    yield tag("text", "clips", x=_LEFT - 6, y=_TOP - 12, text_anchor="end")
    for clips in _ticks(0, most, smallest_step=1):
        y = round(_BOTTOM - (_BOTTOM - _TOP) * clips / most, 1)
        label = f"{clips / 1000:,g}k" if most >= 10_000 and clips else f"{clips:,g}"
        yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
        yield tag("text", label, x=_LEFT - 6, y=y + 4, text_anchor="end", class_="count")


def _bars(counts: NDArray[np.intp], edges: NDArray[np.float64], unit: str, axis: _Axis, most: int) -> Iterator[Html]:
    width = round((axis.right - axis.left) / _BARS - 1, 1)
    for number in np.flatnonzero(counts):
        clips = int(counts[number])
        height = _height(clips, most)
        tooltip = tag("title", f"{count(clips, 'clip')} from {edges[number]:.4g} to {edges[number + 1]:.4g} {unit}")
        yield tag("rect", tooltip, x=axis.x(edges[number]), y=_BOTTOM - height, width=width, height=height)


def _value_axis(axis: _Axis, unit: str) -> Iterator[Html]:
    for value in _ticks(axis.low, axis.high):
        x = axis.x(value)
        yield tag("line", x1=x, x2=x, y1=_BOTTOM, y2=_BOTTOM + 4)
        yield tag("text", f"{value:g}", x=x, y=_BOTTOM + 16, text_anchor="middle")
    yield tag("text", unit, x=(_LEFT + _RIGHT) // 2, y=_HEIGHT - 3, text_anchor="middle")


def _ticks(low: float, high: float, smallest_step: float = 0) -> list[float]:
    """Two to six round numbers between the limits."""
    rough = max((high - low) / 5, smallest_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [multiple * step for multiple in range(math.ceil(low / step), math.floor(high / step) + 1)]
