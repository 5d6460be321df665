"""JSON and JSON Lines, in the shapes that people and pandas write."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from dataprep.corpus.context import Context
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.records import Reading, Table
from dataprep.corpus.paths import folder_of, has_audio_extension, name_of
from dataprep.corpus.readers.nested import (
    BROKEN,
    Record,
    as_text,
    from_lists,
    from_records,
    holds_rows,
    roles_in,
)
from dataprep.corpus.readers.toolkits import lhotse_file, plain_rows
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.splits import SPLIT_FOLDER
from dataprep.corpus.text.evidence import is_nested
from dataprep.corpus.text.files import TextFile

# Numbers stay as they were written, since speaker 0019 is no quantity.
_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name, strict=False
)
_STRING = re.compile(r'"((?:[^"\\\n]|\\.){1,300})"')
_TRIED_LINES = 20


def is_json(table: Table, text: TextFile) -> bool:
    return table.is_json or text.start.startswith('{"')


def start_of_json(text: TextFile) -> Reading:
    """Half a document cannot be parsed, but its strings show whether it is about audio. They make one row."""
    return Reading(lambda: iter([_STRING.findall(text.start)]))


def json_reading(table: Table, text: TextFile, context: Context) -> Reading:
    first_lines = [line for line in text.first_lines[: _TRIED_LINES * 5] if line.strip()][:_TRIED_LINES]
    has_a_record_to_a_line = len(first_lines) > 1 and BROKEN not in _json_line(first_lines[0])
    if not has_a_record_to_a_line:
        try:
            return _reading_of_document(_JSON.decode(text.read()), table, text, context)
        except (ValueError, RecursionError) as error:
            with suppress(ValueError, RecursionError):
                if first_lines and all(line.startswith("[") for line in first_lines):
                    return from_lists([_JSON.decode(line) for line in text.lines() if line.startswith("[")], text)
            if first_lines and all(BROKEN in _json_line(line) for line in first_lines):
                raise UnreadableTranscript(f"it is not valid JSON: {error}; correct that place") from None
    recordings = _lhotse_recordings(table, context)
    return from_records(lambda: _plain(map(_json_line, filter(str.strip, text.lines())), recordings), text)


def label_studio_reading(text: TextFile) -> Reading | None:
    """Where a recording has regions, Label Studio's CSV holds them as JSON in its cells."""
    header = text.first_lines[0]
    if "annotation_id" not in header or "annotator" not in header or '"[{""' not in text.start:
        return None

    def records() -> Iterator[Record]:
        try:
            for row in csv.DictReader(line + "\n" for line in text.lines()):
                yield {
                    name: _JSON.decode(cell) if is_nested(cell or "") else cell for name, cell in row.items() if name
                }
        except (csv.Error, ValueError) as error:
            raise UnreadableTranscript(f"it is damaged ({error}); export it again, as JSON") from None

    return from_records(lambda: _plain(records(), recordings={}), text)


def _reading_of_document(document: Any, table: Table, text: TextFile, context: Context) -> Reading:
    known = plain_rows(document) if isinstance(document, dict) else None
    rows: list[Any] = _table_in(document) if known is None else known
    if all(isinstance(row, list) for row in rows):
        return from_lists(rows, text)
    records = [row if isinstance(row, dict) else {BROKEN: as_text(row)} for row in rows]
    recordings = _lhotse_recordings(table, context)
    return from_records(lambda: _plain(records, recordings), text)


def _plain(records: Iterable[Record], recordings: dict[str, Record]) -> Iterator[Record]:
    for record in records:
        if recordings and (recording := recordings.get(as_text(record.get("recording_id")))):
            with suppress(LookupError, TypeError, ValueError):
                record = record | lhotse_file(recording, record.get("channel", "0"))
        rows = plain_rows(record)
        yield from [record] if rows is None else rows


def _lhotse_recordings(table: Table, context: Context) -> dict[str, Record]:
    """Lhotse's supervisions name a recording by its id, and the manifest beside them has its file."""
    name = name_of(table.name)
    entry = context.listing.texts.get(folder_of(table.name) + name.replace("supervisions", "recordings"))
    if entry is None or "supervisions" not in name:
        return {}
    records = map(_json_line, context.open_text(entry).lines())
    return {as_text(record.get("id")): record for record in records if "sources" in record}


def _json_line(line: str) -> Record:
    try:
        record = _JSON.decode(line.strip().rstrip(","))
    except (ValueError, RecursionError):
        record = None
    return record if isinstance(record, dict) else {BROKEN: line}


def _table_in(document: Any) -> list[Any]:
    """The rows of a JSON document."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if document and all(SPLIT_FOLDER.fullmatch(key) and _are_names(value) for key, value in document.items()):
        return [{"file": name, "split": split} for split, names in document.items() for name in names]
    lists = {key: value for key, value in document.items() if holds_rows(key, value)}
    has_text = any(role_of_name(key, exact=True) == "text" and key not in lists for key in document)
    if has_text:  # it is better than its parts, unless they are clips
        lists = {key: rows for key, rows in lists.items() if _are_clips(rows)}
    if lists:
        return _rows_of_lists(document, lists)
    known_names = sum(role_of_name(key, exact=True) is not None for key in document)
    if document and known_names * 3 >= len(document):
        return _rows_of_columns(document)
    if len(document) == 1:
        ((key, inner),) = document.items()
        is_wrapper = isinstance(inner, dict) and not has_audio_extension(key) and not any(map(role_of_name, inner))
        if is_wrapper:
            return _table_in(inner)
    if has_text:
        return [document]
    return [{"key": key} | (value if isinstance(value, dict) else {"value": value}) for key, value in document.items()]


def _are_clips(rows: list[Any]) -> bool:
    """They say where they are, and are more than single words."""
    roles = roles_in(rows[0])
    if "start" not in roles or "audio" in roles:
        return not roles.isdisjoint(("audio", "id"))
    texts = [as_text(row.get("text", row.get("word"))).strip() for row in rows[:50] if isinstance(row, dict)]
    are_words = all(text and " " not in text and len(text) <= (30 if text.isascii() else 3) for text in texts)
    return "id" in roles or not (are_words and ("word" in rows[0] or len(rows) > 2))


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _rows_of_lists(document: Record, lists: dict[str, list[Any]]) -> list[Any]:
    """The rows lie under one name such as "segments", or under each split's or recording's name."""
    audio = {key: value for key, value in document.items() if role_of_name(key) == "audio" and isinstance(value, str)}
    is_keyed = len(lists) > 1 or any(map(has_audio_extension, lists))
    rows = []
    for key, items in lists.items():
        shared = dict(audio)
        if SPLIT_FOLDER.fullmatch(key):
            shared["split"] = key
        elif is_keyed:
            shared["key"] = key
        rows += [shared | item if isinstance(item, dict) else item for item in items]
    return rows


def _rows_of_columns(document: Record) -> list[Record]:
    """The keys are column names, each with a list of cells, a map of cells, or the one row's cell."""
    columns = list(document.values())
    if all(isinstance(column, list) for column in columns):
        return [dict(zip(document, row, strict=False)) for row in zip(*columns, strict=False)]
    if all(isinstance(column, dict) for column in columns):
        return [{name: column.get(key) for name, column in document.items()} for key in columns[0]]
    return [document]
