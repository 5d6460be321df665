"""JMESPath, with the functions that it lacks for making records."""

from collections.abc import Callable
from typing import Any

from jmespath import Options, compile, exceptions, functions

from dataprep.corpus.records import UnreadableTranscript

Record = dict[str, Any]


def _takes(*types: str) -> Callable[[Callable[..., Any]], Any]:
    return functions.signature(*({"types": names.split()} for names in types))  # type: ignore[no-any-return]


class _Functions(functions.Functions):  # type: ignore[misc]
    """docs/layouts.md describes them."""

    @_takes("object")
    def _func_items(self, mapping: Record) -> list[Record]:
        return [{"key": key, "value": value} for key, value in mapping.items()]

    @_takes("array null", "object")
    def _func_spread(self, records: list[Any] | None, shared: Record) -> list[Any]:
        return [shared | record if isinstance(record, dict) else record for record in records or []]

    @_takes("array")
    def _func_numbered(self, records: list[Record]) -> list[Record]:
        return [record | {"number": str(number)} for number, record in enumerate(records)]

    @_takes("array", "array", "string")
    def _func_lookup(self, records: list[Record], others: list[Record], key: str) -> list[Record]:
        by_key = {str(other.get(key)): other for other in others}
        return [by_key.get(str(record.get(key)), {}) | record for record in records]

    @_takes("object")
    def _func_transpose(self, columns: Record) -> list[Record]:
        maps = {name: dict(enumerate(cells)) if isinstance(cells, list) else cells for name, cells in columns.items()}
        return [{name: cells.get(key) for name, cells in maps.items()} for key in next(iter(maps.values()), ())]


def compiled(expression: str) -> Callable[[Any], Any]:
    path, options = compile(expression), Options(custom_functions=_Functions())

    def search(value: Any) -> Any:
        try:
            return path.search(value, options)
        except (exceptions.JMESPathError, AttributeError, TypeError) as error:
            problem = str(error) if len(str(error)) < 200 else f"{str(error)[:80]} … {str(error)[-80:]}"
            raise UnreadableTranscript(f"it does not fit the path {expression!r} ({problem})") from None

    return search
