"""Split lines into cells as their writer meant. The csv module lets one stray quote swallow the rows after it."""

import re
from collections import deque
from collections.abc import Iterator
from functools import cache

from dataprep.corpus.detect.tables.records import Cells, Lines, NamesAudio
from dataprep.corpus.paths import has_audio_extension

SEPARATORS = ("\t", "|", ";", ",")

_KEY = r'(?P<key>"[^"]+"|\S.{0,255}?\.(?i:wav|flac|mp3|m4a|ogg|opus)(?!\S)|\S+)'
_SPACE = r"[^\S\t\n]"  # of any kind, since word processors put a no-break space beside a dash
_DASH_OR_ARROW = re.compile(rf"(?P<key>.+?){_SPACE}(?:[-–]|-+>|→){_SPACE}(?P<text>.*)")
# A long dash also opens a line of dialogue, so it is a separator only where it follows every key.
_LONG_DASH = re.compile(rf"{_KEY}{_SPACE}(?:—|--+){_SPACE}(?P<text>.*)")

# Lists with one key and one text on each line. Each form comes with a sign that a file in that form must have.
_KEYED_FORMS = (
    ("(", re.compile(r'\(\s*(?P<key>\S+)\s+"(?P<text>.*)"\s*\)')),  # Festival
    ("]:", re.compile(r"(?P<key>\S+) \[[\d.]+-[\d.]+\]:(?P<text>.*)")),  # IEMOCAP, with times in the whole dialogue
    (":", re.compile(r"(?P<key>(?:[A-Za-z]:[\\/])?[^:]+):+=?(?P<text>.*)")),  # KsponSpeech has ::
    ("=", re.compile(r"(?P<key>[^=]+)=+>?(?P<text>.*)")),
    *((sign, _DASH_OR_ARROW) for sign in (" - ", " – ", "-> ", " → ")),
    *((sign, _LONG_DASH) for sign in (" — ", " --")),
    (".", re.compile(r"(?P<key>\S+)\s+(?P<start>\d+\.\d+)\s+(?P<end>\d+\.\d+)\s+(?P<text>.*)")),
    ("", re.compile(_KEY + r"\s*(?P<text>.*)")),
    (")", re.compile(r"(?:<s>)?(?P<text>.*?)(?:</s> *)?\((?P<key>[^()\s]+)\)")),  # Sphinx and sclite
)
_LONGEST_CELL = 64 << 20  # characters, which is room for any book
_MOST_COLUMNS = 200


def keyed_forms(first_lines: list[str]) -> list[re.Pattern[str]]:
    """The forms that a file may have, likeliest first, each once."""
    head = " ".join(" ".join(first_lines).split())  # the signs are written with plain spaces
    lines = [line.strip()[:2000] for line in first_lines]
    signalled = dict.fromkeys(form for sign, form in _KEYED_FORMS if sign in head)
    return [form for form in signalled if _fits(form, lines)]


def _fits(form: re.Pattern[str], lines: list[str]) -> bool:
    matches = map(form.fullmatch, lines)
    return all(matches) if form is _LONG_DASH else any(matches)


def keyed_rows(lines: Lines, form: re.Pattern[str]) -> Iterator[Cells]:
    groups = [name for name in ("key", "start", "end", "text") if name in form.groupindex]
    for line in lines():
        found = form.fullmatch(line.strip())
        yield [found[name] for name in groups] if found else [line]


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    escaped = re.escape(separator)
    return re.compile(rf' *"((?:[^"]|"")*+)" *(?={escaped}|\Z)|([^{escaped}]*)')


def _cells(record: str, separator: str) -> Iterator[tuple[str, bool]]:
    """Each cell and whether it was properly quoted. Any other quote is just a character."""
    position = 0
    while position <= len(record) and (found := _cell_pattern(separator).match(record, position)):
        yield (found[2], False) if found[1] is None else (found[1].replace('""', '"'), True)
        position = found.end() + 1


def uses_quotes(lines: Lines, separator: str, names_audio: NamesAudio) -> bool:
    """Tab and pipe files are mostly raw, where `"Hello."` is a quotation, unless some cell shows otherwise."""
    if separator in ",;":
        return True
    for row, quoted in _records(lines(), separator, names_audio):
        if not any(quoted):
            continue
        for cell in (cell for cell, is_quoted in zip(row, quoted, strict=False) if is_quoted):
            if '"' in cell or "\n" in cell or (separator in cell and not _is_doubled(cell, separator)):
                return True
        if len(row) > 1 and any(is_quoted and names_audio(cell) for cell, is_quoted in zip(row, quoted, strict=False)):
            return True
        if len(quoted) > 2 and all(quoted):
            return True
    return False


def _is_doubled(cell: str, separator: str) -> bool:
    """LJSpeech has each text twice, so that `"Yes," he said|"Yes," he said` or `"a" b"|"a" b"` only look quoted."""
    first, _, second = cell.partition(separator)
    return first[:3] == second[:3] or first[-3:] == second[-3:]


def delimited_rows(lines: Lines, separator: str, quoting: bool, names_audio: NamesAudio) -> Iterator[Cells]:
    if not quoting:
        return (line.split(separator) for line in lines())
    return (row for row, _ in _records(lines(), separator, names_audio))


class _Lookahead:
    """Lines that can be looked at before they are taken."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._waiting: deque[str] = deque()

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            yield line
            while self._waiting:
                yield self._waiting.popleft()

    def ahead(self) -> Iterator[str]:
        yield from self._waiting
        for line in self._lines:
            self._waiting.append(line)
            yield line

    def skip(self, count: int) -> None:
        for _ in range(count):
            self._waiting.popleft()


def _records(text: Iterator[str], separator: str, names_audio: NamesAudio) -> Iterator[tuple[Cells, list[bool]]]:
    """Each row, and which of its cells were quoted."""
    lines = _Lookahead(text)
    for line in lines:
        if '"' not in line:
            yield line.split(separator), []
        elif line.count('"') == 2 and line.endswith('"') and f'{separator}"' in line[:-1]:  # the usual case
            before, _, last = line[:-1].partition(f'{separator}"')
            row = [*before.split(separator), last]
            yield row, [False] * (len(row) - 1) + [True]
        else:
            cells = list(_cells(line, separator))
            if _is_open(cells):
                cells = _continued(line, lines, separator, names_audio) or cells
            yield [cell for cell, _ in cells], [quoted for _, quoted in cells]


def _is_open(cells: list[tuple[str, bool]]) -> bool:
    return any(not quoted and cell.lstrip().startswith('"') for cell, quoted in cells)


def _continued(first: str, lines: _Lookahead, separator: str, names_audio: NamesAudio) -> list[tuple[str, bool]] | None:
    """The record that a quoted cell carries over several lines, unless those lines are rows of their own."""
    record = [first]
    size = 0
    filled = 0
    like_rows = 0
    for line in lines.ahead():
        record.append(line)
        size += len(line)
        inside, quote, after = line.replace('""', "").partition('"')
        filled += bool(line.strip())
        like_rows += _is_like_a_row(inside.split(separator), separator, names_audio)
        # In a book, a line may start with a word that is a file's name, but not one line in three.
        if size > _LONGEST_CELL or (like_rows * 3 >= filled and like_rows > (0 if quote else 2)):
            return None
        if not quote:
            continue
        if after.strip(" ")[:1] not in ("", separator):
            return None
        cells = list(_cells("\n".join(record), separator))
        if not any("\n" in cell for cell, quoted in cells if not quoted) and not _is_open(cells):
            lines.skip(len(record) - 1)
            return cells
        opens_another_cell = after.count('"') % 2 == 1
        if not opens_another_cell or len(cells) > _MOST_COLUMNS:
            return None
    return None


def _is_like_a_row(cells: Cells, separator: str, names_audio: NamesAudio) -> bool:
    if len(cells) < 2:
        return False
    has_id = separator in "\t|" and re.fullmatch(r"\S*\d\S*", cells[0][:200])
    return bool(has_id) or any(names_audio(cell) or has_audio_extension(cell) for cell in cells)
