"""Build HTML so that a corpus's text cannot become markup: every string that is not `Html` is escaped."""

import html
from collections.abc import Iterable, Sequence

from dataprep.logs import inert

_LONGEST_TEXT = 1000
_WITHOUT_END_TAG = ("img", "meta")


class Html(str):
    """Markup that we made, which is not escaped again."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """One element. The attribute `aria_label` is written `aria-label`, and `class_` is written `class`."""
    written = ""
    for keyword, value in attributes.items():
        attribute = keyword.strip("_").replace("_", "-")
        written += f' {attribute}="{html.escape(str(value))}"'
    if name in _WITHOUT_END_TAG:
        return Html(f"<{name}{written}>")
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def join(children: Iterable[object]) -> Html:
    return Html("".join(child if isinstance(child, Html) else _escape(str(child)) for child in children))


def _escape(text: str) -> str:
    return whole(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")


def whole(text: str) -> Html:
    """Escaped, and never shortened."""
    return Html(html.escape(inert(text)))


def with_code(advice: str) -> Html:
    """Our own advice, with the parts between backticks set as code."""
    parts = advice.split("`")
    return join(tag("code", part) if number % 2 else part for number, part in enumerate(parts))


def quiet(*children: object) -> Html:
    """A paragraph of lesser importance."""
    return tag("p", *children, class_="quiet")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], **attributes: object) -> Html:
    head = tag("tr", *(tag("th", heading, scope="col") for heading in headings))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("thead", head), tag("tbody", *body), **attributes)
