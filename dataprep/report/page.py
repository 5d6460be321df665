"""Lay out the report. It loads nothing, so it works wherever it is copied."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import Columns, all_columns
from dataprep.dataset.manifest import (
    DESCRIPTION,
    MANIFEST,
    REJECTED,
    REPORT,
    Rejection,
    find_manifest,
    read_description,
    read_lines,
)
from dataprep.dataset.published import manifest_problem
from dataprep.dataset.rows import read_rows
from dataprep.errors import DataprepError
from dataprep.files import atomic_write
from dataprep.logs import log
from dataprep.report.alphabet import alphabet_section
from dataprep.report.listening import listening_sections
from dataprep.report.markup import Html, quiet, table, tag
from dataprep.report.plots import histogram
from dataprep.report.problems import attention_section, rejections_section, warnings_section
from dataprep.report.statistics import Statistics, first_rejections, gather_statistics
from dataprep.wording import count, length

THEME = Path(__file__).with_name("theme.css")

_MOST_ROWS = 12
_LONGEST_NAME = 24
# These are plotted even where there is nothing to measure. Any other column goes by the name that a limit gives it.
_FIRST_PLOTS = {
    "duration": ("Duration", "seconds"),
    "rms_db": ("Level (RMS)", "dB"),
    "chars_per_second": ("Speaking rate", "characters a second"),
}

_SCRIPT = Path(__file__).with_name("page.js").read_text()
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'"
)


def write_report(out: Path) -> Path:
    """Write OUT/report.html again from the dataset's files, and return its path."""
    out = find_manifest(out).parent
    description = read_description(out)
    if not description:
        raise DataprepError(f"{out / DESCRIPTION} is missing or broken. Run `dataprep update OUT` to write it again.")
    caution = ""
    if problem := manifest_problem(out / MANIFEST):
        log.warning("%s. The report's totals are those of the published one.", problem)
        caution = (
            f"{MANIFEST} has changed since it was published. The plots and clips below show it as it is now, "
            "but the totals and counts are the published ones."
        )
    statistics = gather_statistics(read_rows(out / MANIFEST))
    with atomic_write(out / REPORT) as file:
        file.write(render_report(out, out, description, statistics, caution=caution))
    return out / REPORT


def render_report(
    out: Path, tables: Path, description: dict[str, Any], statistics: Statistics, *, caution: str = ""
) -> bytes:
    """The whole page. The folder `tables` holds the manifest and the rejections, which may not be in `out` yet."""
    totals = description["totals"]
    columns = all_columns(description)
    rejections = first_rejections(read_lines(tables / REJECTED, Rejection)) if (tables / REJECTED).exists() else {}
    speakers = count(totals["speakers"], "speaker") if totals["speakers"] else "speakers unknown"
    size = f"{count(totals['clips'], 'clip')}, {length(totals['seconds'])}, {speakers}"
    notes = [*description["transcripts"], *description["notes"]]

    content = tag(
        "main",
        tag("h1", tag("bdi", "Dataset", id="name"), " ", tag("span", size)),
        *map(quiet, notes[:_MOST_ROWS]),
        quiet(f"{DESCRIPTION} has {count(len(notes) - _MOST_ROWS, 'more note')}.") if len(notes) > _MOST_ROWS else "",
        tag("p", caution, class_="why") if caution else "",
        *attention_section(description, statistics),
        tag("h2", "What is in it"),
        tag("div", *_contents(totals, statistics), class_="grid"),
        tag("h2", "Distributions"),
        tag("div", *_distributions(statistics, columns), class_="grid"),
        *listening_sections(ClipStore(out), tables / MANIFEST, statistics, columns),
        *alphabet_section(statistics.characters),
        *rejections_section(totals["rejected"], rejections),
        *warnings_section(totals["warnings"], statistics),
    )
    footer = tag(
        "footer", quiet(f"Made by dataprep {description['versions']['dataprep']}. {DESCRIPTION} has the settings.")
    )
    body = tag("body", content, footer, tag("script", Html(_SCRIPT), type="module"))
    page = tag("html", _head(title=f"{size} (dataprep report)"), body, lang="en")
    return f"<!doctype html>\n{page}\n".encode()


def _head(title: str) -> Html:
    style = THEME.read_text() + Path(__file__).with_name("style.css").read_text()
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", Html(style)),
    )


def _contents(totals: dict[str, Any], statistics: Statistics) -> Iterator[Html]:
    splits = [(name, f"{split['clips']:,}", length(split["seconds"])) for name, split in totals["splits"].items()]
    yield _short_table(("Split", "Clips", "Length"), splits)

    if statistics.seconds_by_speaker:
        longest_first = sorted(statistics.seconds_by_speaker.items(), key=lambda item: (-round(item[1], 3), item[0]))
        speakers = [(_shortened(name), length(seconds)) for name, seconds in longest_first]
        yield _short_table(("Speaker", "Length"), speakers)

    formats = [
        (f"{name}, {rate / 1000:g} kHz, {count(channels, 'channel')}", f"{clips:,}")
        for (name, rate, channels), clips in statistics.source_formats.most_common()
    ]
    yield _short_table(("Source format", "Clips"), formats)


def _short_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Html:
    if len(rows) > _MOST_ROWS:
        shown = rows[: _MOST_ROWS - 1]
        rows = [*shown, [f"and {len(rows) - len(shown):,} more"]]
    return table(headings, rows)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"


def _distributions(statistics: Statistics, columns: Columns) -> Iterator[Html]:
    for name, (title, unit) in _FIRST_PLOTS.items():
        yield histogram(title, unit, statistics.values(name))
    for name, column in columns.items():
        if column.is_number and name in statistics.numbers and name not in _FIRST_PLOTS:
            title = f"{name} ({column.worst} is worst)" if column.worst else name
            yield histogram(title, column.unit, statistics.values(name))
