"""Which keys a pipeline file may have, and turning such a document into a Pipeline and back."""

import re
from typing import Any, Literal, get_args, get_origin

import msgspec

from dataprep.errors import UsageError, suggestion
from dataprep.settings.schema import Pipeline, Section

_LIMIT = re.compile(r"select\.m(?:in|ax)_.+", re.DOTALL)


def _fields(section: type[Section]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(section) if field.name != "other_limits"}


_TOP_LEVEL = _fields(Pipeline)
_SECTIONS = {name: kind for name, kind in _TOP_LEVEL.items() if isinstance(kind, type) and issubclass(kind, Section)}

SETTINGS = {f"{name}.{key}": kind for name, section in _SECTIONS.items() for key, kind in _fields(section).items()}
SETTINGS |= {name: kind for name, kind in _TOP_LEVEL.items() if get_origin(kind) is list}


def type_of(key: str) -> Any:
    """Whether a limit names a column is known only once the corpus is read."""
    if key in SETTINGS:
        return SETTINGS[key]
    if _LIMIT.fullmatch(key):
        return float | None
    elsewhere = [known for known in SETTINGS if known.endswith("." + key.rpartition(".")[2])]
    section = [known for known in SETTINGS if known.startswith(key.partition(".")[0] + ".")]
    choices = elsewhere or section or (SETTINGS if "." in key else _TOP_LEVEL)
    raise UsageError(f"there is no setting {key}. {suggestion(elsewhere[0] if elsewhere else key, choices)}")


def check_keys(document: dict[str, Any]) -> None:
    for name, value in document.items():
        if name in _SECTIONS and isinstance(value, dict):
            for key, setting in value.items():
                _check_value(f"{name}.{key}", setting, type_of(f"{name}.{key}"))
        elif name in SETTINGS and isinstance(value, dict):
            raise UsageError(f"{name} is a list of tables. Begin each with [[{name}]], in double brackets.")
        else:
            _check_value(name, value, _TOP_LEVEL.get(name) or type_of(name))


def _check_value(key: str, value: Any, kind: Any) -> None:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        choices = ", ".join(_choices(kind))
        hint = f" Its words are: {choices}." if choices else ""
        raise UsageError(f"{key} cannot be {value!r}: {error}.{hint}".replace("`", "")) from None


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for part in get_args(kind) for choice in _choices(part)]


def from_document(document: dict[str, Any]) -> Pipeline:
    check_keys(document)
    select = dict(document.get("select", {}))
    others = {key: select.pop(key) for key in sorted(select) if f"select.{key}" not in SETTINGS}
    select["other_limits"] = {key: limit for key, limit in others.items() if limit is not None}
    return msgspec.convert(document | {"select": select}, Pipeline)


def as_document(pipeline: Pipeline) -> dict[str, Any]:
    """With every key, as dataset.json has it."""
    document: dict[str, Any] = msgspec.to_builtins(pipeline)
    document["select"].update(document["select"].pop("other_limits"))
    return document
