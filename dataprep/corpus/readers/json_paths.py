"""JMESPath, with the functions that it lacks for making records."""

from typing import Any

from jmespath import Options, compile, exceptions, functions

from dataprep.corpus.records import UnreadableTranscript

__all__ = ["compile", "search"]

Record = dict[str, Any]


def _takes(*types: str) -> Any:
    return functions.signature(*({"types": names.split()} for names in types))


def _items(self: Any, mapping: Record) -> list[Record]:
    return [{"key": key, "value": value} for key, value in mapping.items()]


def _spread(self: Any, records: list[Any] | None, shared: Record) -> list[Any]:
    """Each record, with the shared fields that it lacks."""
    return [shared | record if isinstance(record, dict) else record for record in records or []]


def _numbered(self: Any, records: list[Record]) -> list[Record]:
    return [record | {"number": str(number)} for number, record in enumerate(records)]


def _lookup(self: Any, records: list[Record], others: list[Record], key: str) -> list[Record]:
    """Each record, with the fields of the other that has the same value for `key`."""
    by_key = {str(other.get(key)): other for other in others}
    return [by_key.get(str(record.get(key)), {}) | record for record in records]


def _transpose(self: Any, columns: Record) -> list[Record]:
    """From a list or a map of cells for each column."""
    cells = {name: dict(enumerate(column)) if isinstance(column, list) else column for name, column in columns.items()}
    return [{name: column.get(key) for name, column in cells.items()} for key in next(iter(cells.values()), ())]


class _Functions(functions.Functions):  # type: ignore[misc]
    _func_items = _takes("object")(_items)
    _func_spread = _takes("array null", "object")(_spread)
    _func_numbered = _takes("array")(_numbered)
    _func_lookup = _takes("array", "array", "string")(_lookup)
    _func_transpose = _takes("object")(_transpose)


_OPTIONS = Options(custom_functions=_Functions())


def search(path: Any, value: Any) -> Any:
    try:
        return path.search(value, _OPTIONS)
    except (exceptions.JMESPathError, AttributeError, TypeError) as error:
        problem = str(error)
        problem = problem if len(problem) < 200 else f"{problem[:80]} … {problem[-80:]}"
        raise UnreadableTranscript(f"it does not fit the path {path.expression!r} ({problem})") from None
