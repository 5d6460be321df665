"""Files with one cue to a line, in any separator: Audacity, ELAN's exports, aeneas, Fisher, HTK, Whisper's console."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from msgspec.structs import replace

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.proposals import Proposal
from dataprep.corpus.detect.tables.readings import uses_quotes
from dataprep.corpus.detect.tiers import with_chosen_tiers
from dataprep.corpus.layout import Column, Layout
from dataprep.corpus.readers.delimited import Cells, delimited_rows
from dataprep.corpus.text.evidence import unspaced_letters
from dataprep.corpus.times import is_elan_header, parse_seconds

_TIME = r"\d{1,12}(?::\d\d?){0,2}(?:[.,．]\d{1,18})?(?:[eE][-+]?\d\d?)?s?"
_TIME_CELL = re.compile(_TIME)
_TWO_TIMES = re.compile(r"\d\D{1,8}\d")
_CLOCK = r"(\d(?:[\d:.,]*\d)?s?)"
# Each has a speaker, two times and a text: `[00:01.5 --> 00:03.0] text` and `0:01.5 - 0:03.0 text`.
_SPANS = (
    rf"(?:\[?(\S{{1,80}}?)[]:]*\s+)?[\[(]\s*{_CLOCK}(?:\s*(?:--?>|[-–→])\s*|,? +){_CLOCK}\s*[\])]:?(.*)",
    rf"(){_CLOCK}\s*(?:--?>|[-–→])\s*{_CLOCK}(?::|\s|$)(.*)",
)
_SIDE = r"(?s)^(?P<side>(?P<channel>[AB])\d?):(?:\s+|$)(?P<text>.*)"
_COMMENT = ("#", ";;", "\\", '"#', '"\\', "```")  # Audacity gives a label's frequencies after a backslash
_SEPARATORS = ("\t", "|", ";", ",", " ")
_MOST_CELLS_BEFORE_TIMES = 3
_SAMPLE_LINES = 100
_COUNTED_TIMES = 1000  # whole numbers that get this large count samples or milliseconds


class _Places(NamedTuple):
    separator: str
    start: int
    end: int
    text: int  # the first cell after the times
    last: str = "end"  # or "duration", if that is what the column `end` holds


def label_proposals(file: CorpusFile) -> list[Proposal] | None:
    """None for text that is not timed in this way."""
    if not _TWO_TIMES.search(file.text().start, 0, 4000):
        return None
    all_lines = [line.strip() for line in file.text().first_lines]
    lines = [line for line in all_lines if line and not line.startswith(_COMMENT)]
    draft = Layout(
        comment=[sign for sign in _COMMENT if any(line.startswith(sign) for line in all_lines)],
        header=False,
        extra=False,
        # Audacity works on decoded samples. It is the only one to write six decimals and tabs.
        clock="samples" if re.match(r"\d+[.,]\d{6}\t|\[", file.text().start.lstrip()) else None,
        remove=["annotation", "names"],
        screen=True,
        rank="sidecar" if file.extension in ("txt", "lab", "trn") else None,
    )
    spans = _spans_before_text(lines, draft)
    layouts, is_counted = (spans, False) if spans else _in_cells(file, draft)
    if not layouts:
        return None
    # Without a known unit, any will do that is too coarse to make phones of words.
    units = file.context.settings.units_per_second if is_counted else None
    layouts = with_chosen_tiers(file, [replace(layout, units_per_second=units or 1.0) for layout in layouts])
    if is_counted and not units:
        if layouts and len(lines) > 1 and not layouts[0].words:
            file.context.findings.note(
                f"The times in .{file.extension} files are not seconds, so their recordings were not cut. "
                "To cut them, say how many make a second, as with --set transcripts.units_per_second=1000."
            )
        layouts = [_without_times(layout) for layout in layouts]
    return [Proposal(layout, is_guess=True) for layout in layouts]


def _without_times(layout: Layout) -> Layout:
    fields = {role: column for role, column in layout.fields.items() if role in ("text", "tier")}
    return replace(layout, fields=fields, words=True, pause=Layout().pause, rank="sidecar", clock=None)


def _spans_before_text(lines: list[str], draft: Layout) -> list[Layout]:
    if len(lines) == 1 and not re.search(r"^\S*\s*[\[(]|>", lines[0]):  # 9:00 - 10:30 suits me
        return []
    for pattern in _SPANS:
        spans = filter(None, (re.fullmatch(pattern, line) for line in lines))
        sure = [span for span in spans if not (span[2].isdecimal() and span[3].isdecimal())]
        if sure and len(sure) * 2 >= len(lines):
            fields: dict[str, Column] = {"start": 2, "end": 3, "text": 4}
            fields |= {"speaker": 1} if _are_speakers([span[1] or "" for span in sure]) else {}
            layout = replace(draft, format="lines", pattern=pattern, fields=fields)
            return [_with_sides(layout, [span[4] for span in sure])]
    return []


def _in_cells(file: CorpusFile, draft: Layout) -> tuple[list[Layout], bool]:
    """A layout for each column of text, and whether the times count units other than seconds."""
    lines = file.text().first_lines
    numbered = [(n, line) for n, line in enumerate(lines, start=1) if line.strip() and line.lstrip()[0] not in "#\\"]
    skip_rows, header = _header(numbered[:-1][:5])
    for separator in _SEPARATORS:
        quoting = (
            separator != " " and '"' in file.text().start and uses_quotes(iter(lines), separator, file.names_audio)
        )
        split = delimited_rows(iter(lines[skip_rows:]), separator, quoting, file.names_audio)
        rows = [
            row for _, row in split if "".join(row).strip() and not separator.join(row).lstrip().startswith(_COMMENT)
        ]
        sample = rows[:_SAMPLE_LINES]
        tried = [_layout_from(sample, separator, start) for start in range(_MOST_CELLS_BEFORE_TIMES + 1)]
        tried += [places._replace(last="duration") for places in tried]
        best = max(tried, key=lambda layout: _evidence(sample, layout))
        if _evidence(sample, best):
            timed = [cells for cells in rows if _span(cells, best)]
            ends = [cells[best.end].strip() for cells in timed]
            is_counted = all(end.isdecimal() for end in ends) and max(map(int, ends)) >= _COUNTED_TIMES
            draft = replace(draft, format="table", delimiter=separator, quoting=quoting, skip_rows=skip_rows)
            titles = header.split(separator)[best.text :] if is_elan_header(header) else []
            return _with_fields(replace(draft, lenient=True), timed, best, titles), is_counted
    return [], False


def _header(lines: list[tuple[int, str]]) -> tuple[int, str]:
    """Its number and its text, if there is one. The lines before it are titles."""
    for place, (number, line) in enumerate(lines):
        is_first_or_elan = place == 0 or is_elan_header(line)
        if is_first_or_elan and re.search(r"(?i)\b(begin|start|onset)", line) and not _TWO_TIMES.search(line):
            return number, line.rstrip()
    return 0, ""


def _with_fields(draft: Layout, rows: list[Cells], found: _Places, titles: list[str]) -> list[Layout]:
    width = found.text + (len(titles) or _cells_after_times(rows, found))
    columns = list(zip(*([*cells, *[""] * width][:width] for cells in rows), strict=True))
    times: dict[str, Column] = {"start": found.start + 1, found.last: found.end + 1}
    draft = replace(draft, columns=width)
    if titles:  # ELAN can give each tier a column
        tiers = enumerate(titles, start=found.text + 1)
        return [replace(draft, fields=times | {"text": n}, values={"tier": title.strip(' "')}) for n, title in tiers]
    after = range(found.text, width)
    if found.start == 1 and not any("".join(columns[column]).strip() for column in after):
        return [replace(draft, columns=found.text, fields={"text": 1} | times)]
    text = max(after, key=lambda column: mean(map(_wordiness, columns[column][:_SAMPLE_LINES])))
    before = [column for column in range(found.start) if _are_speakers(columns[column])]
    tags = [column for column in range(found.text, text) if _are_speakers(columns[column])]
    names = dict(zip(("tier", "speaker"), before, strict=False)) | dict(zip(["speaker"], tags, strict=False))
    marked = [role for role, column in names.items() if re.search(r"[][:]", "".join(columns[column]))]
    fields = times | {role: column + 1 for role, column in (names | {"text": text}).items()}
    layout = replace(draft, fields=fields, replace={role: {r"^\[|[]:]+$": ""} for role in marked})
    return [_with_sides(layout, columns[text])]


def _with_sides(layout: Layout, texts: Sequence[str]) -> Layout:
    """In the transcript of a call, `A:` and `B:` are its two channels. Side A of one call is not that of another."""
    if sum(bool(re.match(_SIDE, text.strip())) for text in texts) * 2 <= len(texts):
        return layout
    return replace(layout, extract={"text": _SIDE}, values={"speaker": "{name}-{side}"})


def _time(cells: list[str], column: int) -> float | None:
    cell = cells[column].strip() if column < len(cells) else ""
    return parse_seconds(cell) if _TIME_CELL.fullmatch(cell) else None


def _span(cells: list[str], layout: _Places) -> tuple[float, float] | None:
    start, end = _time(cells, layout.start), _time(cells, layout.end)
    if start is None or end is None:
        return None
    return start, end if layout.last == "end" else round(start + end, 6)


def _layout_from(rows: list[Cells], separator: str, start: int) -> _Places:
    """ELAN writes each time in up to three forms, and may add the duration."""

    def is_repeated(column: int) -> bool:
        pairs = [(_time(cells, start), _time(cells, column)) for cells in rows if len(cells) > column + 2]
        same = sum(a is not None and b is not None and (abs(a - b) < 0.002 or abs(a * 1000 - b) < 2) for a, b in pairs)
        return same * 2 > len(rows)

    forms = 1
    while forms < 3 and separator != " " and is_repeated(start + forms):
        forms += 1
    layout = _Places(separator, start, end=start + forms, text=start + 2 * forms)

    def has_duration(cells: list[str]) -> bool:
        span, duration = _span(cells, layout), _time(cells, layout.text)
        if span is None or duration is None or (separator == " " and cells[layout.text].isdecimal()):
            return False
        return len(cells) > layout.text + forms and abs(span[1] - span[0] - duration) < 0.002

    if sum(map(has_duration, rows)) * 2 > len(rows):
        return _Places(separator, start, layout.end, text=layout.text + forms)
    return layout


def _evidence(rows: list[Cells], layout: _Places) -> int:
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
    if layout.last == "duration":  # there are no other times, none marks a point, and none runs into the next
        others = (cell.strip() for cells in rows for cell in (*cells[: layout.start], *cells[layout.end + 1 :][:1]))
        are_alone = not any(_TIME_CELL.fullmatch(cell) and not cell.isdecimal() for cell in others)
        has_points = any(start == end for start, end in zip(starts, ends, strict=True))
        are_in_turn = in_order == len(rows) == following + 1 > 1
        is_sure = are_alone and are_in_turn and not has_points and has_words and fractions > 0
    elif not has_words and (following * 2 < len(timed) - 1 or any("." in tail for tail in tails)):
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


def _cells_after_times(rows: list[Cells], layout: _Places) -> int:
    """A comma before a space, or in only some of the lines, belongs to the text."""
    if layout.separator == " ":
        return 1
    tails = [cells[layout.text :] for cells in rows if "".join(cells[layout.text :]).strip()]
    if layout.separator in ",;":
        return min((1 + sum(not cell.startswith(" ") for cell in tail[1:]) for tail in tails), default=1)
    return Counter(map(len, tails)).most_common(1)[0][0] if tails else 1


def _wordiness(cell: str) -> float:
    """Spaces and letters of unspaced scripts count most. A file's name counts nothing."""
    if re.fullmatch(r".*[/\\].*\.\w+|\S+\.eaf|\w+_\d+", cell.strip()[:300]):
        return 0
    return len(cell.split()) + unspaced_letters(cell) + sum(map(str.isalpha, cell)) / 100


def _are_speakers(cells: Sequence[str]) -> bool:
    """Or the names of tiers. Ids of cues are numbered and never repeat."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if not names or any(len(name.split()) > 3 or _TIME_CELL.fullmatch(name) for name in names):
        return False
    if re.match(r"(?i)\W?(sp|[sp]\d\d?$)", names[0]):
        return True
    are_numbered = sum(bool(re.search(r"\d", name)) for name in names) * 2 > len(names)
    return not (are_numbered and len(set(names)) == len(names))
