"""A table with audio in its rows, as Hugging Face writes them. It counts as a folder of clips with one table."""

import json
import posixpath
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import pyarrow

from dataprep.sources.archives.base import COPY_AGAIN, Archive, Contents, Member, Visit
from dataprep.sources.archives.cells import AudioColumn, Cell, extension_by_content, possible_audio
from dataprep.sources.entries import Address, BadMember
from dataprep.wording import some

Record = dict[str, Any]

_TABLE_NAME = "metadata.jsonl"
_TABLE_ADDRESS = Address(offset=-1)
_LONGEST_NAME = 200  # in characters
_NAMES_OF_SAMPLES = ("audio", "array", "audio_array", "samples", "signal", "speech", "wav", "waveform")
_TERABYTES = re.compile(r"size \d{13}")  # only a damaged length asks for so much memory
_EXTENSIONS = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".sph", ".aiff", ".webm", ".mp4")


class RowGroup(NamedTuple):
    """Rows that are read together."""

    number: int
    first_row: int
    audio_bytes: int  # of them all
    records: list[Record]  # their cells, without lists and bytes


class RowArchive(Archive):
    format_name: str
    _table: list[bytes]  # its lines, during a scan
    _cursor: "_Cursor | None" = None

    @property
    @abstractmethod
    def schema(self) -> Any: ...

    @abstractmethod
    def groups(self, column: AudioColumn | None, contents: Contents) -> Iterator[RowGroup]:
        """Those that are whole. `contents` is told of the others."""

    @abstractmethod
    def batches(self, column: AudioColumn, group: int | None) -> Iterator[Any]:
        """The column's fields, in one group of rows or in all."""

    def audio_cells(self, column: AudioColumn, group: int | None) -> Iterator[Cell]:
        """One for each row, in one group or in all."""
        with self.blaming_the_file():
            for batch in self.batches(column, group):
                yield from (partial(column.audio_at, batch, row) for row in range(batch.num_rows))

    def scan_without_audio(self, contents: Contents, visit: Visit) -> None:
        self._add_table([record for group in self.groups(None, contents) for record in group.records], contents, visit)

    def scan(self, visit: Visit) -> Contents:
        contents = Contents("parquet")
        try:
            with self.blaming_the_file():
                audio_columns = self._audio_columns
        except BadMember as error:
            contents.refuse("", str(error))
            return contents
        if not audio_columns:
            self.scan_without_audio(contents, visit)
            return contents
        used, *others = audio_columns
        if others:
            unused = some([column.name for column in others])
            contents.notes.append(f"the audio is that of the column {used.name}. That of {unused} is not used.")
        members, records = self._list_rows(contents, used)
        for member, record in zip(members, records, strict=True):
            contents.add(member)
            record.pop("audio_filepath", None)
        if any(records):
            named = ({"audio_filepath": member.name, **cells} for member, cells in zip(members, records, strict=True))
            self._add_table(named, contents, visit)
        return contents

    def blocks(self, address: Address, size: int) -> Iterator[bytes]:
        if address == _TABLE_ADDRESS:
            yield from self._table
            return
        with self.blaming_the_file():
            column, cursor = self._used_column, self._cursor
            if cursor is None or cursor.group != address.offset or cursor.row > address.row:
                cursor = self._cursor = _Cursor(address.offset, self.audio_cells(column, address.offset))
            audio = cursor.take(address.row)()
        if audio is None:
            raise BadMember("its row holds no audio bytes; write the dataset again with its files embedded")
        yield audio

    def records_of(self, table: Any) -> list[Record]:
        columns = {name: self._cells(name, table[name]) for name in table.column_names}
        return [{name: cells[row] for name, cells in columns.items()} for row in range(table.num_rows)]

    @contextmanager
    def blaming_the_file(self) -> Iterator[None]:
        """Arrow reports bad data as an OSError too, but without the number that a fault of the machine has."""
        try:
            yield
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            lacks_memory = isinstance(error, MemoryError) and not _TERABYTES.search(str(error))
            if lacks_memory or getattr(error, "errno", None):
                raise
            cause = " ".join(str(error).split()).rstrip(".")
            raise BadMember(f"the {self.format_name} file is cut off or damaged ({cause}); {COPY_AGAIN}") from None

    @cached_property
    def _features(self) -> dict[str, Record]:
        """What Hugging Face says of each column."""
        try:
            features = json.loads(self.schema.metadata[b"huggingface"])["info"]["features"]
            return {name: feature for name, feature in features.items() if isinstance(feature, dict)}
        except (TypeError, LookupError, ValueError, AttributeError):
            return {}

    @cached_property
    def _audio_columns(self) -> list[AudioColumn]:
        """Those of Hugging Face's own form come first, and among them the one named `audio`."""
        columns = filter(self._holds_audio, possible_audio(self.schema))
        return sorted(columns, key=lambda column: (not column.is_as_on_the_hub, column.name != "audio"))

    @cached_property
    def _used_column(self) -> AudioColumn:
        """Where only one can be it, a worker need not read any rows to find it."""
        possible = list(possible_audio(self.schema))
        columns = possible if len(possible) == 1 else self._audio_columns
        if not columns:
            raise BadMember(f"its {self.format_name} file no longer holds audio")
        return columns[0]

    def _holds_audio(self, column: AudioColumn) -> bool:
        stated = self._features.get(column.name, {}).get("_type")
        if column.has_samples:  # a list of numbers may as well be features or codes
            is_named = column.name.lower() in _NAMES_OF_SAMPLES and (column.rate is not None or column.name == "audio")
            is_with_its_rate = column.rate is not None and len(column.rate) > 1
            return (is_named or is_with_its_rate) and self._has_cells(column)
        if (column.is_as_on_the_hub and stated not in (None, "Audio")) or not self._has_cells(column):
            return False
        if stated == "Audio" or column.name == "audio" or (column.is_as_on_the_hub and "audio" in column.name.lower()):
            return True
        start = self._first_audio(column) or b""
        is_by_chance = start.startswith(b"\xff") and not (column.is_as_on_the_hub or column.has_name_of_audio)
        return extension_by_content(start) is not None and not is_by_chance

    def _has_cells(self, column: AudioColumn) -> bool:
        """A dataset may give only paths. Parquet's statistics would tell, but pyarrow aborts on damaged ones."""
        return self._first_audio(column) != b""

    def _first_audio(self, column: AudioColumn) -> bytes | None:
        """Empty if no row has any, and None if damage comes first. That is reported when its rows are read."""
        try:
            return next(filter(None, (cell() for cell in self.audio_cells(column, group=None))), b"")
        except BadMember:
            return None

    def _add_table(self, records: Iterable[Record], contents: Contents, visit: Visit) -> None:
        self._table = [msgspec.json.encode(record) + b"\n" for record in records]
        table = Member(_TABLE_NAME, sum(map(len, self._table)), _TABLE_ADDRESS)
        visit(table)
        contents.add(table)

    def _list_rows(self, contents: Contents, column: AudioColumn) -> tuple[list[Member], list[Record]]:
        """A member for each row, and the other cells of those rows."""
        members = []
        records = []
        numbers = []
        for group in self.groups(column, contents):
            # The true size of a row is known only by reading it, and the mean serves to share out the work.
            size = group.audio_bytes // max(len(group.records), 1)
            for row, record in enumerate(group.records):
                path = record.pop(".".join(column.path or ()), None)
                record.pop(".".join(column.rate or ()), None)
                members.append(Member(path if isinstance(path, str) else "", size, Address(group.number, row)))
                numbers.append(group.first_row + row)
            records += group.records
        self._name_members(members, numbers, column)
        return members, records

    def _cells(self, name: str, column: Any) -> list[Any]:
        """A class gets its name."""
        if pyarrow.types.is_temporal(column.type):
            column = column.cast(pyarrow.string())
        cells: list[Any] = column.to_pylist()
        feature = self._features.get(name, {})
        if feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
            classes: dict[Any, Any] = {-1: None, **dict(enumerate(feature["names"]))}  # -1 stands for no label
            return [classes.get(cell, cell) for cell in cells]
        return cells

    def _name_members(self, members: list[Member], numbers: list[int], column: AudioColumn) -> None:
        """By the last part of the row's path. Its number stands in where that is missing, or tells namesakes apart."""
        usual_extension = None
        for member, number in zip(members, numbers, strict=True):
            name = posixpath.basename(member.name.replace("\\", "/")).partition("?")[0]
            name = name[-_LONGEST_NAME:].lstrip(".~ ") or f"{number:06}"
            if not name.lower().endswith(_EXTENSIONS):
                usual_extension = usual_extension or extension_by_content(self._first_audio(column) or b"") or ".wav"
                name += usual_extension
            member.name = name
        while True:
            uses = Counter(_stem(member) for member in members)
            if len(uses) == len(members):
                return
            for member, number in zip(members, numbers, strict=True):
                if uses[_stem(member)] > 1:
                    member.name = f"{number:06}-{member.name}"


class _Cursor:
    """Moves forward through one group of rows, holding a few at a time."""

    def __init__(self, group: int, rows: Iterator[Cell]) -> None:
        self.group = group
        self.row = 0  # the next one
        self._rows = rows
        self._fault = "the file has fewer rows than it states"

    def take(self, row: int) -> Cell:
        try:
            found = next(islice(self._rows, row - self.row, None), None)
        except BadMember as error:
            found, self._fault = None, str(error)
        self.row = row + 1
        if found is None:
            raise BadMember(self._fault)
        return found


def _stem(member: Member) -> str:
    return member.name.rpartition(".")[0].casefold()
