"""A condition over the lines of a published manifest, whose names are known only once all have been read."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from dataprep.conditions.condition import Condition, check_names
from dataprep.dataset.manifest import speaking_rate

EXTRA = "extra."
_RATE = "chars_per_second"


def field_of(row: Mapping[str, Any], name: str) -> Any:
    """A field or a pass's column, or else the corpus's column of that name, or else None."""
    if name in row:
        return row[name]
    if name == _RATE:
        return speaking_rate(row.get("text"), row.get("duration", 0))
    extra = row.get("extra") or {}
    return extra.get(name.removeprefix(EXTRA), extra.get(name))  # a corpus may have the prefix in a name of its own


class SeenNames:
    """The names that `field_of` finds in some row."""

    def __init__(self) -> None:
        self._fields = {_RATE}
        self._extra: set[str] = set()

    def add(self, row: Mapping[str, Any]) -> None:
        self._fields.update(row)
        self._extra.update(row.get("extra") or ())

    def __contains__(self, name: str) -> bool:
        return name in self._fields or name in self._extra or name.removeprefix(EXTRA) in self._extra

    def names(self) -> set[str]:
        return self._fields | self._extra | {EXTRA + name for name in self._extra}


class RowFilter:
    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self.first_objection = ""  # to show where no clip is left
        self._seen = SeenNames()

    def admits(self, row: Mapping[str, Any]) -> bool:
        self._seen.add(row)
        get = partial(field_of, row)
        if self.condition.holds(get):
            return True
        self.first_objection = self.first_objection or f"For {row.get('id')}, {self.condition.objection(get)}."
        return False

    def check_names(self) -> None:
        """Call this after the last row."""
        check_names(self.condition, self._seen.names())
