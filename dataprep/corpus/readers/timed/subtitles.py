"""SRT, WebVTT, YouTube's SBV, and ASS."""

import re
from collections.abc import Iterator
from itertools import groupby

from dataprep.corpus.readers.timed.captions import Caption, spoken_cues
from dataprep.corpus.readers.timed.cues import Cue
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.times import parse_seconds

_CLOCK = r"\d{1,4}:\d\d?:\d\d?[.,]\d{1,9}"
# Word processors turn the arrow's hyphens into dashes, and web pages its point into an entity.
_ARROW = r"[-‐–—−][-‐–—− ]{0,3}(?:>|&gt;)|→"
_TIMING = re.compile(rf"(\S{{0,30}}?)\s{{0,9}}(?:{_ARROW})\s*+(\S*+)\s*+(.*)")
_TWO_CLOCKS = re.compile(rf"({_CLOCK})[-‐–—−>,\s]++({_CLOCK})")
_START_OF_TIMING = re.compile(rf"{_CLOCK}(?!\S)|\d\d:\d\d:\d\d?[.,]\d")
_CUE_SETTINGS = re.compile(r"(?:[A-Za-z]\w*+:\S++\s*+)*")
_DIRECTION_MARKS = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_VTT_COMMENT = re.compile(r"(?:NOTE|STYLE|REGION)(?!\S)|WEBVTT")

Line = tuple[int, str]  # its number, and its text without spaces around it


def looks_like_subtitles(lines: list[str]) -> bool:
    """For a file with another extension. Its first cue has its times on a line of their own."""
    timings = (_timing(line.strip()) for line in lines[:8])
    return any(found and ":" in found[0] and found[1][:1].isdigit() and not found[2] for found in timings)


def parse_subtitles(content: str, remove_repeats: bool = True) -> list[Cue]:
    is_vtt = content.lstrip().startswith("WEBVTT")
    content = re.sub(rf"(?m)^{_DIRECTION_MARKS.pattern}+(\d+)$", r"\1", content)
    lines = [(number, line.strip()) for number, line in enumerate(content.split("\n"), start=1)]
    timings = {place: timing for place, (_, line) in enumerate(lines) if line and (timing := _timing(line))}
    if not timings:
        if content.strip() and not is_vtt:
            raise UnreadableTranscript("it has no lines such as 00:00:01,000 --> 00:00:02,000; export it again")
        return []
    places = list(timings)
    before, number = _without_next_name(lines[: places[0]], previous="0", is_vtt=is_vtt)
    captions = [_without_times(block) for block in _blocks(before) if block[0][1].isdecimal() and block[1:]]
    for place, next_place in zip(places, [*places[1:], None], strict=True):
        start, end, rest = timings[place]
        body = lines[place + 1 : next_place]
        own_number = number
        if next_place is not None:
            body, number = _without_next_name(body, previous=number, is_vtt=is_vtt)
        text, strays = _split_body(body, own_number, is_vtt)
        if rest and not _CUE_SETTINGS.fullmatch(rest):
            text.insert(0, rest)
        captions.append(Caption(lines[place][0], _seconds(start), _seconds(end), text))
        captions += map(_without_times, strays)
    return spoken_cues(captions, remove_repeats)


def _timing(line: str) -> tuple[str, str, str] | None:
    """The start, the end and what follows them, if the line is meant to give a cue's times. They may be garbled."""
    if ":" not in line and "-->" not in line:
        return None
    line = line if line.isascii() else _DIRECTION_MARKS.sub("", line)
    if found := _TWO_CLOCKS.fullmatch(line):
        return found[1], found[2], ""
    if found := _TIMING.fullmatch(line):
        start, end, rest = found.groups()
        if rest[:1].isdecimal() and not re.search(r"[^\W\d]", rest):  # a space has split the end in two
            end, rest = "", ""
        has_clock = re.search(r"\w:\w\w[:.,]|^\d+:\d\d$", start) or re.search(r"\d:\d\d[:.,]\d", end)
        if has_clock or (re.fullmatch(r"-?\d[\d.,]*", start) and "-->" in line and not rest):
            return start, end, rest
    if _START_OF_TIMING.match(line) or re.search(rf"{_CLOCK}\s?--?>|-->\s?{_CLOCK}", line):
        return "", "", ""
    return None


def _seconds(time: str) -> float | None:
    if time.count(":") == 3 and time[-4:-3] == ":":  # a colon before the milliseconds
        time = f"{time[:-4]}.{time[-3:]}"
    return parse_seconds(time)


def _blocks(lines: list[Line]) -> list[list[Line]]:
    return [list(block) for is_filled, block in groupby(lines, key=lambda line: bool(line[1])) if is_filled]


def _without_next_name(body: list[Line], previous: str, is_vtt: bool) -> tuple[list[Line], str]:
    """A cue is followed by the next one's number or name, but its own text may be a number too."""
    place = len(body) - 1
    while place >= 0 and not body[place][1]:
        place -= 1
    if place < 0:
        return body, previous
    last = body[place][1]
    stands_alone = place > 0 and not body[place - 1][1]
    touches_next_cue = place == len(body) - 1
    if stands_alone and touches_next_cue and (is_vtt or last.isdecimal()):
        return body[:place], last
    follows_text = any(line for _, line in body[:place])
    if not last.isdecimal():
        is_name = stands_alone and touches_next_cue and follows_text and _is_garbled_number(last)
    elif stands_alone:
        is_name = follows_text or _follows(last, previous)
    else:
        is_name = _follows(last, previous) and (touches_next_cue or previous == "0")
    return (body[:place], last) if is_name else (body, previous)


def _is_garbled_number(line: str) -> bool:
    return bool(re.fullmatch(r"\W?\d+\W?", line))


def _follows(number: str, previous: str) -> bool:
    return previous.isdecimal() and len(previous) < 18 and number == str(int(previous) + 1)


def _split_body(body: list[Line], number: str, is_vtt: bool) -> tuple[list[str], list[list[Line]]]:
    """A cue's lines of text, and the blocks after them that have lost their times."""
    if len(body) == 2 and body[0][1] and not body[1][1]:  # the usual case
        return [body[0][1]], []
    text: list[str] = []
    strays: list[list[Line]] = []
    for block in _blocks(body):
        first = block[0][1]
        touches_timing = block[0] == body[0]
        if is_vtt and not touches_timing and _VTT_COMMENT.match(first):
            continue
        is_numbered = _follows(first, number) and not touches_timing
        if strays or is_numbered or (is_vtt and text):
            strays.append(block)
        else:
            text += [line for _, line in block]
    return text, strays


def _without_times(block: list[Line]) -> Caption:
    return Caption(block[0][0], start=None, end=None, lines=[line for _, line in block])


def parse_ass(content: str, remove_repeats: bool = True) -> list[Cue]:
    if "[events]" not in content.lower():
        raise UnreadableTranscript("it has no [Events] section; export it again")
    return spoken_cues(sorted(_dialogue(content), key=lambda caption: caption.start or 0), remove_repeats)


def _dialogue(content: str) -> Iterator[Caption]:
    names = "layer start end style name marginl marginr marginv effect text".split()
    for number, line in enumerate(content.split("\n"), start=1):
        kind, _, rest = line.strip().partition(":")
        if kind == "Format" and "Text" in rest:
            names = [name.strip().lower() for name in rest.split(",")]
        elif kind.endswith("Dialogue"):
            fields = dict(zip(names, rest.split(",", len(names) - 1), strict=False))
            if "text" not in fields:
                yield Caption(number, start=None, end=None, lines=[line])
            elif not re.search(r"\\p[1-9]", fields["text"]):  # a drawing
                lines = re.split(r"\\[Nn]", re.sub(r"\{[^{}]*\}", "", fields["text"]).replace("\\h", " "))
                lines = [line.strip() for line in lines]
                start, end = (parse_seconds(fields.get(name, "")) for name in ("start", "end"))
                yield Caption(number, start, end, lines, speaker=fields.get("name", "").strip() or None)
