"""What to do about a warning or a rejection, as a whole command that works under this run's pipeline.

The advice in dataset/codes.py is general. A run needs more: `--set` replaces a list, so the command must repeat the
pipeline's own items, and a clip that one setting lets through may be dropped by another.
"""

import re
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec

from dataprep.dataset.codes import REASONS, WARNINGS
from dataprep.dataset.columns import OF_OLDER_FORMATS, Columns
from dataprep.files import StrPath, printable

Settings = Mapping[str, Any]  # a pipeline, as dataset.json holds it

_SETTING_IN_ADVICE = re.compile(r"`--set (?P<key>[\w.]+)=(?P<value>[^`]*)`")
_REASON_FOR_LIMIT = {
    "min_duration": "too_short",
    "max_duration": "too_long",
    "min_chars_per_second": "speaking_rate",
    "max_chars_per_second": "speaking_rate",
    "max_hours": "not_sampled",
    "max_hours_per_speaker": "not_sampled",
}


def warning_remedy(code: str, pipeline: Settings, out: StrPath) -> str:
    """A sentence, with any command between backticks.

    >>> warning_remedy("clipped", {"select": {"drop_warnings": ["silent"]}}, "prepared")
    'Leave them out with `dataprep update prepared --set select.drop_warnings=silent,clipped`.'
    """
    if code not in WARNINGS:
        return ""  # a user's own step may add warnings
    if code == "loudness_limited" and (target := _loudness_target(pipeline)) is not None:
        command = update_command(out, {"audio.steps.normalize_loudness.lufs": target - 3})
        return f"Lower the target, as with `{command}`."
    return _with_whole_commands(WARNINGS[code].remedy, pipeline, out)


def rejection_remedy(code: str, pipeline: Settings, out: StrPath, columns: Columns = OF_OLDER_FORMATS) -> str:
    """A sentence, with any command between backticks.

    >>> rejection_remedy("too_short", {"select": {"min_duration": 0.2, "drop_warnings": []}}, "prepared")
    'Change the limit, or lift it with `dataprep update prepared --set select.min_duration=none`.'
    """
    limits = _limits_behind(code, pipeline, OF_OLDER_FORMATS | columns)
    changes = {f"select.{limit}": None for limit in limits} | _changes_that_keep(code, pipeline)
    if changes:
        command = update_command(out, changes)
        if len(limits) == 1:
            return f"Change the limit, or lift it with `{command}`."
        if limits:
            return f"Change the limit that rejected.jsonl names, or lift these with `{command}`."
        if code == "filtered":
            return f"Change `select.where`, or lift it with `{command}`."
        if code == "truncated":
            return f"Copy the files again, or keep what there is with `{command}`."
        if code == "outside_alphabet":
            return f"Extend `text.alphabet` or `text.replace`, or allow all characters with `{command}`."
        if code in ("suspect_transcript", "conflicting_transcripts"):  # keeping them would keep a wrong text
            return f"{warning_remedy(code, pipeline, out)} To keep them as they are, run `{command}`."
        return f"Keep them with `{command}`."
    if code not in REASONS:
        return ""
    return _with_whole_commands(REASONS[code].remedy, pipeline, out)


def update_command(out: StrPath, changes: Mapping[str, Any]) -> str:
    """The shell command that repeats the last run with these settings changed."""
    options = []
    for key, value in changes.items():
        options += ["--set", f"{key}={_as_typed(value)}"]
    return command_on(out, "update", *options)


def command_on(out: StrPath, command: str, *options: str) -> str:
    folder = printable(str(out))
    if folder.startswith("-"):  # it would be taken for an option
        folder = f"./{folder}"
    return shlex.join(["dataprep", command, folder, *options])


def _limits_behind(reason: str, pipeline: Settings, columns: Columns) -> list[str]:
    """The pipeline's limits that reject with this reason."""
    settings = pipeline["select"]
    limits = [key for key, value in settings.items() if key.startswith(("min_", "max_")) and value is not None]
    return [key for key in limits if reason in _reasons_of(key, columns)]


def _reasons_of(limit: str, columns: Columns) -> list[str]:
    if limit in _REASON_FOR_LIMIT:
        return [_REASON_FOR_LIMIT[limit]]
    bound, _, name = limit.partition("_")
    column = columns.get(name)
    if not column or not column.warning or column.worst != ("high" if bound == "max" else "low"):
        return ["out_of_range"]
    return [column.warning] if bound == "max" else [column.warning, "out_of_range"]  # the latter without a value


def _loudness_target(pipeline: Settings) -> float | None:
    """None where the step keeps its default, which the general advice is written for."""
    steps = [step for step in pipeline["audio"]["steps"] if step["use"] == "normalize_loudness"]
    return min((step["lufs"] for step in steps if "lufs" in step), default=None)


def _changes_that_keep(reason: str, pipeline: Settings) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    warnings_once_kept = {reason}
    if reason == "truncated" and not pipeline["audio"]["keep_truncated"]:
        changes["audio.keep_truncated"] = True
    elif reason == "no_transcript" and pipeline["select"]["require_text"]:
        changes["select.require_text"] = False
        warnings_once_kept.add("empty_text")
    elif reason == "filtered":
        changes["select.where"] = None
    elif reason == "outside_alphabet":
        changes["text.alphabet"] = None
    elif reason == "too_many_channels":
        changes["audio.format"] = "wav"

    dropped = pipeline["select"]["drop_warnings"]
    if warnings_once_kept.intersection(dropped):
        changes["select.drop_warnings"] = [code for code in dropped if code not in warnings_once_kept]
    return changes


def _with_whole_commands(advice: str, pipeline: Settings, out: StrPath) -> str:
    """Replace each `--set KEY=VALUE` in general advice. A value for a list is added to the pipeline's own."""

    def whole_command(setting: re.Match[str]) -> str:
        key, value = setting["key"], setting["value"]
        section, _, name = key.partition(".")
        current = pipeline.get(section, {}).get(name)
        if isinstance(current, list):
            value = [item for item in current if item != value] + [value]
        return f"`{update_command(out, {key: value})}`"

    return _SETTING_IN_ADVICE.sub(whole_command, advice)


def _as_typed(value: Any) -> str:
    """A value as `--set` reads it."""
    if value is None:
        return "none"
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(item.isidentifier() for item in value):
        return ",".join(value)
    return msgspec.json.encode(value).decode()
