"""The manifest as flat arrays. Python objects would be copied into each worker as their reference counts change."""

import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
import xxhash

from dataprep.dataset.manifest import Row, read_lines
from dataprep.errors import DataprepError

_CHUNK_BYTES = 1 << 22
_LONGEST_BLANK_LINE = 8
_COLUMNS = np.dtype(
    [
        ("offset", "i8"),
        ("size", "i4"),
        ("samples", "i8"),
        ("rate", "i4"),
        ("channels", "i2"),
        ("split", "i4"),
        ("speaker", "i4"),
        ("language", "i4"),
    ]
)


class _IndexedFields(msgspec.Struct, gc=False):
    num_samples: int
    sample_rate: int
    channels: int
    split: str = "train"
    speaker: str | None = None
    language: str | None = None


class ManifestIndex:
    """What sampling and filtering need of each row, and where in the file the rest is.

    The columns `split`, `speaker` and `language` hold numbers. `splits` and the like give each name's number.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.splits: dict[str, int] = {}
        self.speakers: dict[str | None, int] = {}
        self.languages: dict[str | None, int] = {}
        self._open()
        checksum = xxhash.xxh3_64()
        parts = [np.empty(0, _COLUMNS)]
        offset = 0
        with open(self._descriptor, "rb", closefd=False) as file:
            for chunk in _whole_lines(file):
                checksum.update(chunk)
                parts.append(self._columns(chunk, offset))
                offset += len(chunk)
        self.columns = np.concatenate(parts)
        self.checksum = checksum.hexdigest()

    def _open(self) -> None:
        """The open file stays the same even if the dataset is published anew during training."""
        self._descriptor = os.open(self.path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        status = os.fstat(self._descriptor)
        self._identity = (status.st_size, status.st_mtime_ns)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker that was spawned, not forked, has to open the file itself."""
        self.__dict__.update(state)
        self._open()
        if self._identity != state["_identity"]:
            raise DataprepError(f"{self.path} has changed since the dataset was opened. Open it again.")

    def _columns(self, chunk: bytes, offset: int) -> np.ndarray:
        ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) + 1
        sizes = np.diff(ends, prepend=0)
        is_row = sizes > _LONGEST_BLANK_LINE
        ends = ends[is_row]
        sizes = sizes[is_row]
        try:
            rows = msgspec.json.Decoder(_IndexedFields).decode_lines(chunk)
        except (msgspec.DecodeError, UnicodeDecodeError):
            rows = []
        if len(rows) != len(ends):
            for _ in read_lines(self.path, Row):  # raises, naming the line
                pass
            raise DataprepError(f"{self.path} does not have one row on each line. Run `dataprep prepare` again.")
        columns = np.empty(len(rows), _COLUMNS)
        columns["offset"] = offset + ends - sizes
        columns["size"] = sizes
        columns["samples"] = [row.num_samples for row in rows]
        columns["rate"] = [row.sample_rate for row in rows]
        columns["channels"] = [row.channels for row in rows]
        columns["split"] = [self.splits.setdefault(row.split, len(self.splits)) for row in rows]
        columns["speaker"] = [self.speakers.setdefault(row.speaker, len(self.speakers)) for row in rows]
        columns["language"] = [self.languages.setdefault(row.language or None, len(self.languages)) for row in rows]
        return columns

    def row(self, number: int) -> dict[str, Any]:
        offset, size = self.columns[number].item()[:2]
        row: dict[str, Any] = msgspec.json.decode(os.pread(self._descriptor, size, offset))
        return row


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        chunk += file.readline()
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"
