"""The type that JSON values have together, as Arrow infers it. Hugging Face's readers depend on that."""

from typing import Any

# None while nothing is known; bool, int, float or str; [KIND] for lists; {NAME: KIND} for objects; or MIXED.
Kind = Any
MIXED = object


def widened(kind: Kind, value: Any) -> Kind:
    """The kind that also covers this value."""
    if value is None or kind is MIXED or type(value) is kind:
        return kind
    if isinstance(value, list | tuple) and isinstance(kind, list | None):
        inner = kind and kind[0]
        for item in value:
            inner = widened(inner, item)
        return MIXED if inner is MIXED else [inner]
    if isinstance(value, dict) and isinstance(kind, dict | None):
        parts = widened_fields(kind or {}, value)
        return MIXED if MIXED in parts.values() else parts
    if kind is None:
        return type(value)
    return float if kind in (int, float) and type(value) in (int, float) else MIXED


def widened_fields(kinds: dict[str, Kind], record: dict[str, Any]) -> dict[str, Kind]:
    return kinds | {name: widened(kinds.get(name), value) for name, value in record.items()}
