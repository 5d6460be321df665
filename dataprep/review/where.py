"""Filter the entries by a condition, as `select.where` would."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, TypedDict

import msgspec
import numpy as np

from dataprep.conditions import Condition, check_names, parse_condition
from dataprep.conditions.rows import SeenNames, field_of
from dataprep.dataset.manifest import FIELDS
from dataprep.review.index import EntryKind, Mask, Numbers, ReviewIndex
from dataprep.review.outlook import Outlook

_CONDITIONS_REMEMBERED = 8
_FROM_THE_TEXT = {"text", "raw_text", "chars_per_second"}


class ConditionFilter:
    """A new condition reads every row. After that, only the rows with a correction that it depends on are read."""

    def __init__(self, index: ReviewIndex) -> None:
        self._index = index
        self._as_published = lru_cache(_CONDITIONS_REMEMBERED)(partial(_test_published, index))

    def holding(self, text: str, outlook: Outlook) -> Mask:
        condition, published = self._as_published(text)
        is_changed = np.zeros_like(published)
        if "speaker" in condition.names:
            is_changed |= outlook.columns["speaker"] != self._index.columns["speaker"]
        if _FROM_THE_TEXT.intersection(condition.names):
            is_changed[list(outlook.raw_texts)] = True
        speakers = self._index.categories["speaker"].values()

        def correct(number: int, row: dict[str, Any]) -> None:
            row["speaker"] = speakers[outlook.columns["speaker"][number]]
            if number in outlook.raw_texts:
                row.update(raw_text=outlook.raw_texts[number], text=outlook.texts[number])

        holds = published.copy()
        holds[is_changed] = _test(condition, self._index, np.flatnonzero(is_changed), correct)
        return holds


def _test_published(index: ReviewIndex, text: str) -> tuple[Condition, Mask]:
    condition = parse_condition(text, "the condition")
    known = FIELDS | index.declared.keys()
    seen = SeenNames()
    note = None if known.issuperset(condition.names) else lambda _, row: seen.add(row)
    holds = np.zeros(len(index), bool)
    holds[index.has_audio] = _test(condition, index, np.flatnonzero(index.has_audio), note)
    check_names(condition, known | seen.names())
    return condition, holds


def _test(
    condition: Condition, index: ReviewIndex, numbers: Numbers, visit: Callable[[int, dict[str, Any]], None] | None
) -> list[bool]:
    """Only the fields that the condition may read are decoded, which is several times quicker."""
    names = dict.fromkeys([*condition.names, "text", "duration", "extra", "columns"], Any)
    fields: Any = TypedDict("fields", names, total=False)  # type: ignore[misc]
    decode_kept: Callable[[bytes], Any] = msgspec.json.Decoder(fields).decode
    rejected: Any = msgspec.defstruct("Rejected", [("clip", fields)])
    decode_rejected = msgspec.json.Decoder(rejected).decode
    results = []
    for number, (kind, line) in zip(numbers.tolist(), index.lines(numbers), strict=True):
        if kind is EntryKind.KEPT:
            row = decode_kept(line)
        else:
            row = decode_rejected(line).clip
            row.update(row.pop("columns", {}))
        if visit:
            visit(number, row)
        results.append(condition.holds(partial(field_of, row)))
    return results
