"""Check what a pass returns against what it declared, and turn it into values that the journal can hold."""

import math
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.columns import Column
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.stages.array_cache import ArrayCache
from dataprep.stages.overview import Declaration

_TYPES: dict[str, Any] = {"float": float, "int": int, "str": str, "bool": bool}
_TYPES |= {f"list[{name}]": list[kind | None] for name, kind in _TYPES.items()} | {"list": list}  # type: ignore[valid-type]

# A model's windows and padding make its frames differ a little from the clip's length.
_SLACK_FRAMES = 2
_SLACK_SECONDS = 0.25
_SLACK_SHARE = 0.05


class PassError(DataprepError):
    """A bug in a pass that would spoil every clip. It stops the run, and its remedy needs a new plan."""

    def __init__(self, message: str) -> None:
        super().__init__(message if message.endswith(".") else f"{message}. Correct the pass and run again.")


class Values:
    def __init__(self, declaration: Declaration, out: Path) -> None:
        self._use = declaration.use
        self._columns = declaration.columns
        self._arrays = [place for place, column in enumerate(self._columns.values()) if column.is_array]
        self._warning = {name: column for name, column in self._columns.items() if column.limit is not None}
        self._cache = ArrayCache(out)

    def checked(self, found: Any, row: Row) -> list[Any]:
        """One for each column. An array is stored, and its place stands for it."""
        if not isinstance(found, Mapping):
            raise self._wrong(row, f"{_shown(found)}, not a dict of its columns")
        if found.keys() != self._columns.keys():
            if missing := [name for name in self._columns if name not in found]:
                raise self._wrong(row, f"no {missing[0]}, which is in its columns; give None where there is no value")
            raise self._wrong(row, f"{next(name for name in found if name not in self._columns)!r}, not in its columns")
        return [self._checked(found[name], name, column, row) for name, column in self._columns.items()]

    def are_stored(self, values: list[Any]) -> bool:
        if len(values) != len(self._columns):
            return False
        return not self._arrays or all(self._cache.has(values[place]) for place in self._arrays if values[place])

    def write_into(self, row: Row, values: list[Any]) -> None:
        row.columns = {**(row.columns or {}), **dict(zip(self._columns, values, strict=True))}
        for name, column in self._warning.items():
            # A merged clip may bring the warning of an earlier value.
            row.warnings = [code for code in row.warnings if code != column.warning]
            if column.warns_of(row.columns[name]):
                row.warnings.append(column.warning)

    def _checked(self, value: Any, name: str, column: Column, row: Row) -> Any:
        if value is None or (column.type == "float" and type(value) is float):
            return value
        try:
            if column.is_array:
                is_untyped = isinstance(value, list) and not value  # NumPy would make it float64
                return None if is_untyped else self._cache.add(self._as_array(value, name, column, row))
            if hasattr(value, "shape") and not column.type.startswith("list"):
                value = _as_numpy(value).reshape(())
            plain = msgspec.convert(msgspec.to_builtins(value, enc_hook=_unwrap), _TYPES[column.type])
            msgspec.json.encode(plain)  # half of a surrogate pair would fail later, and name no clip
        except (TypeError, ValueError, RuntimeError, msgspec.MsgspecError):
            kind = "an array of numbers that NumPy can hold" if column.is_array else column.type
            raise self._wrong(row, f"{name} = {_shown(value)}, and declares it as {kind}") from None
        return plain

    def _as_array(self, value: Any, name: str, column: Column, row: Row) -> NDArray[Any]:
        array = _as_numpy(value)
        if array.dtype.kind not in "biufc":
            raise TypeError
        if column.per_second:
            frames = row.duration * column.per_second
            slack = _SLACK_FRAMES + max(_SLACK_SECONDS * column.per_second, _SLACK_SHARE * frames)
            if not array.ndim or abs(len(array) - frames) > slack:
                raise self._wrong(
                    row,
                    f"{name} of the shape {array.shape}, but {row.duration:g} s at per_second={column.per_second:g} "
                    f"are {math.ceil(frames)} frames. Put time on the first axis, and cut off any padding.",
                )
        return array

    def _wrong(self, row: Row, what: str) -> PassError:
        return PassError(f"for the clip {row.id}, the pass {self._use} returned {what}")


def _as_numpy(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value  # NumPy has no such type
    return np.asarray(value)


def _unwrap(value: Any) -> Any:
    """NumPy's and PyTorch's numbers and arrays."""
    if not hasattr(value, "tolist"):
        raise TypeError
    array = _as_numpy(value)
    if array.dtype in (np.float16, np.float32):
        array = array.astype(str).astype(float)  # or 0.1 would be 0.10000000149, and over a limit of 0.1
    return array.tolist()


def _shown(value: Any) -> str:
    if hasattr(value, "shape") and hasattr(value, "dtype") and value.shape:
        return f"an array of {value.dtype} with the shape {tuple(value.shape)}"
    return reprlib.repr(value)
