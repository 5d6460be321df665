"""The part of the report that plots each number, with the limits on it."""

from collections.abc import Iterator
from typing import Any

from dataprep.dataset.columns import Column, Columns
from dataprep.report.markup import Html, quiet, tag
from dataprep.report.plots import Limit, histogram, known_values
from dataprep.report.statistics import Statistics

# Any other column goes by the name that a limit gives it.
_TITLES = {
    "duration": ("Duration", "seconds"),
    "rms_db": ("Level (RMS)", "dB"),
    "chars_per_second": ("Speaking rate", "characters a second"),
}


def distributions_section(statistics: Statistics, columns: Columns, select: dict[str, Any]) -> Iterator[Html]:
    """`select` is that section of the pipeline."""
    plots, constants = [], []
    others = [name for name, column in columns.items() if column.is_number and name not in _TITLES]
    for name in [*_TITLES, *sorted(others, key=lambda name: not columns[name].worst)]:
        column, values = columns[name], known_values(statistics.values(name))
        if len(values) > 1 and values[0] == values[-1]:
            constants.append(f"{name} is {values[0]:g} {column.unit}".strip())
        elif len(values):
            title, unit = _TITLES.get(
                name, (f"{name} ({column.worst} is worst)" if column.worst else name, column.unit)
            )
            plots.append(histogram(title, unit, values, list(_limits(name, column, select))))
    yield tag("h2", "Distributions")
    yield tag("div", *plots, class_="grid")
    if constants:
        yield quiet(f"Not plotted, since they hardly vary: {', '.join(constants)}.")


def _limits(name: str, column: Column, select: dict[str, Any]) -> Iterator[Limit]:
    if limit := warning_limit(column):
        yield limit
    for key in (f"min_{name}", f"max_{name}"):
        if select.get(key) is not None:
            yield Limit(select[key], is_upper=key.startswith("max"), name=f"select.{key}")


def warning_limit(column: Column) -> Limit | None:
    if column.limit is None:
        return None
    return Limit(column.limit, is_upper=column.worst == "high", name=column.warning, is_warning=True)
