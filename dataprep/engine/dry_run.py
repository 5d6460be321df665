"""Say what was found and what would be done, and write nothing."""

import os
from collections import Counter
from itertools import islice
from pathlib import Path

from dataprep.dataset.codes import REASONS
from dataprep.dataset.manifest import MANIFEST
from dataprep.passes.listening.models import needed_models, possible_models
from dataprep.passes.sequence import choose_stages, passes_asked_for
from dataprep.plan.make import make_plan
from dataprep.plan.outline import known_models
from dataprep.plan.state import published_items, unstamped_origin
from dataprep.publish.forecast import forecast
from dataprep.publish.summary import Summary, counted, section
from dataprep.settings.load import Recipe
from dataprep.spill.records import RecordFile
from dataprep.stages.catch_up import caught_up
from dataprep.stages.items import Item
from dataprep.stages.overview import Plan, Request
from dataprep.stages.stage import Stages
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
    size = sum(file.size for item in plan.items for file in item.recording.files)
    stages = choose_stages(plan.overview, out)
    ready, waiting, done = _ready_items(stages, plan, out)
    outlook = forecast(Plan(plan.overview, plan.rejections, ready), out) if ready else []
    verb = "convert or listen to" if plan.overview.models or plan.overview.passes else "convert"
    lines = [
        f"Found {count(len(plan.items), 'recording')} ({size / 1e6:,.1f} MB) in {os.fsdecode(request.data)}",
        "",
        *_describe_corpus(plan),
        *_describe_pipeline(request.recipe),
        *(["", *outlook] if outlook else []),
        *section("Not counted", waiting if (out / MANIFEST).exists() else []),
        "",
        f"Would {verb} {count(len(plan.items) - done, 'recording')} into {out}; {done:,} already done.",
        "Nothing was written.",
    ]
    return Summary(out, published=False, converted=0, reused=done, _text="\n".join(lines))


def _ready_items(stages: Stages, plan: Plan, out: Path) -> tuple[RecordFile[Item], list[str], int]:
    """Those that need no work, with their results, and a line for each stage that holds up others.

    Last comes how many need no work of their own: one new clip makes a pass over the whole corpus run again.
    """
    held_up = Counter[str]()
    items = plan.items
    done = len(items)
    for stage in stages:
        stage.look_up(items)
        ready = RecordFile(Item, (item for item, is_done in caught_up([stage], items, out, copying=True) if is_done))
        held_up[stage.done] += len(items) - len(ready)
        items = ready
        if stage.has_work and not stage.is_corpus_wide:
            done = len(items)
    waiting = [f"{count(number, 'recording')} must first be {work}" for work, number in held_up.items() if number]
    return items, waiting, done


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


def _describe_pipeline(recipe: Recipe) -> list[str]:
    pipeline = recipe.pipeline
    audio = [f"16-bit {pipeline.audio.format}, rate {pipeline.audio.sample_rate}, channels {pipeline.audio.channels}"]
    if pipeline.cut.method != "none":
        audio.append(f"cut ({pipeline.cut.method}, at most {pipeline.cut.max_seconds:g} s)")
    audio += [step["use"] for step in pipeline.audio.steps]
    if pipeline.audio.pack:
        audio.append("in packs")
    limits = pipeline.select.limits() | pipeline.select.hour_limits()
    selection = [f"{key}={limit:g}" for key, limit in limits.items()]
    switches = ("require_text", "drop_duplicates", "drop_near_duplicates", "drop_warnings")
    selection += [key for key in switches if getattr(pipeline.select, key)]
    selection += [f"where {pipeline.select.where}"] if pipeline.select.where else []
    listen = pipeline.listen
    ctc = ", ".join(name for role, name in needed_models(listen).items() if role.startswith("ctc"))
    possible = possible_models(listen)
    jobs = {"align": f"{ctc}, or {listen.asr_model} in other languages", "transcribe": listen.asr_model, "check": ctc}
    if listen.check and listen.check_model != "none":
        jobs["check"] += f", or {possible.get('check') or possible['asr']} in other languages"
    return [
        *section("Audio", [", ".join(audio)]),
        *section("Text", [f"mode {pipeline.text.mode}"]),
        *section("Listening", [f"{job} with {model}" for job, model in jobs.items() if getattr(listen, job)]),
        *section("Passes", [step["use"] for step in passes_asked_for(recipe)]),
        *section("Selection", [", ".join(selection) or "keeps all that decodes"]),
    ]
