"""Write records as Parquet, with the types that `datasets` is to see."""

import json
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from dataprep.errors import DataprepError, install_hint
from dataprep.export.kinds import Kind
from dataprep.export.shards import in_shards

Record = dict[str, Any]

AUDIO = {"bytes": bytes, "path": str}

# A reader loads a whole row group to get one clip. This is about a hundred clips.
_ROW_GROUP_BYTES = 16 << 20
_SMALL_VALUES_BYTES = 1000
ARROW_NAMES = {None: "null", bool: "bool", int: "int64", float: "float64", str: "string", bytes: "binary"}


def has_pyarrow() -> bool:
    return find_spec("pyarrow") is not None


def require_pyarrow(user: str) -> None:
    if not has_pyarrow():
        raise DataprepError(f"{user} needs pyarrow. {install_hint('parquet')}")


def size_of(record: Record) -> int:
    files = (value.get("bytes") for value in record.values() if isinstance(value, dict))
    audio_bytes = sum(len(file) for file in files if isinstance(file, bytes))
    array_bytes = sum(value.nbytes for value in record.values() if isinstance(value, np.ndarray))
    return audio_bytes + array_bytes + _SMALL_VALUES_BYTES


def write_parquet(path: Path, records: Iterable[Record], kinds: dict[str, Kind]) -> None:
    """The values of an array have a NumPy dtype as their kind."""
    import pyarrow
    import pyarrow.parquet

    def arrow_type(kind: Kind) -> Any:
        if isinstance(kind, list):
            return pyarrow.list_(arrow_type(kind[0]))
        if isinstance(kind, dict):
            return pyarrow.struct({name: arrow_type(part) for name, part in kind.items()})
        if isinstance(kind, np.dtype):
            return pyarrow.from_numpy_dtype(kind)
        return pyarrow.type_for_alias(ARROW_NAMES[kind])

    features = {name: {"_type": "Audio"} for name, kind in kinds.items() if kind is AUDIO}
    schema = pyarrow.schema(
        {name: arrow_type(kind) for name, kind in kinds.items()},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},  # without it, audio is a plain struct
    )
    # Audio gains nothing from a dictionary, statistics or general compression, and they take most of the time.
    small_columns = [name for name, kind in kinds.items() if kind is not AUDIO]
    with (
        path.open("xb") as file,
        pyarrow.parquet.ParquetWriter(
            file, schema, compression="none", use_dictionary=small_columns, write_statistics=small_columns
        ) as writer,
    ):
        for group in in_shards(records, size_of=size_of, limit=_ROW_GROUP_BYTES):
            rows = [{name: _nested(value) for name, value in record.items()} for record in group]
            writer.write_table(pyarrow.Table.from_pylist(rows, schema))


def _nested(value: Any) -> Any:
    """pyarrow takes arrays of one axis only, and has no complex numbers."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "c":
        value = np.stack([value.real, value.imag], axis=-1)
    return [_nested(part) for part in value] if isinstance(value, np.ndarray) and value.ndim > 1 else value
