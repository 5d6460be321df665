"""What is needed to search and sort a dataset, gathered in one pass. Whole rows stay on disk until they are shown."""

import os
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from enum import IntEnum
from itertools import compress, count
from operator import attrgetter
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from dataprep.corrections.matching import comparable
from dataprep.dataset.columns import added_columns, all_columns
from dataprep.dataset.manifest import FIELDS, MANIFEST, REJECTED, REJECTED_CLIPS, STATE, RejectedClip, Rejection, Row
from dataprep.dataset.rows import row_decoder
from dataprep.errors import DataprepError
from dataprep.review.texts import TextBlock

_RATE = "chars_per_second"
_CHUNK_BYTES = 1 << 20

T = TypeVar("T")
Value = TypeVar("Value", bound=Hashable)


class EntryKind(IntEnum):
    KEPT = 0
    REJECTED_CLIP = 1  # it has audio, and a limit or a correction left it out
    WITHOUT_AUDIO = 2


FILES = {
    EntryKind.KEPT: MANIFEST,
    EntryKind.REJECTED_CLIP: f"{STATE}/{REJECTED_CLIPS}",
    EntryKind.WITHOUT_AUDIO: REJECTED,
}


class ListEntry(NamedTuple):
    """One line of the page's table. It has a clip, a rejection or both."""

    clip: Row | None
    rejection: Rejection | None


class _Fields(msgspec.Struct, gc=False):
    """The part of a row that is indexed, beside its numbers. Skipping the rest makes decoding much faster."""

    id: str
    source: str = ""
    text: str | None = None
    raw_text: str | None = None
    speaker: str | None = None
    split: str | None = None
    warnings: tuple[str, ...] = ()
    columns: dict[str, Any] | None = None  # a rejected clip has those of passes here


class Categories(Generic[Value]):
    """A column with few distinct values. Each entry holds the number of its value."""

    def __init__(self) -> None:
        self._numbers: dict[Value, int] = defaultdict(count().__next__)

    def encode(self, values: Iterable[Value]) -> NDArray[np.int32]:
        return np.fromiter(map(self._numbers.__getitem__, values), np.int32)

    def values(self) -> list[Value]:
        return list(self._numbers)


class ReviewIndex:
    """Entries are numbered: first the manifest's rows, then the rejections.

    It keeps its files open, so it stays whole when a run replaces them.
    """

    def __init__(self, out: Path, description: Mapping[str, Any]) -> None:
        self._out = out
        self.declared = all_columns(description)
        self._decode_row = row_decoder(added_columns(description))
        # A column may have any name, so its attribute is numbered.
        numbers = [name for name, column in self.declared.items() if column.is_number and name != _RATE]
        self._attributes = {name: f"number{place}" for place, name in enumerate(numbers)}
        self._fields: Any = msgspec.defstruct(
            "IndexedRow",
            [(attribute, float | None, None) for attribute in self._attributes.values()],
            bases=(_Fields,),
            rename={attribute: name for name, attribute in self._attributes.items()},
        )
        self._measure_chunks: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._descriptors: dict[EntryKind, int] = {}
        self._chunks: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.categories: dict[str, Categories[Any]] = {
            name: Categories() for name in ("split", "speaker", "warnings", "reason")
        }
        self.texts: list[TextBlock] = []  # what a search looks at

        self._add([], EntryKind.KEPT, np.empty((0, 2), np.int64), reasons=[])  # an empty dataset has every column too
        for rows, lines in self._read(EntryKind.KEPT, self._fields):
            self._add(rows, EntryKind.KEPT, lines, reasons=[None] * len(rows))
        self._add_rejections()

        self.columns = {name: np.concatenate(self._chunks.pop(name)) for name in list(self._chunks)}
        self.measures = {name: np.concatenate(self._measure_chunks.pop(name)) for name in list(self._measure_chunks)}
        self._id_order = np.argsort(self.columns["id_hash"])
        self._sorted_id_hashes = self.columns.pop("id_hash")[self._id_order]

    def __len__(self) -> int:
        return len(self.columns["kind"])

    def entry(self, number: int) -> ListEntry:
        kind = EntryKind(self.columns["kind"][number])
        offset, size = self.columns["line"][number]
        line = os.pread(self._descriptors[kind], size, offset)
        try:
            if kind == EntryKind.KEPT:
                return ListEntry(self._decode_row(line), None)
            if kind == EntryKind.WITHOUT_AUDIO:
                return ListEntry(None, msgspec.json.decode(line, type=Rejection))
            rejected = msgspec.json.decode(line, type=RejectedClip)
            return ListEntry(rejected.clip, rejected.rejection)
        except msgspec.DecodeError as error:
            raise self._damaged(kind, error) from None

    def numbers_with_id(self, id: str) -> list[int]:
        """The clips whose id may be this one. Only hashes are kept, so the caller checks each."""
        id_hash = hash(comparable(id))
        first = self._sorted_id_hashes.searchsorted(id_hash, "left")
        end = self._sorted_id_hashes.searchsorted(id_hash, "right")
        return self._with_audio(self._id_order[first:end])

    def numbers_from_files(self, sources: Iterable[str]) -> list[int]:
        """The clips that may come from these recordings."""
        hashes = [hash(source) for source in sources]
        return self._with_audio(np.flatnonzero(np.isin(self.columns["source_hash"], hashes))) if hashes else []

    def _with_audio(self, numbers: NDArray[np.intp]) -> list[int]:
        return [int(number) for number in numbers if self.columns["kind"][number] != EntryKind.WITHOUT_AUDIO]

    def _add_rejections(self) -> None:
        """rejected.jsonl says what was rejected. The state folder adds the whole row of those that have audio."""
        unclaimed: dict[Rejection, NDArray[np.int64]] = {}
        for rejections, lines in self._read(EntryKind.WITHOUT_AUDIO, Rejection):
            unclaimed.update(zip(rejections, lines, strict=True))
        with_clip: Any = msgspec.defstruct("IndexedRejection", [("rejection", Rejection), ("clip", self._fields)])
        for rows, lines in self._read(EntryKind.REJECTED_CLIP, with_clip):
            is_current = [unclaimed.pop(row.rejection, None) is not None for row in rows]
            rows = list(compress(rows, is_current))
            reasons: list[str | None] = [row.rejection.reason for row in rows]
            self._add([row.clip for row in rows], EntryKind.REJECTED_CLIP, lines[is_current], reasons=reasons)
        if unclaimed:
            # The detail stands in for the text, so that a search finds it.
            fields = [
                self._fields(rejection.id, rejection.source, raw_text=rejection.detail) for rejection in unclaimed
            ]
            reasons = [rejection.reason for rejection in unclaimed]
            self._add(fields, EntryKind.WITHOUT_AUDIO, np.stack(list(unclaimed.values())), reasons=reasons)

    def _read(self, kind: EntryKind, row_type: type[T]) -> Iterator[tuple[list[T], NDArray[np.int64]]]:
        """Chunks of rows, each with the offsets and sizes of their lines."""
        try:
            descriptor = os.open(self._out / FILES[kind], os.O_RDONLY)
        except (FileNotFoundError, PermissionError):
            if kind == EntryKind.KEPT:
                raise
            return
        self._descriptors[kind] = descriptor
        weakref.finalize(self, os.close, descriptor)
        decode = msgspec.json.Decoder(row_type).decode
        position = 0
        with open(descriptor, "rb", buffering=1 << 16, closefd=False) as file:
            while lines := file.readlines(_CHUNK_BYTES):
                sizes = np.fromiter(map(len, lines), np.int64)
                offsets = position + np.cumsum(sizes) - sizes
                position += int(sizes.sum())
                is_row = [not line.isspace() for line in lines]
                try:
                    rows = list(map(decode, compress(lines, is_row)))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise self._damaged(kind, error) from None
                yield rows, np.stack([offsets, sizes], axis=1)[is_row]

    def _add(self, rows: list[Any], kind: EntryKind, lines: NDArray[np.int64], *, reasons: list[str | None]) -> None:
        chunk: dict[str, NDArray[Any]] = {
            "kind": np.full(len(rows), kind, np.int8),
            "line": lines,
            "id_hash": _hashes([row.id for row in rows]),
            "source_hash": _hashes([row.source for row in rows]),
            "reason": self.categories["reason"].encode(reasons),
        }
        for name in ("split", "speaker", "warnings"):
            chunk[name] = self.categories[name].encode(map(attrgetter(name), rows))
        for name, values in self._measures_of(rows).items():
            self._measure_chunks[name].append(values)
        for name, values in chunk.items():
            self._chunks[name].append(values)
        if rows:
            self.texts.append(TextBlock([_search_text(row) for row in rows]))

    def _measures_of(self, rows: list[_Fields]) -> dict[str, NDArray[Any]]:
        measures = {}
        for name, attribute in self._attributes.items():
            if name in FIELDS:
                measures[name] = _as_floats(list(map(attrgetter(attribute), rows)))
            else:  # a pass's numbers may differ only in their last digits
                values = [row.columns.get(name) if row.columns else getattr(row, attribute) for row in rows]
                measures[name] = np.array(values, np.float64)
        characters = _as_floats([len(row.text) - row.text.count(" ") if row.text else None for row in rows])
        with np.errstate(divide="ignore", invalid="ignore"):
            return measures | {_RATE: characters / measures["duration"]}

    def _damaged(self, kind: EntryKind, error: Exception) -> DataprepError:
        return DataprepError(
            f"{self._out / FILES[kind]} has a line that is not a valid row: {error}. "
            "Run `dataprep update` to write it again."
        )


def _search_text(row: _Fields) -> str:
    return f"{row.id} {row.source} {row.speaker or ''} {row.raw_text or ''} {row.text or ''}"


def _hashes(names: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, map(comparable, names)), np.int64, len(names))


def _as_floats(values: list[Any]) -> NDArray[np.float32]:
    """None becomes NaN. NumPy is slow at that, so a measurement that was not made takes a short cut."""
    if values and values[0] is None and values.count(None) == len(values):
        return np.full(len(values), np.nan, np.float32)
    return np.array(values, np.float32)
