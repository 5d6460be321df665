"""Give the cells of a file's rows the names of their columns."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Column, Layout, listed
from dataprep.corpus.readers.delimited import Cells, mended, without_empty_end
from dataprep.corpus.readers.formats import rows_of
from dataprep.corpus.readers.nested import Broken, Record, Row
from dataprep.corpus.records import UnreadableTranscript


class MissingColumn(UnreadableTranscript):
    """The fault is more likely the layout's than the file's."""


def plain(name: str) -> str:
    """` File_Name ` and `filename` are one name, and so are `Durée` and `duree`."""
    name = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))
    return name.translate(str.maketrans("áãçéèíóú", "aaceeiou"))


def header_names(row: Cells) -> Cells:
    return [name.strip().lstrip("#").strip() for name in row]


class NamedRows:
    """A file's rows as records. `keys` are its columns, or None where each record names its own."""

    def __init__(self, file: CorpusFile, layout: Layout) -> None:
        self._layout = layout
        self._header: Cells | None = None
        self.keys: Cells | None = None
        self._rows: Iterator[Row] = islice(rows_of(file, layout), layout.skip_rows, None)
        if layout.format == "lines":
            pattern = re.compile(layout.pattern)
            groups = {number: name for name, number in pattern.groupindex.items()}
            self._name([groups.get(number, "") for number in range(1, pattern.groups + 1)])
        elif layout.format in ("table", "sheet", "json"):
            self._take_header()

    def _take_header(self) -> None:
        layout = self._layout
        first = next((row for row in self._rows if not self._is_blank(row[1])), None)
        cells = first[1] if first and isinstance(first[1], list) else None
        if cells is not None and layout.header:
            self._header = header_names(cells)
        elif first:
            self._rows = chain([first], self._rows)
        if cells is not None:
            names = layout.columns or self._header or len(cells)
            self._name([""] * names if isinstance(names, int) else names)

    def _name(self, names: Cells) -> None:
        self.keys = [
            name if name and name not in names[:place] else f"column_{place + 1}" for place, name in enumerate(names)
        ]

    def _is_blank(self, row: Cells | Record | Broken) -> bool:
        """Or a comment, or a rule under a header."""
        if not isinstance(row, list):
            return False
        is_comment = "".join(row[:1]).lstrip().startswith(tuple(listed(self._layout.comment)))
        return is_comment or not "".join(row).strip(" \t\u00a0-:")

    def key(self, column: Column) -> str | None:
        """None for a column that the file does not have."""
        name = str(column)
        if self.keys is None or (name in self.keys and isinstance(column, str)):
            return name
        if name.isdecimal():
            return self.keys[int(name) - 1] if int(name) - 1 in range(len(self.keys)) else None
        return next((key for key in self.keys if plain(key) == plain(name) != ""), None)

    def required_key(self, column: Column, purpose: str) -> str:
        key = self.key(column)
        if key is None:
            raise MissingColumn(
                f"it has no column {column!r} for {purpose}. Its columns are {', '.join(map(repr, self.keys or []))}; "
                "check the layout's delimiter, header and skip_rows"
            )
        return key

    def __iter__(self) -> Iterator[tuple[int, Record | Broken]]:
        layout, keys = self._layout, self.keys or []
        text_key = self.key(layout.fields.get("text", ""))
        text = keys.index(text_key) if text_key in keys else None
        for place, row in self._rows:
            if not isinstance(row, list):
                yield place, row
                continue
            if (layout.comment or not row or not row[0][:1].isalnum()) and self._is_blank(row):
                continue
            cells = row
            if len(row) != len(keys):
                cells = without_empty_end(row, least=len(keys))
                if layout.lenient:
                    cells = mended(row, len(keys), layout.delimiter, text, has_header=layout.header)
            if len(cells) != len(keys):
                cause = f"has {len(cells)} cells, not {len(keys)}"
                yield place, Broken((layout.delimiter or ", ").join(row), cause=cause)
            elif not self._header or cells[0].strip() != self._header[0] or header_names(cells) != self._header:
                yield place, dict(zip(keys, cells))  # noqa: B905, as `strict` is slow and the lengths are equal
