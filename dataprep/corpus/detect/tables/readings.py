"""The ways in which a file of any table format can be read."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.tables.json_shapes import json_layout, outer_columns
from dataprep.corpus.detect.tables.records import Reading, TableFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.readers.delimited import Cells, NamesAudio, quoted_rows
from dataprep.corpus.readers.formats import rows_of, sheets
from dataprep.corpus.readers.nested import Broken, as_text

_WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
_TELLING_LINES = 50
_STRING = re.compile(r'"((?:[^"\\\n]|\\.){1,300})"')
_KEY = r'("[^"]+"|\S.{0,255}?\.(?i:wav|flac|mp3|m4a|ogg|opus)(?!\S)|\S+)'
_SPACE = r"[^\S\t]"  # of any kind, since word processors put a no-break space beside a dash
# A long dash also opens a line of dialogue, so it is a separator only where it follows every key.
_LONG_DASH = rf"{_KEY}{_SPACE}(?:—|--+){_SPACE}(.*)"

# Lists with a key and then a text on each line. Each form comes with a sign that a file in that form must have.
_KEYED_FORMS = (
    ("(", r'\(\s*(\S+)\s+"(.*)"\s*\)'),
    (":", r"((?:[A-Za-z]:[\\/])?[^:]+):+=?(.*)"),
    ("=", r"([^=]+)=+>?(.*)"),
    *((sign, rf"(.+?){_SPACE}(?:[-–]|-+>|→){_SPACE}(.*)") for sign in (" - ", " – ", "-> ", " → ")),
    *((sign, _LONG_DASH) for sign in (" — ", " --")),
    (".", r"(\S+)\s+(\d+\.\d+)\s+(\d+\.\d+)\s+(.*)"),
    ("", _KEY + r"\s*(.*)"),
    (")", r"(?=.*\(([^()\s]+)\)$)(?:<s>)?(.*?)(?:</s> *)?\([^()\s]+\)"),  # the key comes last, in brackets
)


def readings_of(table: TableFile) -> list[list[Reading]]:
    """For each table in the file, its possible readings, likeliest first. Only a workbook has several tables."""
    file = table.file
    known = table.known
    if known.format and next(rows_of(file, known), None):
        first = _reading(file, Layout(format=known.format, pattern=known.pattern, delimiter=known.delimiter))
        return [[first, *_readings_of_text(file)] if first.keyed else [first]]
    if file.extension == "parquet":
        return [[_reading(file, Layout(format="parquet"))]]
    if file.extension in _WORKBOOKS:
        return [[_reading(file, Layout(format="sheet", sheet=name))] for name in sheets(file)]
    if _is_json(table):
        return [[_reading(file, json_layout(file))]]
    return [_readings_of_text(file)]


def readings_of_start(table: TableFile) -> list[Reading] | None:
    """Readings that cost little, of a file that is too long to go through without a reason. Else None."""
    file = table.file
    if file.extension in ("parquet", *_WORKBOOKS):
        return readings_of(table)[0] if file.extension == "parquet" and file.entry.size > 1 << 20 else None
    if not file.text().is_long:
        return None
    if _is_json(table):  # half a document cannot be parsed, but its strings show whether it is about audio
        return [Reading(Layout(), lambda: iter([_STRING.findall(file.text().start)]))]
    return _readings_of_text(file.start_only())


def _is_json(table: TableFile) -> bool:
    return table.is_json or table.file.text().start.startswith('{"')


def _reading(file: CorpusFile, layout: Layout) -> Reading:
    rows = (row for _, row in rows_of(file, layout) if not isinstance(row, Broken))
    first = next(rows, None) if layout.format not in ("table", "lines") else None
    if not isinstance(first, dict):
        return Reading(layout, partial(_cells, file, layout, []))
    columns = dict.fromkeys(first)
    if layout.format != "parquet":
        columns |= {name: None for row in rows if isinstance(row, dict) for name in row}
    names = [name for name in columns if name not in outer_columns(layout, columns)]
    return Reading(layout, partial(_cells, file, layout, names), list(map(as_text, names)))


def _cells(file: CorpusFile, layout: Layout, names: Cells) -> Iterator[Cells]:
    for _, row in rows_of(file, layout):
        if isinstance(row, dict):
            yield [as_text(row.get(name)) for name in names]
        else:
            yield [row.content] if isinstance(row, Broken) else row


def _readings_of_text(file: CorpusFile) -> list[Reading]:
    text = file.text()
    lines = [line[:2000] for line in islice(filter(str.strip, text.first_lines), _TELLING_LINES)]
    head = "\n".join(lines)
    may_have_quotes = text.is_long or '"' in text.start
    layouts = []
    for separator in filter(head.__contains__, "\t|;,"):
        quoting = separator in ",;" or (may_have_quotes and uses_quotes(text.lines(), separator, file.names_audio))
        layouts.append(Layout(format="table", delimiter=separator, quoting=quoting))
    head = " ".join(head.split())  # the signs are written with plain spaces
    for form in dict.fromkeys(form for sign, form in _KEYED_FORMS if sign in head):
        fits = (re.fullmatch(form, line.strip()) for line in lines)
        if all(fits) if form is _LONG_DASH else any(fits):
            layouts.append(Layout(format="lines", pattern=form))
    return [_reading(file, layout) for layout in layouts]


def uses_quotes(lines: Iterator[str], separator: str, names_audio: NamesAudio) -> bool:
    """Tab and pipe files are mostly raw, where `"Hello."` is a quotation, unless some cell shows otherwise."""
    if separator in ",;":
        return True
    for _, row, quoted in quoted_rows(lines, separator, names_audio):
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
