"""A condition, the check of its names, and the reason that it gives against a clip."""

import ast
import difflib
import json
from collections.abc import Iterable
from typing import Any

from dataprep.conditions.compiler import Clause, Get
from dataprep.conditions.source import ConditionSource
from dataprep.conditions.values import as_number, is_missing
from dataprep.errors import UsageError, suggestion

_LONGEST_VALUE = 80
_LONGEST_CLAUSE = 200  # each rejection repeats it


class Condition:
    def __init__(self, text: str, setting: str) -> None:
        self.text = text
        self.setting = setting
        source = ConditionSource(text.strip(), setting)
        tree = source.tree()
        parts = tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And) else [tree]
        self.clauses = [Clause(source, part) for part in parts]
        self.names = tuple(dict.fromkeys(name for clause in self.clauses for name in clause.names))

    def __reduce__(self) -> tuple[Any, ...]:
        return Condition, (self.text, self.setting)

    def holds(self, get: Get) -> bool:
        """`get` gives a field's value by its name, or None."""
        return all(clause.holds(get) for clause in self.clauses)

    def objection(self, get: Get) -> str | None:
        """None if the condition holds, or else the first clause that does not, with its values."""
        for clause in self.clauses:
            if not clause.holds(get):
                found = [_told(name, get(name), name in clause.numbers) for name in dict.fromkeys(clause.names)]
                failure = f"{_shortened(clause.text, _LONGEST_CLAUSE)} does not hold"
                return f"{failure}: {'; '.join(found)}" if found else failure
        return None


def parse_condition(text: str, setting: str) -> Condition:
    """`setting` is what the user gave it as, such as "select.where"."""
    if not isinstance(text, str):
        raise UsageError(f'{setting} cannot be {text!r}. Give a condition as text, such as "duration > 1".')
    return Condition(text, setting)


def check_names(condition: Condition, known: Iterable[str]) -> None:
    """`known` has the fields and columns by bare name. One of the corpus's own is also there as `extra.NAME`."""
    names = set(known)
    for name in condition.names:
        if name not in names:
            remedy = _remedy(condition, name, names)
            raise UsageError(f"{condition.setting} names {name}, and no clip has such a field or column. {remedy}")


def _remedy(condition: Condition, name: str, known: set[str]) -> str:
    bare = {other for other in known if not other.startswith("extra.")}
    for other in sorted(bare, key=len, reverse=True):
        if (
            name in other
            and other in condition.text
            and not other.isidentifier()
            and f"`{other}`" not in condition.text
        ):
            return f"Put the name in backticks: `{other}`."
    choices = [other if other.replace(".", "_").isidentifier() else f"`{other}`" for other in known]
    if not name.startswith("extra."):
        choices = [other for other in choices if not other.lstrip("`").startswith("extra.")]
    same_letters = [other for other in choices if other.lower() == name.lower()]
    nearest = same_letters or difflib.get_close_matches(name, choices, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else suggestion(name, choices)
    if any(name in clause.maybe_text for clause in condition.clauses):
        return f'If it is text, put it in quotes: "{name}". {advice if nearest else ""}'.strip()
    return advice


def _told(name: str, value: Any, is_read_as_number: bool) -> str:
    if is_missing(value):
        return f"{name} is missing"
    shown = _shortened(json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)
    return f"{name} is {shown}" + (", which is no number" if is_read_as_number and as_number(value) is None else "")


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
