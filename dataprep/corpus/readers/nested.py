"""Turn records with nested values, as JSON and Parquet hold them, into rows of strings."""

import datetime
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.records import BrokenRow, Reading
from dataprep.corpus.text.files import TextFile

Record = dict[str, Any]

BROKEN = "\0broken"  # the key of a record that stands for a line which cannot be read
_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD_LISTS = ("words", "word_segments")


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


def _flat(record: Record) -> Record:
    """`{"audio": {"path": ...}}` has the column `audio.path`."""
    span = record.get("timestamp")
    if isinstance(span, list) and len(span) == 2:  # as the pipelines of transformers write it
        record = {"start": span[0], "end": span[1]} | {key: record[key] for key in record if key != "timestamp"}
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": item for inner, item in value.items()})
        else:
            flat[key] = value
    return flat


def holds_rows(key: str, value: Any) -> bool:
    """Recognisers list each word's times too, but those are no clips."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and key not in _WORD_LISTS


def roles_in(record: Record) -> set[str | None]:
    return set(map(role_of_name, _flat(record)))


def _segments(record: Record) -> list[Record]:
    """A record that has no text of its own but a list of timed segments stands for a row for each."""
    if list not in map(type, record.values()):
        return [record]
    for key, items in record.items():
        if holds_rows(key, items) and all(isinstance(item, dict) for item in items):
            inner = set().union(*map(roles_in, items))
            outer = {name: role_of_name(name) for name in record if name != key}
            if {"start", "text"} <= inner and not {"start", "text"}.intersection(outer.values()):
                replaced = {"end", "duration"} | (inner & {"speaker", "language", "split"})
                shared = {name: record[name] for name, role in outer.items() if role not in replaced}
                return [shared | {key: _flat(item)} for item in items]
    return [record]


def from_records(records: Callable[[], Iterable[Record]], file: TextFile | None = None) -> Reading:
    def flat_records() -> Iterator[Record]:
        return (_flat(segment) for record in records() for segment in _segments(record))

    names = list({name: None for record in flat_records() for name in record if name != BROKEN})

    def rows() -> Iterator[list[str]]:
        for record in flat_records():
            yield BrokenRow([record[BROKEN]]) if BROKEN in record else [as_text(record.get(name)) for name in names]

    return Reading(rows, list(map(as_text, names)), file=file)


def from_lists(rows: list[list[Any]], file: TextFile | None = None) -> Reading:
    return Reading(lambda: ([as_text(cell) for cell in row] for row in rows), file=file)
