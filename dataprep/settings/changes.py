"""Apply what `--set` says to a pipeline's document."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, get_args, get_origin

from dataprep.conditions import parse_condition
from dataprep.dataset.codes import WARNINGS
from dataprep.errors import UsageError, suggestion
from dataprep.files import printable
from dataprep.settings.keys import type_of

# A key that ends in + adds to its list, and one that ends in - takes from it. Such a key may come twice.
# A condition counts as the list of the clauses that `and` joins.
Changes = Mapping[str, Any] | Sequence[tuple[str, Any]]

LISTS_OF_STEPS = ("audio.steps", "text.steps", "passes")
_REPLACE = "text.replace."
_WHERE = "select.where"


class Typed(str):
    """A value from the command line, which means text or TOML according to its key."""


class Repeated(Typed):
    """One that an earlier run was given. Its pipeline file may since have lost the item that it removes."""


def in_order(changes: Changes) -> list[tuple[str, Any]]:
    return list(changes.items() if isinstance(changes, Mapping) else changes)


def is_undone_by(earlier: str, later: str) -> bool:
    """Whether a later change leaves nothing of an earlier one."""
    return _split_sign(later) == (_split_sign(earlier)[0], "")


def apply_change(document: dict[str, Any], key: str, value: Any) -> None:
    """`key` names a setting, or reaches inside one: text.replace.OLD, or audio.steps.STEP.ARGUMENT."""
    if key.startswith(_REPLACE):
        text = document.setdefault("text", {})
        text["replace"] = {**text.get("replace", {}), key.removeprefix(_REPLACE): str(value)}
        return
    key, sign = _split_sign(key)
    setting = next((steps for steps in LISTS_OF_STEPS if key.startswith(f"{steps}.") and not sign), key)
    kind = type_of(setting)
    section, _, name = setting.partition(".")
    table, name = (document.setdefault(section, {}), name) if name else (document, section)
    if setting != key:
        _set_argument(table.get(name, []), setting, key, value)
    elif not sign:
        table[name] = _as_steps(setting, _interpret(value, kind))
    elif key == _WHERE:
        condition = table.get(name) or ""
        clauses = _clauses(condition) if condition.strip() else []
        table[name] = " and ".join(_change_items(clauses, key, sign, value)) or None
    elif get_origin(kind) is list:
        table[name] = _change_items(table.get(name, []), key, sign, value)
    else:
        raise UsageError(f"{key} is not a list, so {sign}= cannot change it. Write {key}=VALUE.")


def _split_sign(key: str) -> tuple[str, str]:
    has_sign = key.endswith(("+", "-")) and not key.startswith(_REPLACE)
    return (key[:-1].rstrip(), key[-1]) if has_sign else (key, "")


def _set_argument(steps: list[dict[str, Any]], setting: str, key: str, value: Any) -> None:
    use, _, argument = key.removeprefix(f"{setting}.").rpartition(".")
    named = [step for step in steps if step.get("use") == use]
    if not named:
        kind = "pass" if setting == "passes" else "step"
        raise UsageError(f"{key} names no {kind} of this pipeline. Write {setting}.{kind.upper()}.ARGUMENT=VALUE.")
    for step in named:
        step[argument] = _interpret(value, Any)


def _change_items(items: list[Any], key: str, sign: str, value: Any) -> list[Any]:
    return _with_items(items, key, value) if sign == "+" else _without_items(items, key, value)


def _with_items(items: list[Any], key: str, value: Any) -> list[Any]:
    return items + [new for new in _items(key, value) if not any(_is_named(item, new) for item in items)]


def _without_items(items: list[Any], key: str, value: Any) -> list[Any]:
    for unwanted in _items(key, value):
        kept = [item for item in items if not _is_named(item, unwanted)]
        # Two commands of one report may both take out the same warning.
        is_known = key == "select.drop_warnings" and _name(unwanted) in WARNINGS
        if kept == items and not is_known and not isinstance(value, Repeated):
            hint = suggestion(_name(unwanted), map(_name, items)) if items else "It is empty."
            raise UsageError(f"{key} has no {_name(unwanted)} to remove. {hint}")
        items = kept
    return items


def _clauses(condition: str) -> list[str]:
    clauses = parse_condition(condition, _WHERE).clauses
    return [f"({clause.text})" if clause.needs_brackets else clause.text for clause in clauses]


def _items(key: str, value: Any) -> list[Any]:
    if key == _WHERE:
        return _clauses(_interpret(value, str | None))
    value = _interpret(value, list[Any])
    return list(_as_steps(key, list(value) if isinstance(value, list | tuple) else [value]))


def _as_steps(key: str, value: Any) -> Any:
    """A step without arguments may be given by its name alone."""
    if key in LISTS_OF_STEPS and isinstance(value, list):
        return [{"use": step} if isinstance(step, str) else step for step in value]
    return value


def _is_named(item: Any, name: Any) -> bool:
    """A table is named by any of its keys and values."""
    if isinstance(item, dict) and isinstance(name, dict):
        return name.items() <= item.items()
    return bool(item == name)


def _name(item: Any) -> str:
    return str(item.get("use", item) if isinstance(item, dict) else item)


def _interpret(typed: Any, kind: Any) -> Any:
    if not isinstance(typed, Typed):
        return typed
    text = str(typed)
    if printable(text) != text:
        raise UsageError(f"the setting {printable(text)} is not UTF-8. In a pattern, write ? for such a character.")
    if text == "none" and type(None) in get_args(kind):
        return None
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    if get_origin(kind) is list and not isinstance(value, list):
        if isinstance(value, dict | str) and value != text:  # one table, or one quoted string
            return [value]
        return [item.strip() for item in text.strip("[]").split(",") if item.strip()]
    return text if kind == str | None and not isinstance(value, str) else value
