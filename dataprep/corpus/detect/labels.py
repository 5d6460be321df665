"""Files with one cue to a line, in any separator: Audacity, ELAN's exports, aeneas, Fisher, HTK, Whisper's console."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from dataprep.corpus.detect.tiers import Tier, choose_tiers
from dataprep.corpus.readers.timed.captions import with_speakers_from_tags
from dataprep.corpus.readers.timed.cues import Cue, TimedText
from dataprep.corpus.text.evidence import unspaced_letters
from dataprep.corpus.times import is_elan_header, parse_seconds

_TIME = r"\d{1,12}(?::\d\d?){0,2}(?:[.,．]\d{1,18})?(?:[eE][-+]?\d\d?)?s?"
_TIME_CELL = re.compile(_TIME)
_TWO_TIMES = re.compile(r"\d\D{1,8}\d")
_SPAN_IN_BRACKETS = re.compile(
    rf"(?:(\S{{1,80}})\s+)?[\[(]\s*({_TIME})(?:\s*(?:--?>|[-–→])\s*|,? +)({_TIME})\s*[\])]:?(.*)"
)
_SPAN_WITH_ARROW = re.compile(rf"()({_TIME})\s*(?:--?>|[-–→])\s*({_TIME})(?::|\s|$)(.*)")
_FESTIVAL_LINE = re.compile(r"(\d+\.\d+)\s+\d+\s+(\S+)")  # the end, a colour and the label
_SIDE = re.compile(r"([AB]\d?):(?:\s+|$)")
_COMMENT = ("#", ";;", "\\", '"#', '"\\', "```")  # Audacity gives a label's frequencies after a backslash
_SEPARATORS = ("\t", "|", ";", ",", " ")
_MOST_CELLS_BEFORE_TIMES = 3
_SAMPLE_LINES = 100
_COUNTED_TIMES = 1000  # whole numbers that get this large count samples or milliseconds

Line = tuple[int, str]


class Labels(NamedTuple):
    timed: TimedText
    counts_units: bool = False  # the times are not seconds, so only the order of the cues means anything


@dataclass(frozen=True)
class _Layout:
    separator: str
    start: int
    end: int
    text: int  # the first cell after the times


def parse_labels(content: str, units_per_second: float | None = None) -> Labels | None:
    """None for text that is not timed in this way."""
    if not _TWO_TIMES.search(content, 0, 4000):
        return None
    numbered = [(number, line.rstrip()) for number, line in enumerate(content.split("\n"), start=1)]
    lines = [(number, line) for number, line in numbered if line.strip() and not line.lstrip(" ").startswith(_COMMENT)]
    if (tiers := _festival(numbered, lines) or _spans_before_text(lines)) is not None:
        return Labels(_chosen(tiers))
    header, lines = _split_off_header(_with_quoted_lines_joined(lines))
    layout = next(filter(None, (_find_layout(lines[:_SAMPLE_LINES], separator) for separator in _SEPARATORS)), None)
    if layout is None:
        return None
    rows = [(number, _cells(line, layout.separator)) for number, line in lines]
    if layout.start == 1 and not any(
        "".join(cells[layout.text :]).strip() for _, cells in rows
    ):  # the text comes first
        rows = [(number, [*cells[1 : layout.text], cells[0]]) for number, cells in rows]
        layout = _Layout(layout.separator, start=0, end=layout.end - 1, text=layout.text - 1)
    ends = [cells[layout.end].strip() for _, cells in rows if _span(cells, layout)]
    is_counted = all(end.isdecimal() for end in ends) and max(map(int, ends)) >= _COUNTED_TIMES
    if not is_counted:
        return Labels(_chosen(_tiers(rows, layout, header, unit=1.0)))
    # Without a known unit, any will do that is too coarse to make phones of words.
    tiers = _tiers(rows, layout, header, unit=1 / (units_per_second or 1))
    return Labels(_chosen(tiers), counts_units=units_per_second is None)


def _split_off_header(lines: list[Line]) -> tuple[str, list[Line]]:
    """The header, if there is one, and the lines after it. Those before it are titles."""
    for place, (_, line) in enumerate(lines[:-1][:5]):
        is_first_or_elan = place == 0 or is_elan_header(line)
        if is_first_or_elan and re.search(r"(?i)\b(begin|start|onset)", line) and not _TWO_TIMES.search(line):
            return line, lines[place + 1 :]
    return "", lines


def _with_quoted_lines_joined(lines: list[Line]) -> list[Line]:
    """A spreadsheet puts quotes around a text that has line breaks."""
    joined: list[Line] = []
    is_open = False
    for number, line in lines:
        if is_open and not _TWO_TIMES.search(line.partition('"')[0]):
            first_number, earlier = joined.pop()
            number, line = first_number, f"{earlier}\n{line}"
        joined.append((number, line))
        is_open = line.count('"') % 2 == 1 and bool(re.search(r'[\t|;,]"', line))
    return joined


def _chosen(tiers: list[Tier]) -> TimedText:
    for tier in tiers:
        tier.timed.cues = with_speakers_from_tags(_with_sides(tier.timed.cues))
    return choose_tiers(tiers)


def _with_sides(cues: list[Cue]) -> list[Cue]:
    """In the transcript of a call, `A:` and `B:` are its two channels."""
    sides = [_SIDE.match(cue.text) for cue in cues]
    if sum(map(bool, sides)) * 2 <= len(cues):
        return cues
    cues = [
        cue._replace(text=cue.text[side.end() :], speaker=side[1], channel="AB".index(side[1][0])) if side else cue
        for cue, side in zip(cues, sides, strict=True)
    ]
    return [cue for cue in cues if cue.text]


def _festival(all_lines: list[Line], lines: list[Line]) -> list[Tier] | None:
    """After a header that ends with `#`, each line has only the end of its label."""
    header_end = next((number for number, line in all_lines[:10] if line.strip() == "#"), None)
    if header_end is None:
        return None
    labels = [(number, _FESTIVAL_LINE.fullmatch(line.strip())) for number, line in lines if number > header_end]
    if not labels or not all(found for _, found in labels):
        return None
    tier = Tier("words")
    start = 0.0
    for number, found in labels:
        if found:
            tier.timed.add(start, float(found[1]), found[2], line=number)
            start = float(found[1])
    return [tier]


def _spans_before_text(lines: list[Line]) -> list[Tier] | None:
    """Lines such as `[00:01.5 --> 00:03.0] text` and `0:01.5 - 0:03.0 text`."""
    spans = [_SPAN_IN_BRACKETS.fullmatch(line.strip()) or _SPAN_WITH_ARROW.fullmatch(line.strip()) for _, line in lines]
    sure = [span for span in spans if span and not (span[2].isdecimal() and span[3].isdecimal())]
    is_lone_range = len(lines) == 1 and not re.search(r"^\S*\s*[\[(]|>", lines[0][1])  # 9:00 - 10:30 suits me
    if not sure or len(sure) * 2 < len(lines) or is_lone_range:
        return None
    has_speakers = _are_speakers([span[1] or "" for span in sure])
    tier = Tier()
    for (number, line), span in zip(lines, spans, strict=True):
        if span:
            speaker = (span[1] or "").strip("[]:") if has_speakers else None
            tier.timed.add(
                parse_seconds(span[2]), parse_seconds(span[3]), span[4], line=number, speaker=speaker or None
            )
        else:
            tier.timed.add(None, None, line, line=number)
    return [tier]


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' in line and (separator in ",;" or line.startswith('"') or '""' in line or "\n" in line):
        try:
            return next(csv.reader([line], delimiter=separator, strict=True))
        except csv.Error:
            pass
    return line.split(separator)


def _time(cells: list[str], column: int) -> float | None:
    cell = cells[column].strip() if column < len(cells) else ""
    return parse_seconds(cell) if _TIME_CELL.fullmatch(cell) else None


def _span(cells: list[str], layout: _Layout) -> tuple[float, float] | None:
    start, end = _time(cells, layout.start), _time(cells, layout.end)
    return None if start is None or end is None else (start, end)


def _find_layout(lines: list[Line], separator: str) -> _Layout | None:
    rows = [_cells(line, separator) for _, line in lines]
    layouts = [_layout_from(rows, separator, start) for start in range(_MOST_CELLS_BEFORE_TIMES + 1)]
    best = max(layouts, key=lambda layout: _evidence(rows, layout))
    return best if _evidence(rows, best) else None


def _layout_from(rows: list[list[str]], separator: str, start: int) -> _Layout:
    """ELAN writes each time in up to three forms, and may add the duration."""

    def is_repeated(column: int) -> bool:
        pairs = [(_time(cells, start), _time(cells, column)) for cells in rows if len(cells) > column + 2]
        same = sum(a is not None and b is not None and (abs(a - b) < 0.002 or abs(a * 1000 - b) < 2) for a, b in pairs)
        return same * 2 > len(rows)

    forms = 1
    while forms < 3 and separator != " " and is_repeated(start + forms):
        forms += 1
    layout = _Layout(separator, start, end=start + forms, text=start + 2 * forms)

    def has_duration(cells: list[str]) -> bool:
        span, duration = _span(cells, layout), _time(cells, layout.text)
        if span is None or duration is None or (separator == " " and cells[layout.text].isdecimal()):
            return False
        return len(cells) > layout.text + forms and abs(span[1] - span[0] - duration) < 0.002

    if sum(map(has_duration, rows)) * 2 > len(rows):
        return _Layout(separator, start, layout.end, text=layout.text + forms)
    return layout


def _evidence(rows: list[list[str]], layout: _Layout) -> int:
    """How much speaks for these cells being times. It is 0 where they may be numbers that were spoken."""
    timed = [(cells, span) for cells in rows if (span := _span(cells, layout))]
    in_order = sum(start < end for _, (start, end) in timed)
    if not in_order or len(timed) * 2 < len(rows) or in_order * 2 < len(timed):
        return 0
    starts = [cells[layout.start].strip() for cells, _ in timed]
    ends = [cells[layout.end].strip() for cells, _ in timed]
    fractions = sum(not all(map(str.isdecimal, times)) for times in (starts, ends))
    spans = [span for _, span in timed]
    following = sum(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    has_words = any(re.search(r"[^\W\d]", "".join(cells[layout.text :]) or cells[0]) for cells, _ in timed)
    tails = ["".join(cells[layout.text :]).strip() for cells, _ in timed]
    if not has_words and (following * 2 < len(timed) - 1 or any("." in tail for tail in tails)):
        is_sure = False  # measurements, such as a time, a pitch and a confidence
    elif layout.separator == "\t":
        is_sure = True
    elif len(timed) > 1:
        is_sure = fractions > 0 or (has_words and following == len(timed) - 1)
    elif fractions:
        is_precise = all(re.search(r"[.,]\d\d", time) for time in (*starts, *ends))
        is_sure = has_words and (layout.separator != " " or (layout.start == 0 and (is_precise or spans[0][0] == 0)))
    else:
        is_sure = layout.start == 0 and starts == ["0"] and spans[0][1] >= _COUNTED_TIMES  # as in TIMIT
    return in_order + following + fractions * len(timed) if is_sure else 0


def _tiers(rows: list[tuple[int, list[str]]], layout: _Layout, header: str, unit: float) -> list[Tier]:
    timed_rows = [cells for _, cells in rows if _span(cells, layout)]
    titles = _cells(header, layout.separator)[layout.text :] if is_elan_header(header) else []
    width = len(titles) or _cells_after_times(timed_rows, layout)
    tails = [_tail(cells, layout, width) for cells in timed_rows[:_SAMPLE_LINES]]
    text_column = max(range(width), key=lambda column: mean(_wordiness(tail[column]) for tail in tails))
    tags = [column for column in range(text_column) if _are_speakers([tail[column] for tail in tails])]
    names = [column for column in range(layout.start) if _are_speakers([cells[column] for cells in timed_rows])]
    tiers: dict[tuple[str, str], Tier] = {}

    def timed_text(name: str = "", participant: str = "") -> TimedText:
        return tiers.setdefault((name, participant), Tier(name, participant or None)).timed

    for number, cells in rows:
        span = _span(cells, layout)
        if span is None:
            timed_text().add(None, None, layout.separator.join(cells).strip(layout.separator), line=number)
            continue
        start, end = (round(time * unit, 9) for time in span)
        tail = _tail(cells, layout, width)
        for title, text in zip(titles, tail, strict=False):  # ELAN can give each tier a column
            timed_text(title.strip()).add(start, end, text, line=number)
        if not titles:
            tier = timed_text(*(cells[column].strip(" []:") for column in names[:2]))
            speaker = tail[tags[0]].strip(" []:") if tags else None
            tier.add(start, end, tail[text_column], line=number, speaker=speaker or None)
    return list(tiers.values())


def _cells_after_times(rows: list[list[str]], layout: _Layout) -> int:
    """A comma before a space, or in only some of the lines, belongs to the text."""
    if layout.separator == " ":
        return 1
    tails = [cells[layout.text :] for cells in rows if "".join(cells[layout.text :]).strip()]
    if layout.separator in ",;":
        return min((1 + sum(not cell.startswith(" ") for cell in tail[1:]) for tail in tails), default=1)
    return Counter(map(len, tails)).most_common(1)[0][0] if tails else 1


def _tail(cells: list[str], layout: _Layout, width: int) -> list[str]:
    """The cells after the times. The last takes in any surplus."""
    last = layout.text + width - 1
    before = cells[layout.text : last]
    rest = cells[last:]
    while rest and not rest[-1].strip():
        rest.pop()
    return [*before, *[""] * (width - 1 - len(before)), layout.separator.join(rest)]


def _wordiness(cell: str) -> float:
    """Spaces and letters of unspaced scripts count most. A file's name counts nothing."""
    if re.fullmatch(r".*[/\\].*\.\w+|\S+\.eaf|\w+_\d+", cell.strip()[:300]):
        return 0
    return len(cell.split()) + unspaced_letters(cell) + sum(map(str.isalpha, cell)) / 100


def _are_speakers(cells: list[str]) -> bool:
    """Or the names of tiers. Ids of cues are numbered and never repeat."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if not names or any(len(name.split()) > 3 or _TIME_CELL.fullmatch(name) for name in names):
        return False
    if re.match(r"(?i)\W?(sp|[sp]\d\d?$)", names[0]):
        return True
    are_numbered = sum(bool(re.search(r"\d", name)) for name in names) * 2 > len(names)
    return not (are_numbered and len(set(names)) == len(names))
