"""JSON and JSON Lines, whose records a JMESPath finds."""

import datetime
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.records import UnreadableTranscript


class Broken(NamedTuple):
    """A row that cannot be read."""

    content: str  # or the reason why
    has_bad_times: bool = False
    cause: str = "does not fit its layout"


Record = dict[str, Any]
Row = tuple[int, list[str] | Record | Broken]  # with its line, or its number in a document

# Numbers stay as they were written, since speaker 0019 is no quantity.
JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name, strict=False
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():  # a spreadsheet holds speaker 19 as 19.0
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, bool | list | dict):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)


def flat(record: Record) -> Record:
    """`{"audio": {"path": ...}}` has the column `audio.path`."""
    if dict not in map(type, record.values()):
        return record
    columns = {}
    for key, value in record.items():
        if isinstance(value, dict):
            columns.update({f"{key}.{inner}": item for inner, item in value.items()})
        else:
            columns[key] = value
    return columns


def unflat(record: Record) -> Record:
    """As it was before it was made flat."""
    nested: dict[str, Any] = {}
    for name, value in record.items():
        *outer, last = name.split(".")
        inner = nested
        for key in outer:
            inner = inner.setdefault(key, {}) if isinstance(inner.get(key, {}), dict) else {}
        inner[last] = value
    return nested


def json_document(file: CorpusFile, layout: Layout | None = None) -> Any:
    """The file's one value, or None if it has a value on each line."""
    if "json" not in file.parsed:
        text = file.text(layout)
        lines = list(islice(filter(str.strip, text.first_lines), 20))
        sound = (not isinstance(_json_line(line), Broken) for line in lines)
        try:
            file.parsed["json"] = None if not lines or (lines[1:] and next(sound)) else JSON.decode(text.read())
        except (ValueError, RecursionError) as error:
            if not any(sound):
                raise UnreadableTranscript(f"it is not valid JSON: {error}; correct that place") from None
            file.parsed["json"] = None
    return file.parsed["json"]


def _json_line(line: str) -> Any:
    try:
        value = JSON.decode(line.strip().rstrip(","))
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict | list) else Broken(line)


def json_values(file: CorpusFile, layout: Layout) -> Iterator[tuple[int, Any]]:
    """What `records` finds in the document, or in each line."""
    document = json_document(file, layout)
    if document is not None:
        yield from enumerate(_records_in(document, layout.records), start=1)
        return
    for number, line in enumerate(file.text(layout).lines(), start=1):
        value = _json_line(line) if line.strip() else None
        if layout.records and value and not isinstance(value, Broken):
            yield from ((number, record) for record in _records_in(value, layout.records))
        elif value:
            yield number, value


def _records_in(value: Any, path: str) -> list[Any]:
    found = search(path)(value) if path else value
    return found if isinstance(found, list) else [found] if found else []


def json_rows(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    for place, value in json_values(file, layout):
        if isinstance(value, list):
            yield place, list(map(as_text, value))
        elif not isinstance(value, dict):
            yield place, value if isinstance(value, Broken) else Broken(as_text(value))
        elif isinstance(items := value.get(layout.each), list):
            for item in items:
                yield place, flat(value | {layout.each: flat(item) if isinstance(item, dict) else item})
        else:
            yield place, flat(value)


@cache
def search(path: str) -> Callable[[Any], Any]:
    """Raises ValueError if the path is no JMESPath."""
    from dataprep.corpus.readers.json_paths import compiled

    return compiled(path)
