"""The part of the report that says how the hours are shared out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dataprep.dataset.columns import Columns
from dataprep.report.markup import Html, join, table, tag
from dataprep.report.statistics import Statistics, longest_first
from dataprep.wording import count, length

_MOST_ROWS = 10
_LONGEST_NAME = 24


def contents_section(totals: dict[str, Any], statistics: Statistics, columns: Columns) -> Iterator[Html]:
    yield tag("h2", "What is in it")
    yield tag("div", *_tables(totals, statistics, columns), class_="contents")


def _tables(totals: dict[str, Any], statistics: Statistics, columns: Columns) -> Iterator[Html]:
    all_seconds = totals["seconds"]
    splits = [
        (_named(name, split["seconds"], all_seconds), f"{split['clips']:,}", length(split["seconds"]))
        for name, split in totals["splits"].items()
    ]
    yield table(("Split", "Clips", "Length"), splits)

    classes = [name for name, column in columns.items() if column.is_class]
    titles = {"speaker": "Speaker", "language": "Language", "label": "Label"} | {name: name for name in classes}
    shown: list[dict[str, float]] = []  # what a model heard often says the same as the field that it checks
    for name, title in titles.items():
        if (seconds := statistics.seconds_by.get(name)) and seconds not in shown:
            shown.append(seconds)
            yield _hours(title, seconds, all_seconds)

    formats = [
        (f"{name}, {rate / 1000:g} kHz, {count(channels, 'channel')}", f"{clips:,}")
        for (name, rate, channels), clips in statistics.source_formats.most_common()
    ]
    first, others = _first_and_rest(formats)
    yield table(("Source format", "Clips"), [*first, *([(f"and {len(others):,} more", "")] if others else [])])


def _hours(title: str, seconds_by_name: Mapping[str, float], all_seconds: float) -> Html:
    shown, others = _first_and_rest(longest_first(seconds_by_name))
    rows: list[tuple[object, float]] = [(tag("bdi", _shortened(name)), seconds) for name, seconds in shown]
    if others:
        rows.append((tag("span", f"and {len(others):,} more", class_="quiet"), sum(seconds for _, seconds in others)))
    if (unknown := all_seconds - sum(seconds_by_name.values())) > 0.05:
        rows.append((tag("span", "unknown", class_="quiet"), unknown))
    return table((title, "Length"), [(_named(name, seconds, all_seconds), length(seconds)) for name, seconds in rows])


def _named(name: object, seconds: float, all_seconds: float) -> Html:
    """With a bar for its share."""
    return join([name, tag("div", class_="share", style=f"width: {min(seconds / (all_seconds or 1), 1):.0%}")])


def _first_and_rest(rows: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    shown = len(rows) if len(rows) <= _MOST_ROWS else _MOST_ROWS - 1
    return rows[:shown], rows[shown:]


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
