"""What publishing would keep and remove, for a dry run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dataprep.dataset.manifest import RejectedClip, read_description
from dataprep.publish.records import Account
from dataprep.publish.select import Selection
from dataprep.publish.steps import final_rows
from dataprep.publish.summary import section
from dataprep.publish.totals import Totals
from dataprep.stages.overview import Plan
from dataprep.wording import count, length

_SETTINGS = {
    "duplicate": "select.drop_duplicates",
    "near_duplicate": "select.drop_near_duplicates",
    "not_sampled": "the limits on hours",
    "dropped_by_hand": "the corrections",
    "pass_failed": "a pass that fails",
}


@dataclass
class _Removed:
    clips: int = 0
    seconds: float = 0.0
    alone: int = 0  # those that nothing else would remove


def forecast(plan: Plan, out: Path) -> list[str]:
    """Lines for the summary. The plan's items have been through all stages."""
    account = Account()
    kept = Totals(final_rows(plan, account, None, out, may_write=False).all_rows())
    selection = Selection(plan.overview.request.recipe.pipeline, plan.overview.columns)
    removed = _by_setting(account.rejected_clips, selection)
    return [
        *section("Would keep", _kept_lines(kept, read_description(out).get("totals", {}).get("splits", {}))),
        *section("Would remove", _removed_lines(removed) or ["nothing"]),
        *section("Notes", account.notes),
    ]


def _kept_lines(kept: Totals, published: dict[str, dict[str, float]]) -> list[str]:
    splits = list(dict.fromkeys([*(split for split, _ in kept.clips.most_common()), *published]))
    lines = []
    for split in splits:
        line = f"{split:{max(map(len, splits))}}  {_amount(kept.clips[split], kept.seconds.get(split, 0))}"
        if published:
            now = published.get(split, {"clips": 0, "seconds": 0})
            line += f" (now {_amount(int(now['clips']), now['seconds'])})"
        lines.append(line)
    return lines or ["no clip"]


def _by_setting(rejected: Iterable[RejectedClip], selection: Selection) -> dict[str, _Removed]:
    """A clip counts for each limit that it fails, so that the order of the limits hides none."""
    removed: dict[str, _Removed] = {}
    for one in rejected:
        reason = one.rejection.reason
        settings = (
            [_SETTINGS[reason]]
            if reason in _SETTINGS
            else [objection.setting for objection in selection.objections(one.clip)]
        )
        for setting in settings:
            tally = removed.setdefault(setting, _Removed())
            tally.clips += 1
            tally.seconds += one.clip.duration
            tally.alone += len(settings) == 1
    return removed


def _removed_lines(removed: dict[str, _Removed]) -> list[str]:
    lines = []
    for setting, tally in sorted(removed.items(), key=lambda item: -item[1].seconds):
        shared = f" ({tally.clips - tally.alone:,} of them also for another cause)" if tally.alone < tally.clips else ""
        lines.append(f"{setting:{max(map(len, removed))}}  {_amount(tally.clips, tally.seconds)}{shared}")
    return lines


def _amount(clips: int, seconds: float) -> str:
    return f"{count(clips, 'clip')}, {length(seconds)}"
