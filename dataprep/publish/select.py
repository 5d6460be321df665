"""Decide which clips a pipeline keeps. For each other clip, say what was measured and what was allowed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dataprep.dataset.manifest import Row
from dataprep.publish.records import Account
from dataprep.settings.schema import Pipeline, SelectSettings
from dataprep.text.normalize import tidy

_REASONS = {
    "min_duration": "too_short",
    "max_duration": "too_long",
    "min_chars_per_second": "speaking_rate",
    "max_chars_per_second": "speaking_rate",
    "max_mismatch": "transcript_mismatch",
}


class Objection(NamedTuple):
    reason: str
    detail: str


def drop_by_hand(rows: Iterable[Row], account: Account) -> Iterator[Row]:
    for row in rows:
        if account.actions.get((row.id, row.source)) == "drop":
            account.reject(row, "dropped_by_hand", "its action in the corrections is drop")
        else:
            yield row


def select(rows: Iterable[Row], pipeline: Pipeline, account: Account) -> Iterator[Row]:
    settings = pipeline.select
    limits = settings.limits()
    alphabet = None if pipeline.text.alphabet is None else set(tidy(pipeline.text.alphabet) + " ")
    for row in rows:
        objection = _check_text(row, settings, alphabet) or _check_warnings(row, settings) or _check_limits(row, limits)
        if objection and not account.is_kept_by_hand(row):
            account.reject(row, objection.reason, objection.detail)
        else:
            yield row


def _check_text(row: Row, settings: SelectSettings, alphabet: set[str] | None) -> Objection | None:
    if settings.require_text and not row.text:
        found = "no transcript was found" if row.text is None else f"nothing is left of {row.raw_text!r}"
        return Objection("no_transcript", f"{found}, and select.require_text is on")
    if alphabet and row.text and (foreign := set(row.text) - alphabet):
        return Objection("outside_alphabet", f"{''.join(sorted(foreign))!r} in {row.text!r} is not in text.alphabet")
    return None


def _check_warnings(row: Row, settings: SelectSettings) -> Objection | None:
    for code in settings.drop_warnings:
        if code in row.warnings:
            return Objection(code, f"it has the warning {code}, which is in select.drop_warnings")
    return None


def _check_limits(row: Row, limits: dict[str, float]) -> Objection | None:
    for key, limit in limits.items():
        bound, _, measure = key.partition("_")
        value = getattr(row, measure)
        if not isinstance(value, int | float):
            # A clip without text has no speaking rate, and that is for select.require_text to judge.
            if bound == "min" and measure != "chars_per_second":
                detail = f"it is too short or quiet to measure {measure}, and select.{key} is {limit:g}"
                return Objection("out_of_range", detail)
            continue
        is_outside = value < limit if bound == "min" else value > limit
        if is_outside:
            side = "under" if bound == "min" else "over"
            detail = f"{measure} is {value:g}, {side} select.{key} = {limit:g}"
            return Objection(_REASONS.get(key, "out_of_range"), detail)
    return None
