"""Find where the rows lie in JSON, in the shapes that people and pandas write."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.records import SAMPLE_ROWS
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import has_audio_extension
from dataprep.corpus.readers.nested import Record, as_text, flat, json_document, json_values
from dataprep.corpus.splits import SPLIT_FOLDER

_WORD_LISTS = ("words", "word_segments")  # recognisers list each word's times too, but those are no clips


def json_layout(file: CorpusFile) -> Layout:
    document = json_document(file)
    records = _path_to_rows(document) if isinstance(document, dict) else ""
    rows = (row for _, row in json_values(file, Layout(records=records)) if isinstance(row, dict))
    sample = list(islice(rows, SAMPLE_ROWS))
    if document is not None and sample and _has_timestamp(sample[0]):
        records = f"{records}[].merge(@, {{start: timestamp[0], end: timestamp[1]}})"
    return Layout(format="json", records=records, each=next(filter(None, map(_key_of_segments, sample)), ""))


def _has_timestamp(record: Record) -> bool:
    """As the pipelines of transformers write it."""
    return isinstance(record.get("timestamp"), list) and len(record["timestamp"]) == 2


def _holds_rows(key: str, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and key not in _WORD_LISTS


def _roles_in(record: Record) -> set[str | None]:
    return set(map(role_of_name, flat(record))) | ({"start"} if _has_timestamp(record) else set())


def _key_of_segments(record: Record) -> str | None:
    """A record that has no text of its own but a list of timed segments stands for a row for each."""
    for key, items in record.items():
        if _holds_rows(key, items) and all(isinstance(item, dict) for item in items):
            outer = {role_of_name(name) for name in record if name != key}
            if {"start", "text"} <= set().union(*map(_roles_in, items)) and outer.isdisjoint(("start", "text")):
                return key
    return None


def outer_columns(layout: Layout, names: Iterable[str]) -> set[str]:
    """Those of a recording whose segments know better."""
    inner = {name for name in names if layout.each and name.startswith(layout.each + ".")}
    replaced = {"end", "duration"} | (set(map(role_of_name, inner)) & {"speaker", "language", "split"})
    return {name for name in names if inner and name not in inner and role_of_name(name) in replaced}


def _path_to_rows(document: Record) -> str:
    """Empty where the document is the one row."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return "[[columns], data][]"
    if document and all(SPLIT_FOLDER.fullmatch(key) and _are_names(value) for key, value in document.items()):
        return "items(@)[].spread(value[].{file: @}, {split: key})[]"
    lists = [key for key, value in document.items() if _holds_rows(key, value)]
    has_text = any(role_of_name(key, exact=True) == "text" and key not in lists for key in document)
    if has_text:  # it is better than its parts, unless they are clips
        lists = [key for key in lists if _are_clips(document[key])]
    if lists:
        return _path_to_lists(document, lists)
    if sum(role_of_name(key, exact=True) is not None for key in document) * 3 >= len(document):
        are_columns = values and any(all(isinstance(value, kind) for value in values) for kind in (list, dict))
        return "transpose(@)" if are_columns else ""
    if len(document) == 1:
        ((key, inner),) = document.items()
        if isinstance(inner, dict) and not has_audio_extension(key) and not any(map(role_of_name, inner)):
            return " | ".join(filter(None, (_quoted(key), _path_to_rows(inner))))
    if has_text:
        return ""
    if sum(isinstance(value, dict) for value in values) * 2 >= len(values):
        return "items(@)[?type(value) == 'object'].merge({key: key}, value)"
    return "items(@)"


def _are_clips(rows: list[Any]) -> bool:
    """They say where they are, and are more than single words."""
    roles = _roles_in(rows[0])
    if "start" not in roles or "audio" in roles:
        return not roles.isdisjoint(("audio", "id"))
    texts = [as_text(row.get("text", row.get("word"))).strip() for row in rows[:50] if isinstance(row, dict)]
    are_words = all(text and " " not in text and len(text) <= (30 if text.isascii() else 3) for text in texts)
    return "id" in roles or not (are_words and ("word" in rows[0] or len(rows) > 2))


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _path_to_lists(document: Record, lists: list[str]) -> str:
    """The rows lie under one name such as "segments", or under each split's or recording's name."""
    audio = [_quoted(key) for key, value in document.items() if role_of_name(key) == "audio" and isinstance(value, str)]
    shared = [f"{name}: {name}" for name in audio]
    column = "split" if all(map(SPLIT_FOLDER.fullmatch, lists)) else "key"
    is_keyed = column == "split" or len(lists) > 1 or has_audio_extension(lists[0])
    if (
        is_keyed
        and not shared
        and len(lists) == sum(isinstance(value, list) and bool(value) for value in document.values())
    ):
        return f"items(@)[?type(value) == 'array'].spread(value, {{{column}: key}})[]"
    paths = []
    for key in lists:
        name = json.dumps(key).replace("`", "\\`")
        fields = [*shared, f"{column}: `{name}`"] if is_keyed else shared
        paths.append(f"spread({_quoted(key)}, {{{', '.join(fields)}}})" if fields else _quoted(key))
    return f"[{', '.join(paths)}][]" if is_keyed else paths[0]


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)
