"""Decide which clips a pipeline keeps. For each other clip, say what was measured and what was allowed."""

import heapq
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dataprep.audio.measure import MEASURES
from dataprep.conditions import as_number
from dataprep.dataset.columns import OF_EVERY_CLIP, OF_OLDER_FORMATS, Columns
from dataprep.dataset.manifest import Row
from dataprep.passes.sequence import columns_not_made
from dataprep.publish.records import Account
from dataprep.settings.schema import Pipeline
from dataprep.stages.items import Item
from dataprep.stages.rows import UNASSIGNED
from dataprep.text.normalize import tidy
from dataprep.wording import count

LIFT_CONDITION = "select.where=none"

_REASONS = {
    "min_duration": "too_short",
    "max_duration": "too_long",
    "min_chars_per_second": "speaking_rate",
    "max_chars_per_second": "speaking_rate",
}


class Objection(NamedTuple):
    setting: str
    lift: str  # the change that would lift it, as `--set` takes it
    reason: str
    detail: str


def drop_by_hand(rows: Iterable[Row], account: Account) -> Iterator[Row]:
    for row in rows:
        if account.actions.get((row.id, row.source)) == "drop":
            account.reject(row, "dropped_by_hand", "its action in the corrections is drop")
        else:
            yield row


def drop_failures(rows: Iterable[Row], items: Iterable[Item], account: Account) -> Iterator[Row]:
    failures = {(id, item.recording.source): why for item in items for id, why in (item.failures or {}).items()}
    for row in rows:
        if failures and (row.id, row.source) in failures and not account.is_kept_by_hand(row):
            account.reject(row, "pass_failed", failures[row.id, row.source])
        else:
            yield row


def note_on_failures(account: Account) -> list[str]:
    """The error of one, since it is often a bug."""
    failures = (rejection for rejection in account.rejections if rejection.reason == "pass_failed")
    return [f"On {first.id}, {first.detail}." for first in heapq.nsmallest(1, failures)]


class Selection:
    """The tests that look at one row at a time. `columns` are those that passes have added."""

    def __init__(self, pipeline: Pipeline, columns: Columns) -> None:
        self._settings = pipeline.select
        self._columns = OF_OLDER_FORMATS | columns
        self._limits = pipeline.select.limits()
        self._alphabet = None if pipeline.text.alphabet is None else set(tidy(pipeline.text.alphabet) + " ")
        self._condition = pipeline.select.condition()
        self._waits_for_split = needs_splits(pipeline)

    def keep(self, rows: Iterable[Row], account: Account) -> Iterator[Row]:
        for row in rows:
            objection = next(self.objections(row), None)
            if objection and not account.is_kept_by_hand(row):
                account.reject(row, objection.reason, objection.detail)
                continue
            for key in self._limits:
                if key[4:] not in OF_EVERY_CLIP and as_number(row.get(key[4:])) is None:
                    account.unjudged[key] += 1
            yield row

    def objections(self, row: Row) -> Iterator[Objection]:
        if self._settings.require_text and not row.text:
            found = "no transcript was found" if row.text is None else f"nothing is left of {row.raw_text!r}"
            detail = f"{found}, and select.require_text is on"
            yield Objection("select.require_text", "select.require_text=false", "no_transcript", detail)
        if self._alphabet and row.text and (foreign := set(row.text) - self._alphabet):
            detail = f"{''.join(sorted(foreign))!r} in {row.text!r} is not in text.alphabet"
            yield Objection("text.alphabet", "text.alphabet=none", "outside_alphabet", detail)
        for code in self._settings.drop_warnings:
            if code in row.warnings:
                detail = f"it has the warning {code}, which is in select.drop_warnings"
                yield Objection(f"select.drop_warnings has {code}", f"select.drop_warnings-={code}", code, detail)
        for key, limit in self._limits.items():
            if objection := self._check_limit(row, key, limit):
                yield objection
        can_tell = row.split != UNASSIGNED or not self._waits_for_split
        if self._condition and can_tell and (why := self._condition.objection(row.get)):
            yield Objection("select.where", LIFT_CONDITION, "filtered", why)

    def _check_limit(self, row: Row, key: str, limit: float) -> Objection | None:
        bound, _, name = key.partition("_")
        value = as_number(row.get(name))
        if value is None:
            # A clip without text has no speaking rate, and that is for select.require_text to judge.
            if bound == "max" or name == "chars_per_second":
                return None
            reason, detail = "out_of_range", f"{_why_no_number(row, name)}, and select.{key} is {limit:g}"
        elif value < limit if bound == "min" else value > limit:
            reason = _REASONS.get(key) or self._reason_of_column(name, bound)
            detail = f"{name} is {value:g}, {'under' if bound == 'min' else 'over'} select.{key} = {limit:g}"
        else:
            return None
        return Objection(f"select.{key} = {limit:g}", f"select.{key}=none", reason, detail)

    def _reason_of_column(self, name: str, bound: str) -> str:
        column = self._columns.get(name)
        is_worst = column is not None and column.worst == ("high" if bound == "max" else "low")
        return column.warning if column and column.warning and is_worst else "out_of_range"


def _why_no_number(row: Row, name: str) -> str:
    if name in MEASURES:
        return f"it is too short or quiet to measure {name}"
    value = row.get(name)
    return f"it has no {name}" if value in (None, "") else f"{name} is {value!r}, which is no number"


def needs_splits(pipeline: Pipeline) -> bool:
    """A condition on the split has to wait until each row has one."""
    condition = pipeline.select.condition()
    return condition is not None and "split" in condition.names


def notes_on_limits(account: Account, pipeline: Pipeline) -> Iterator[str]:
    remedies = columns_not_made(pipeline)
    for key, clips in sorted(account.unjudged.items()):
        note = f"select.{key} cannot judge {count(clips, 'clip')} without a number for {key[4:]}, and keeps them."
        yield f"{note} {remedies.get(key[4:], '')}".rstrip()
