"""The parts of the report that say what went wrong: each problem with its remedy, and the clips that have it."""

from collections.abc import Iterator
from typing import Any

from dataprep.dataset.codes import REASONS, WARNINGS, Advice
from dataprep.dataset.manifest import MANIFEST, REJECTED, Rejection
from dataprep.report.alphabet import rare_characters, visible
from dataprep.report.markup import Html, join, quiet, table, tag, whole, with_code
from dataprep.report.remedies import NARROW, Remedy, offers_in, remedy_for_rejection, remedy_for_warning
from dataprep.report.statistics import Statistics
from dataprep.wording import count

# The page is the same wherever the dataset lies, so its commands name the dataset as the current folder.
OUT = "."

_MOST_CODES = 50  # a user's own step may invent any number of warnings
_MOST_RARE_CHARACTERS = 12
_MOST_ROWS_UNFOLDED = 25


def attention_section(description: dict[str, Any], statistics: Statistics) -> Iterator[Html]:
    problems = list(_problems(description, statistics))
    how = "Run commands in the dataset's folder. "
    if problems and "offers" in description:
        how += "Each count is for that command alone, and none undoes another. "
    elif problems:
        how += f"After `dataprep update {OUT}` this page has one for each problem that a setting can solve. "
    yield tag("h2", "Needs attention" if problems else "Nothing needs attention")
    yield quiet(with_code(f"{how}`dataprep review {OUT}` lets you search, hear and correct every clip."))
    if problems:
        yield tag("ul", *problems, class_="attention")


def _problems(description: dict[str, Any], statistics: Statistics) -> Iterator[Html]:
    totals, offers = description["totals"], offers_in(description)
    for code, number in _first_codes(totals["rejected"]):
        headline = tag("a", f"{number:,} rejected as {code}", href=f"#rejected-{code}")
        yield _problem(headline, _meaning(code, REASONS), remedy_for_rejection(code, offers, OUT), kind="rejected")
    for code, number in _first_codes(totals["warnings"]):
        if code != "scaled_down":  # it has been dealt with
            headline = tag("a", f"{count(number, 'clip')} with the warning {code}", href=f"#warned-{code}")
            yield _problem(headline, _meaning(code, WARNINGS), remedy_for_warning(code, offers, OUT))
    for leak in description["leaks"]:
        yield _problem("The splits leak", leak, Remedy(""))
    if statistics.narrow_clips:
        headline = join([count(statistics.narrow_clips, "clip"), " with far less bandwidth than the rate allows"])
        yield _problem(headline, "They were probably upsampled before.", remedy_for_warning(NARROW, offers, OUT))
    if rare := rare_characters(statistics.characters):
        tiles = join(tag("bdi", visible(character), class_="letter") for character in rare[:_MOST_RARE_CHARACTERS])
        remedy = Remedy("Mend them with `text.replace`, or leave their clips out with `text.alphabet`.")
        yield _problem("Rare characters", tiles, remedy)


def _problem(headline: str, meaning: str, remedy: Remedy, kind: str = "warned") -> Html:
    command = tag("div", tag("code", whole(remedy.command)), tag("button", "Copy", type="button"), class_="command")
    return tag(
        "li",
        tag("p", tag("b", headline, "."), " ", meaning, " ", with_code(remedy.advice)),
        command if remedy.command else "",
        tag("p", with_code(remedy.effect), class_="effect") if remedy.effect else "",
        class_=kind if remedy.is_needed else "harmless",
    )


def _meaning(code: str, advice: dict[str, Advice]) -> Html:
    return with_code(advice[code].meaning if code in advice else "")


def _first_codes(counts: dict[str, int]) -> list[tuple[str, int]]:
    return list(counts.items())[:_MOST_CODES]


def rejections_section(counts: dict[str, int], listed: dict[str, list[Rejection]]) -> Iterator[Html]:
    if not counts:
        return
    yield tag("h2", "Rejections")
    yield quiet(with_code(f"All are in `{REJECTED}`. `dataprep review {OUT}` plays those that have audio."))
    for code, number in _first_codes(counts):
        rejections = listed.get(code, [])
        rows = [(_names(rejection), rejection.detail) for rejection in rejections]
        listing = table(("File", "Why"), rows, class_="rejections")
        yield _folded(code, listing, anchor=f"rejected-{code}", shown=len(rows), total=number, rest_in=REJECTED)


def _names(rejection: Rejection) -> Html:
    """The file, and the id where the file's name does not tell it."""
    file = tag("bdi", rejection.source)
    if rejection.source.startswith(rejection.id):
        return file
    return join([file, quiet(tag("bdi", rejection.id))])


def warnings_section(counts: dict[str, int], statistics: Statistics) -> Iterator[Html]:
    if not counts:
        return
    yield tag("h2", "Warnings")
    for code, number in _first_codes(counts):
        clips = statistics.warned.get(code, [])
        listing = tag("ul", *(tag("li", tag("bdi", clip.id)) for clip in clips), class_="ids")
        yield _folded(code, listing, anchor=f"warned-{code}", shown=len(clips), total=number, rest_in=MANIFEST)


def _folded(code: str, listing: Html, *, anchor: str, shown: int, total: int, rest_in: str) -> Html:
    """A list under a heading. A long one opens on a click, or when a link leads to it."""
    heading = tag("summary", tag("code", code), f" {total:,}")
    rest = quiet(with_code(f"{total - shown:,} more are in `{rest_in}`.")) if total > shown else ""
    state = {"open": ""} if shown <= _MOST_ROWS_UNFOLDED else {}
    return tag("details", heading, tag("div", listing, rest, id=anchor), **state)
