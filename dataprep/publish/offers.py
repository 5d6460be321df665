"""Work out a change of settings for each problem, and what it would do to the dataset.

An offer for a warning only adds a rule, and one for a rejection only lifts rules that are there already. So none
undoes another.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from dataprep.execution.blocks import map_blocks
from dataprep.publish.census import DUPLICATE, NEAR_DUPLICATE, NOT_SAMPLED, Bar, Census, count_rejected
from dataprep.publish.records import Account
from dataprep.publish.select import LIFT_CONDITION, Selection, needs_splits
from dataprep.report.remedies import NARROW, NOT_NARROW, Offer, Offers, may_be_left_out
from dataprep.settings.schema import Pipeline
from dataprep.stages.overview import Overview

_USUAL_LUFS = -23.0
_LUFS_STEP = 3


def make_offers(
    overview: Overview, census: Census, account: Account, reasons: Counter[str], jobs: int | None
) -> Offers:
    """`census` has the kept clips, and gains the others. `reasons` also counts the rejections that have no audio."""
    pipeline, clips = overview.request.recipe.pipeline, account.rejected_clips
    count_block = partial(count_rejected, pipeline, Selection(pipeline, overview.columns))
    for part in map_blocks(count_block, clips.blocks(), records=len(clips), jobs=jobs):
        census.add(part)

    kept = [profile for profile in census.profiles if not profile.reason]
    flaws = sorted({flaw for profile in kept for flaw in profile.flaws})
    warnings = {flaw: _leave_out(flaw, census, pipeline) for flaw in flaws if may_be_left_out(flaw)}
    if "loudness_limited" in flaws:
        warnings |= _lower_target(pipeline)

    rejected = dict(_convert_again(pipeline, reasons))
    for reason in sorted(reasons):
        if reason not in rejected and (offer := _keep(reason, reasons[reason], census, pipeline)):
            rejected[reason] = _sparing_new_clauses(offer, pipeline) if NARROW in warnings else offer
    return Offers(warnings, rejected)


def _leave_out(flaw: str, census: Census, pipeline: Pipeline) -> Offer:
    effect = census.effect(unwanted=flaw)
    kept = sum(census.clips_with(profile) for profile in census.profiles if not profile.reason)
    setting = f"select.where+={NOT_NARROW}" if flaw == NARROW else f"select.drop_warnings+={flaw}"
    if not effect.removes or (effect.removes == kept and not effect.adds):  # an update refuses to keep nothing
        return Offer(removes=effect.removes)
    if _has_doubt(pipeline, ()):
        return Offer([setting], removes=effect.removes, doubt="others")
    return Offer([setting], adds=effect.adds, removes=effect.removes)


def _keep(reason: str, total: int, census: Census, pipeline: Pipeline) -> Offer | None:
    """Where lifting the bars of this reason would keep nothing, the others that most of its clips fail go too.

    That must bring back no clip of another reason, and leave the user's condition alone.
    """
    profiles = [profile for profile in census.profiles if profile.reason == reason]
    own = sorted({bar for profile in profiles for bar in profile.bars if bar.reason == reason})
    if not any(bar.lifts for bar in own):
        return None
    commonest = max(profiles, key=lambda profile: (census.clips_with(profile), profile))
    further = [bar for bar in commonest.bars if bar not in own and LIFT_CONDITION not in bar.lifts]
    further += [NEAR_DUPLICATE] if own == [DUPLICATE] else []

    def lifting(bars: list[Bar]) -> Offer:
        effect = census.effect(lifted=bars)
        stay = Counter({then: clips for (now, then), clips in effect.rejected.items() if now == reason})
        stay[reason] += total - sum(map(census.clips_with, profiles))
        return Offer(
            settings=list(dict.fromkeys(lift for bar in bars for lift in bar.lifts)) if effect.adds else [],
            adds=effect.adds,
            stay=dict(sorted((+stay).items())),
            also=sorted({bar.reason for bar in bars} - {reason}),
            doubt="others" if _has_doubt(pipeline, tuple(bars)) else None,
        )

    offer = lifting(own)
    if offer.adds:
        return offer
    wider = lifting(own + further)
    return wider if 0 < wider.adds == total - sum(wider.stay.values()) else offer


def _has_doubt(pipeline: Pipeline, lifted: tuple[Bar, ...]) -> bool:
    """Whether a rule remains that only a whole run can apply."""
    waits_for_splits = needs_splits(pipeline) and not any(LIFT_CONDITION in bar.lifts for bar in lifted)
    samples = bool(pipeline.select.hour_limits()) and not any(bar.reason == NOT_SAMPLED for bar in lifted)
    return waits_for_splits or samples


def _sparing_new_clauses(offer: Offer, pipeline: Pipeline) -> Offer:
    only_the_present = f"select.where-={pipeline.select.where}"
    return replace(offer, settings=[only_the_present if one == LIFT_CONDITION else one for one in offer.settings])


def _convert_again(pipeline: Pipeline, reasons: Counter[str]) -> Iterator[tuple[str, Offer]]:
    """For files that were refused before they had any clip."""
    if reasons["truncated"] and not pipeline.audio.keep_truncated:
        settings = ["audio.keep_truncated=true"]
        settings += ["select.drop_warnings-=truncated"] if "truncated" in pipeline.select.drop_warnings else []
        yield "truncated", Offer(settings, adds=reasons["truncated"], doubt="converts")
    if reasons["too_many_channels"]:
        yield "too_many_channels", Offer(["audio.format=wav"], adds=reasons["too_many_channels"], doubt="converts")


def _lower_target(pipeline: Pipeline) -> dict[str, Offer]:
    targets = [step.get("lufs", _USUAL_LUFS) for step in pipeline.audio.steps if step["use"] == "normalize_loudness"]
    if not targets:  # the warning came with a merged dataset
        return {}
    setting = f"audio.steps.normalize_loudness.lufs={min(targets) - _LUFS_STEP:g}"
    return {"loudness_limited": Offer([setting], doubt="converts")}
