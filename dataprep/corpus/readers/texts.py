"""Take from each record the further texts that its layout names, such as a translation."""

from contextlib import suppress
from typing import Any

from dataprep.corpus.layout import Layout
from dataprep.corpus.readers.columns import MissingColumn, NamedRows
from dataprep.corpus.readers.nested import Record, as_text, search, unflat
from dataprep.corpus.records import Texts


class TextColumns:
    def __init__(self, layout: Layout, rows: NamedRows) -> None:
        self._texts = layout.texts
        self._has_paths = layout.format == "json" and rows.keys is None
        self._keys = {
            name: [rows.required_key(column, f"texts.{name}") for column in text.columns]
            for name, text in layout.texts.items()
        }
        self.used = {key for keys in self._keys.values() for key in keys}
        self.unseen = set(self.used)  # no record has had these

    def of(self, record: Record) -> Texts:
        texts: Texts = {}
        for name, keys in self._keys.items():
            cells = (cell for key in keys for cell in self._cells(record, key))
            found = [text for cell in cells if (text := as_text(cell).strip())]
            if len(found) > 1 and not self._texts[name].is_list:
                raise MissingColumn(f"{keys[0]!r} holds several texts; add `list = true` to texts.{name}")
            if found:
                texts[name] = found if self._texts[name].is_list else found[0]
        return texts

    def _cells(self, record: Record, key: str) -> list[Any]:
        value = record.get(key)
        if key not in record and self._has_paths:
            with suppress(ValueError):
                value = search(key)(unflat(record))
        if key in record or value is not None:
            self.unseen.discard(key)
        return value if isinstance(value, list) else [value]
