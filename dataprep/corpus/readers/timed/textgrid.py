"""Praat's TextGrid, in its long and short text forms. Both hold the same values, one to a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dataprep.corpus.readers.timed.cues import Cue
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.times import parse_seconds

_KEY = re.compile(r"[A-Za-z][A-Za-z :]{0,20}= *")
_HEADING = re.compile(r"(?:item|intervals|points) ?\[\d*\]:?|tiers\?.*|<exists>")
_TIER_FIELDS = 3  # a tier's start, end and size come before its first interval's times
_LONGEST_TEXT_LINES = 200


class _Value(NamedTuple):
    line: int
    content: str
    is_text: bool


def parse_textgrid(content: str) -> list[Cue]:
    if "TextGrid" not in content[:200] or "chronological" in content[:200]:
        raise UnreadableTranscript("it is not a TextGrid in text form; in Praat, choose Save as text file")
    cues = []
    tier = None
    times: list[_Value] = []
    values = _values([line.strip() for line in content.split("\n")])
    for value in values:
        if not value.is_text:
            times.append(value)
            continue
        if value.content in ("IntervalTier", "TextTier"):
            name = next(values, value).content
            tier = name if value.content == "IntervalTier" else None  # points have no length
            for _ in range(_TIER_FIELDS):
                next(values, None)
        elif tier is not None and value.content.strip():
            start, end = [parse_seconds(time.content) for time in times] if len(times) == 2 else [None, None]
            cues.append(Cue(value.line, start, end, value.content, tier=tier))
        times = []
    if tier is not None and times:  # the file is cut off
        cues.append(Cue(times[0].line, None, None, " ".join(time.content for time in times), tier=tier))
    return cues


def _values(lines: list[str]) -> Iterator[_Value]:
    number = 0
    while number < len(lines):
        line = lines[number]
        number += 1
        if not line or _HEADING.fullmatch(line):
            continue
        key = _KEY.match(line)
        value = line[key.end() :] if key else line
        if not value.startswith('"'):
            yield _Value(number, value, is_text=bool(key) and line.startswith("text"))
            continue
        more = [] if _is_closed(value[1:]) else _rest_of_text(lines[number : number + _LONGEST_TEXT_LINES])
        text = "\n".join([value[1:], *more]).removesuffix('"').replace('""', '"')
        yield _Value(number, text, is_text=True)
        number += len(more)


def _is_closed(text: str) -> bool:
    """Within a text, quotes are doubled."""
    return (len(text) - len(text.rstrip('"'))) % 2 == 1


def _rest_of_text(lines: list[str]) -> list[str]:
    """The lines over which a text goes on. None do if it has only lost its closing quote."""
    for number, line in enumerate(lines):
        opens_a_text = line.startswith('"') and not line.startswith('""') and len(line) > 1
        if _HEADING.fullmatch(line) or opens_a_text or re.match(r"(xmin|xmax|text) =", line):
            break
        if _is_closed(line):
            return lines[: number + 1]
    return []
