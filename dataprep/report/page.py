"""Lay out the report. It loads nothing, so it works wherever it is copied."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import all_columns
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
from dataprep.report.contents import contents_section
from dataprep.report.distributions import distributions_section
from dataprep.report.listening import listening_sections
from dataprep.report.markup import Html, quiet, tag
from dataprep.report.problems import attention_section, rejections_section, warnings_section
from dataprep.report.statistics import Statistics, first_rejections, gather_statistics
from dataprep.wording import count, length

THEME = Path(__file__).with_name("theme.css")

_MOST_NOTES = 12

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
        *map(quiet, notes[:_MOST_NOTES]),
        quiet(f"{DESCRIPTION} has {count(len(notes) - _MOST_NOTES, 'more note')}.") if len(notes) > _MOST_NOTES else "",
        tag("p", caution, class_="why") if caution else "",
        tag("nav", aria_label="Sections"),
        *attention_section(description, statistics),
        *contents_section(totals, statistics, columns),
        *distributions_section(statistics, columns, description["pipeline"]["select"]),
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
