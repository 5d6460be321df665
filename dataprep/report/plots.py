"""Histograms, drawn as SVG."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dataprep.report.markup import Html, quiet, tag
from dataprep.wording import count

_BARS = 40
_WIDTH, _HEIGHT = 340, 160
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 328, 22, 126  # the edges of the area that holds the bars


def histogram(title: str, unit: str, values: ArrayLike) -> Html:
    """A figure with a count axis. Values that are NaN are unknown, and are not counted."""
    known = np.sort(np.asarray(values, dtype=float))
    known = known[np.isfinite(known)]
    if not len(known):
        return tag("figure", tag("figcaption", title), quiet("Nothing to measure."))

    low, high = _plotted_range(known)
    counts, edges = np.histogram(known, _BARS, (low, high))
    form = f".{max(math.ceil(0.9 - math.log10(high - low)), 1)}f"  # enough decimals to tell the values apart
    spread = (
        f"Median {known[len(known) // 2]:{form}}, from {known[0]:{form}} to {known[-1]:{form}} {unit}".strip() + "."
    )
    picture = tag(
        "svg",
        *_count_axis(int(counts.max())),
        *_bars(counts, edges, unit),
        *_value_axis(low, high, unit),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"Histogram: {title}. {spread}",
    )
    return tag("figure", tag("figcaption", title), picture, quiet(spread, _outside(known, low, high, form)))


def _plotted_range(known: NDArray[np.float64]) -> tuple[float, float]:
    """All the values, unless a few extremes would squeeze the others into a bar or two."""
    tail = len(known) // 100
    inner_low, inner_high = known[tail], known[-1 - tail]
    margin = (inner_high - inner_low) / 2
    near = known[(known >= inner_low - margin) & (known <= inner_high + margin)]
    low, high = float(near[0]), float(near[-1])
    if high - low <= abs(high) * 1e-5:
        room = max(0.5, abs(high) / 100)
        return low - room, high + room
    return low, high


def _outside(known: NDArray[np.float64], low: float, high: float, form: str) -> str:
    sides = []
    if below := int((known < low).sum()):
        sides.append(f"{count(below, 'clip')} under {low:{form}}")
    if above := int((known > high).sum()):
        sides.append(f"{count(above, 'clip')} over {high:{form}}")
    return f" Outside the plot: {' and '.join(sides)}." if sides else ""


def _count_axis(most: int) -> Iterator[Html]:
    yield tag("text", "clips", x=_LEFT - 6, y=_TOP - 12, text_anchor="end")
    for clips in _ticks(0, most, smallest_step=1):
        y = round(_BOTTOM - (_BOTTOM - _TOP) * clips / most, 1)
        label = f"{clips / 1000:,g}k" if most >= 10_000 and clips else f"{clips:,g}"
        yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
        yield tag("text", label, x=_LEFT - 6, y=y + 4, text_anchor="end", class_="count")


def _bars(counts: NDArray[np.intp], edges: NDArray[np.float64], unit: str) -> Iterator[Html]:
    width = (_RIGHT - _LEFT) / _BARS
    for number in np.flatnonzero(counts):
        clips = int(counts[number])
        height = math.ceil((_BOTTOM - _TOP) * clips / counts.max())
        tooltip = tag("title", f"{count(clips, 'clip')} from {edges[number]:.4g} to {edges[number + 1]:.4g} {unit}")
        x = round(_LEFT + number * width, 1)
        yield tag("rect", tooltip, x=x, y=_BOTTOM - height, width=round(width - 1, 1), height=height)


def _value_axis(low: float, high: float, unit: str) -> Iterator[Html]:
    for value in _ticks(low, high):
        x = round(_LEFT + (_RIGHT - _LEFT) * (value - low) / (high - low), 1)
        yield tag("line", x1=x, x2=x, y1=_BOTTOM, y2=_BOTTOM + 4)
        yield tag("text", f"{value:g}", x=x, y=_BOTTOM + 16, text_anchor="middle")
    yield tag("text", unit, x=(_LEFT + _RIGHT) // 2, y=_HEIGHT - 3, text_anchor="middle")


def _ticks(low: float, high: float, smallest_step: float = 0) -> list[float]:
    """Two to six round numbers between the limits."""
    rough = max((high - low) / 5, smallest_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [multiple * step for multiple in range(math.ceil(low / step), math.floor(high / step) + 1)]
