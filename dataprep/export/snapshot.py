"""One reading of the manifest, kept by split, so that a rerun of `prepare` cannot change an export halfway."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec

from dataprep.conditions.rows import RowFilter
from dataprep.dataset.columns import OF_OLDER_FORMATS, added_columns
from dataprep.dataset.manifest import Row, decode_lines, read_description
from dataprep.dataset.rows import row_decoder
from dataprep.errors import DataprepError
from dataprep.export.contents import Contents

_HELD_BYTES = 16 << 20


def value_of(row: Row, name: str) -> Any:
    """A pass's column, and never the corpus's column of the same name."""
    return row.get(name) if row.has(name) else None


class Snapshot:
    """The rows of a manifest. They wait in `spool`, an empty temporary file, so memory does not grow with them."""

    def __init__(self, manifest: Path, spool: IO[bytes], where: RowFilter | None = None) -> None:
        self.dataset = manifest.parent
        self.clips = Counter[str]()  # by split
        self.speakers: set[str | None] = set()
        self.extra_fields: set[str] = set()
        self.contents = Contents()
        self.condition = where and where.condition.text
        self.has_labels = False
        self.has_packs = False
        self.tracks: list[str] = []  # the names, which all rows share
        self._spool = spool
        self._chunks: dict[str, list[tuple[int, int]]] = defaultdict(list)  # by split: offset and size in the spool
        self.description = read_description(manifest.parent)
        self.added = added_columns(self.description)
        self.arrays: dict[str, set[tuple[str, int]]] = {}  # for each column, its dtypes and numbers of axes
        self._unseen = OF_OLDER_FORMATS | self.added
        self._read(manifest, where)
        # A pass's own column is there even without a value, so that exports of two parts of a dataset are alike.
        self.columns = {
            name: column
            for name, column in (OF_OLDER_FORMATS | self.added).items()
            if name not in self._unseen or (name in self.added and not column.is_array)
        }

    def rows(self, split: str) -> Iterator[Row]:
        """The rows of one split, in the manifest's order."""
        decode = msgspec.json.Decoder(Row).decode
        for offset, size in self._chunks[split]:
            self._spool.seek(offset)
            yield from map(decode, self._spool.read(size).splitlines())

    def _read(self, manifest: Path, where: RowFilter | None) -> None:
        encode = msgspec.json.Encoder().encode
        held: dict[str, bytearray] = defaultdict(bytearray)
        held_bytes = 0
        decode = row_decoder(self.added)

        def wanted_row(line: bytes) -> Row | None:
            return decode(line) if where is None or where.admits(msgspec.json.decode(line, type=dict)) else None

        for row in filter(None, decode_lines(manifest, wanted_row)):
            if not self.clips:
                self.tracks = row.tracks or []
            elif (row.tracks or []) != self.tracks:
                raise DataprepError(f"in {manifest}, {row.id} has other tracks than the rows before. Export it apart.")
            self._note_columns(row)
            self.clips[row.split] += 1
            self.contents.add(row)
            self.speakers.add(row.speaker)
            self.extra_fields.update(row.extra)
            self.has_labels |= isinstance(row.label, str)
            self.has_packs |= row.place.is_packed
            line = encode(row) + b"\n"
            held[row.split] += line
            held_bytes += len(line)
            if held_bytes > _HELD_BYTES:
                self._write_chunks(held)
                held.clear()
                held_bytes = 0
        self._write_chunks(held)

    def _note_columns(self, row: Row) -> None:
        for name in [name for name in self._unseen if value_of(row, name) is not None]:
            if self._unseen.pop(name).is_array:
                self.arrays[name] = set()
        for name, forms in self.arrays.items():
            if place := value_of(row, name):
                forms.add((place["dtype"], len(place["shape"])))

    def _write_chunks(self, lines_by_split: dict[str, bytearray]) -> None:
        for split, lines in lines_by_split.items():
            self._chunks[split].append((self._spool.tell(), len(lines)))
            self._spool.write(lines)
