"""Markdown and YAML in which a user's text stays text."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from dataprep.logs import inert

# An underscore inside a word marks nothing, so names such as raw_text stay readable in the file itself.
_MARKUP = re.compile(r"[\\`*\[\]<>#|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)")
_WEB_ADDRESS = re.compile(r"(https?://[^\s<>|]*[^\s<>|.,;:)])")


def plain(text: str) -> str:
    """On one line. A web address becomes a link that shows where it leads."""
    parts = _WEB_ADDRESS.split(inert(" ".join(text.split())))
    return "".join(f"<{part}>" if place % 2 else _MARKUP.sub(r"\\\g<0>", part) for place, part in enumerate(parts))


def paragraphs(text: str) -> list[str]:
    return [plain(paragraph) for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]


def verbatim(text: str) -> str:
    fence = "```" + max(re.findall("`+", text), default="")
    return "\n".join([fence, *map(inert, text.strip().splitlines()), fence])


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """An empty string where there is no row."""
    lines = [f"| {' | '.join(map(plain, row))} |" for row in rows]
    return "\n".join([f"| {' | '.join(heading)} |", "|---" * len(heading) + "|", *lines]) if lines else ""


def front_matter(values: dict[str, Any]) -> str:
    """Without the empty values."""
    return "\n".join(["---", *(f"{key}: {_as_yaml(value)}" for key, value in values.items() if value), "---"])


def _as_yaml(value: Any) -> str:
    """JSON is YAML, but for the way in which it escapes a character."""
    return re.sub("[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", json.dumps(value, ensure_ascii=False))
