"""Say what was found and what would be done, and write nothing."""

import os
from collections import Counter
from itertools import islice
from pathlib import Path

from dataprep.dataset.codes import REASONS
from dataprep.passes.sequence import choose_stages
from dataprep.plan.make import make_plan
from dataprep.plan.outline import known_models
from dataprep.plan.state import published_items, unstamped_origin
from dataprep.publish.summary import Summary, counted, section
from dataprep.settings.schema import Pipeline
from dataprep.stages.catch_up import caught_up
from dataprep.stages.overview import Plan, Request
from dataprep.wording import count


def dry_run(request: Request, out: Path) -> Summary:
    plan = make_plan(
        request,
        out,
        unstamped_origin=unstamped_origin(out),
        published=published_items(out),
        models=known_models(request, out),
        may_write=False,
    )
    size = sum(item.recording.file.size for item in plan.items)
    lines = [
        f"Found {count(len(plan.items), 'recording')} ({size / 1e6:,.1f} MB) in {os.fsdecode(request.data)}",
        "",
        *_describe_corpus(plan),
        *_describe_pipeline(request.recipe.pipeline),
        "",
    ]
    items = caught_up(choose_stages(plan.overview, out), plan.items, out, copying=True)
    done = sum(is_done for _, is_done in items)
    verb = "convert or listen to" if plan.overview.models else "convert"
    lines.append(f"Would {verb} {count(len(plan.items) - done, 'recording')} into {out}; {done:,} already done.")
    lines.append("Nothing was written.")
    return Summary(out, published=False, converted=0, reused=done, _text="\n".join(lines))


def _describe_corpus(plan: Plan) -> list[str]:
    with_text = 0
    speakers = set()
    splits = Counter[str]()
    for item in plan.items:
        for clip in item.recording.clips:
            with_text += clip.text is not None
            speakers.add(clip.speaker)
            splits[clip.split or "unassigned"] += 1
    speakers.discard(None)
    reasons = Counter(rejection.reason for rejection in plan.rejections)
    return [
        *section("Clips", [f"{splits.total():,}, of which {with_text:,} have text"]),
        *section("Transcripts", plan.overview.transcripts or ["none found"]),
        *section("Speakers", [f"{len(speakers):,}" if speakers else "unknown"]),
        *section("Splits", [", ".join(f"{name} {number:,}" for name, number in splits.most_common())]),
        *section("Rejected", counted(reasons, REASONS)),
        *section("", [f"{rejection.source}: {rejection.detail}" for rejection in islice(plan.rejections, 5)]),
        *section("Notes", plan.overview.notes),
    ]


def _describe_pipeline(pipeline: Pipeline) -> list[str]:
    audio = [f"16-bit {pipeline.audio.format}, rate {pipeline.audio.sample_rate}, channels {pipeline.audio.channels}"]
    if pipeline.cut.method != "none":
        audio.append(f"cut ({pipeline.cut.method}, at most {pipeline.cut.max_seconds:g} s)")
    audio += [step["use"] for step in pipeline.audio.steps]
    if pipeline.audio.pack:
        audio.append("in packs")
    limits = pipeline.select.limits() | pipeline.select.hour_limits()
    selection = [f"{key}={limit:g}" for key, limit in limits.items()]
    selection += [key for key in ("require_text", "drop_duplicates", "drop_warnings") if getattr(pipeline.select, key)]
    listen = pipeline.listen
    jobs = {"align": listen.ctc_model, "transcribe": listen.asr_model, "check": listen.ctc_model}
    return [
        *section("Audio", [", ".join(audio)]),
        *section("Text", [f"mode {pipeline.text.mode}"]),
        *section("Listening", [f"{job} with {model}" for job, model in jobs.items() if getattr(listen, job)]),
        *section("Selection", [", ".join(selection) or "keeps all that decodes"]),
    ]
