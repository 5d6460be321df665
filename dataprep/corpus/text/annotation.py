"""Remove what a corpus wrote among the spoken words, where its form is certain."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_TELLTALE = re.compile(r"[<#:\]1-5]")  # each kind has one of these
_NUMBERED_SPEAKER = r"(?:speaker|spk)[ _]?(?:\d{1,3}|[A-Z](?![a-z]))"
SPEAKER_TAG = re.compile(rf"[\[(]({_NUMBERED_SPEAKER})[\])]:?\s*|({_NUMBERED_SPEAKER}):\s*", re.IGNORECASE)


@cache
def _kinds() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def without_annotation(text: str) -> tuple[str, str | None]:
    """The spoken words, and their speaker if a tag named one for all of them."""
    if not _TELLTALE.search(text):
        return text, None
    for kind in _kinds().values():
        for regex, replacement in kind["replace"].items() if re.search(kind["signature"], text) else ():
            text = re.sub(regex, replacement, text)
    return _without_speaker_tags(text.strip())


def _without_speaker_tags(text: str) -> tuple[str, str | None]:
    if not SPEAKER_TAG.match(text):
        return text, None
    tags = [(line, SPEAKER_TAG.match(line)) for line in text.split("\n")]
    speakers = {tag[1] or tag[2] for _, tag in tags if tag}
    text = "\n".join(line[tag.end() :] if tag else line for line, tag in tags)
    return text, speakers.pop() if len(speakers) == 1 else None


def one_line(text: str) -> str:
    if text.isprintable():
        return text
    return " ".join(line.strip() for line in text.splitlines() if line.strip())
