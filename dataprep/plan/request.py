"""Turn a caller's arguments into one checked request."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from dataprep.dataset.manifest import read_description
from dataprep.errors import UsageError
from dataprep.execution.gpus import choose_gpus, numbers_in
from dataprep.execution.scratch import check_out
from dataprep.files import StrPath, printable
from dataprep.logs import log
from dataprep.passes.listening.models import needed_models
from dataprep.passes.sequence import passes_asked_for
from dataprep.plan.state import last_run
from dataprep.settings.changes import Changes, Typed, in_order
from dataprep.settings.language import check_language
from dataprep.settings.load import BUILT_IN, Recipe, load_recipe, pipeline_path
from dataprep.sources.remote.urls import is_url
from dataprep.sources.source import check_data, full_name
from dataprep.stages.overview import Request


@dataclass(frozen=True)
class Resources:
    """How a run is carried out. Unlike the request, this does not say what the dataset holds."""

    jobs: int | None = None
    shards: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        for name, value in (("jobs", self.jobs), ("shards", self.shards)):
            if value is not None and value < 1:
                raise UsageError(f"--{name} cannot be {value}. Give 1 or more, or leave it out.")
        numbers_in(self.device)


def shortcut_settings(
    *,
    sample_rate: int | None,
    format: str | None,
    pack: bool,
    check: bool,
    align: bool,
    transcribe: bool,
    quality: bool,
    speakers: bool,
) -> dict[str, Any]:
    """The settings that these flags are short for. A flag that is not given leaves the pipeline as it is."""
    settings = {
        "audio.sample_rate": sample_rate,
        "audio.format": format,
        "audio.pack": pack or None,
        "listen.check": check or None,
        "listen.align": align or None,
        "listen.transcribe": transcribe or None,
        "listen.quality": quality or None,
        "listen.speakers": speakers or None,
    }
    return {key: value for key, value in settings.items() if value is not None}


def make_request(
    data: StrPath,
    out: StrPath,
    *,
    pipeline: StrPath,
    settings: Changes,
    transcripts: Sequence[StrPath],
    corrections: StrPath | None = None,
    layout: StrPath | None = None,
    recipe: Recipe | None = None,
) -> Request:
    """Give a `recipe` only where `pipeline` and `settings` have been loaded already."""
    if not os.fspath(data) or not os.fspath(out):
        raise UsageError("DATA or OUT is an empty string. Name both folders.")
    if recipe is None:
        recipe = load_recipe(pipeline, settings, layout=layout)
        path = pipeline_path(pipeline)
        pipeline = path.stem if path.parent == BUILT_IN else path
    check_data(data)
    check_out(Path(out), None if is_url(data) else Path(data))
    _check_new_language(recipe.pipeline.text.language, Path(out))
    tables = [os.path.abspath(table) for table in transcripts]
    options = [] if pipeline == "default" else ["--pipeline", os.fspath(pipeline)]
    for key, value in in_order(settings):
        options += ["--set", f"{key}={_as_typed(key, value)}"]
    for table in tables:
        options += ["--transcripts", table]
    if corrections is not None:
        if not os.path.isfile(corrections):
            raise UsageError(f"the corrections {corrections} are not a file. Check the path, or make an empty file.")
        corrections = os.path.abspath(corrections)
        options += ["--corrections", corrections]
    if layout is not None:
        layout = os.path.abspath(layout)
        options += ["--layout", layout]
    shown = [printable(option) for option in options]
    return Request(
        data=os.fsencode(full_name(data)),
        recipe=recipe,
        tables=[os.fsencode(table) for table in tables],
        options=shown,
        raw_options=None if shown == options else [os.fsencode(option) for option in options],
        corrections=None if corrections is None else os.fsencode(corrections),
        layout=None if layout is None else os.fsencode(layout),
    )


def _check_new_language(language: str | None, out: Path) -> None:
    """Earlier releases took any text for a language. A dataset that has one must still be kept up."""
    if not language:
        return
    try:
        check_language(language)
    except UsageError as error:
        run = last_run(out)
        published = read_description(out).get("pipeline", {}).get("text", {}).get("language")
        if language not in (published, run and run.request.recipe.pipeline.text.language):
            raise
        log.warning("%s This dataset has it already, so it stays until you change it.", error)


def check_device(request: Request, resources: Resources) -> None:
    """Fail now, rather than after hours of converting."""
    pipeline = request.recipe.pipeline
    if resources.device.startswith("cuda") and (needed_models(pipeline.listen) or passes_asked_for(request.recipe)):
        choose_gpus(resources.device)


def _as_typed(key: str, value: Any) -> str:
    """What a user would type after `--set KEY=` to get this value."""
    is_plain_text = isinstance(value, Typed) or key.startswith("text.replace.")
    return str(value) if is_plain_text else _as_toml(value)


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_toml(key)} = {_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    if value is None:
        return "none"
    if isinstance(value, float):
        return repr(value)  # JSON has no inf
    try:
        return msgspec.json.encode(value).decode()
    except TypeError:
        raise UsageError(
            f"a setting cannot hold {value!r}, as a pipeline file could not. Give a path as a string, and name a step "
            'or a pass as in "my_module:MyPass".'
        ) from None


def choose_shard(shards: int | None, shard: int | None) -> int | None:
    """The shard to do. The number of shards never comes from SLURM, which would give 1 for a resubmitted task."""
    task = os.environ.get("SLURM_ARRAY_TASK_ID", "")
    if shards is None:
        if shard is not None:
            raise UsageError("--shard needs the number of shards. Add --shards K.")
        if task:
            raise UsageError(
                "this is a SLURM array task, and every task would convert everything. Add --shards K "
                "(SHARDS=K for make), where K is the array's size, or --shards 1 if each task has its own OUT."
            )
        return None
    if shard is None:
        if not task.isdecimal() and shards > 1:
            raise UsageError(
                f"--shards {shards} does one shard. Add --shard I, run it in a SLURM array, or use `dataprep submit`."
            )
        return int(task or 0) % shards
    if not 0 <= shard < shards:
        raise UsageError(f"there is no shard {shard} of {shards}. Give 0 to {shards - 1}.")
    return shard
