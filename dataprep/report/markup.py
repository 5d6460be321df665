"""Just enough HTML building that a corpus's text cannot become markup: whatever is not Html is escaped."""

import html
from collections.abc import Iterable, Sequence

from dataprep.logs import inert

_LONGEST_TEXT = 1000


class Html(str):
    pass


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An attribute `aria_label` is written `aria-label`, and `class_` as `class`."""
    written = "".join(
        f' {key.strip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>" + ("" if name in ("img", "meta") else f"{join(children)}</{name}>"))


def join(children: Iterable[object]) -> Html:
    return Html("".join(child if isinstance(child, Html) else _as_text(str(child)) for child in children))


def _as_text(text: str) -> str:
    return html.escape(inert(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"))


def with_code(text: str) -> Html:
    """Our own advice, with its `settings` set as code."""
    return join(tag("code", part) if number % 2 else part for number, part in enumerate(text.split("`")))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", heading) for heading in headings)), *body)
