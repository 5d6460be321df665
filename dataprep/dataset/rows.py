"""Rows as lines of the manifest, where a pass's columns stand beside the other fields."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from dataprep.dataset.columns import Columns, added_columns
from dataprep.dataset.manifest import Row, decode_lines, read_description

_encode = msgspec.json.Encoder().encode
_decode_row = msgspec.json.Decoder(Row).decode
_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode


def encode_row(row: Row) -> bytes:
    """Without the end of the line."""
    if not row.columns:
        return _encode(row)
    fixed = _encode(msgspec.structs.replace(row, columns=msgspec.UNSET))
    return fixed[:-1] + b"," + _encode(row.columns)[1:]


def encode_rows(rows: Iterable[Row]) -> bytes:
    return b"".join([encode_row(row) + b"\n" for row in rows])


def row_decoder(added: Columns) -> Callable[[bytes], Row]:
    """Reads a line of the manifest of a dataset whose `added_columns` are these."""
    return partial(_decode_with_columns, list(added)) if added else _decode_row


def _decode_with_columns(names: list[str], line: bytes) -> Row:
    row = _decode_row(line)
    fields = _decode_fields(line)
    for name in names:
        if name in fields:
            row.set(name, fields[name])
    return row


def read_rows(manifest: Path) -> Iterator[Row]:
    """The rows of a manifest, or of a subset beside it, with all their columns."""
    return decode_lines(manifest, row_decoder(added_columns(read_description(manifest.parent))))
