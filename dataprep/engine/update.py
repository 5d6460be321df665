"""Prepare a dataset again as the last run did, so that no flag can be forgotten."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dataprep.dataset.manifest import STATE, find_manifest
from dataprep.engine.run import check_summary
from dataprep.errors import DataprepError
from dataprep.executors.local import run_here
from dataprep.logs import log
from dataprep.plan.request import Resources, make_request
from dataprep.plan.state import last_run
from dataprep.publish.summary import Summary
from dataprep.settings.load import Typed, change_recipe, load_recipe
from dataprep.sources.remote.urls import is_url
from dataprep.stages.overview import Request


def update(out: Path, changes: Mapping[str, Any], resources: Resources) -> Summary:
    """`changes` are settings that replace or add to those of the last run. Later updates keep them."""
    run = last_run(out)
    if run is None:
        find_manifest(out)
        raise DataprepError(
            f"{out / STATE} holds no record of the last run. Run `dataprep prepare DATA OUT` with its settings, "
            "which dataset.json lists."
        )
    summary = run_here(_repeat_request(run.request, out, changes), out, resources)
    check_summary(summary, strict=False)
    return summary


def _repeat_request(last: Request, out: Path, changes: Mapping[str, Any]) -> Request:
    data = os.fsdecode(last.data)
    if not is_url(data) and not os.path.exists(data):
        command = shlex.join(["dataprep", "prepare", "NEW_DATA", str(out), *last.command_options()])
        raise DataprepError(
            f"the last run's DATA, {data}, is not there. Mount it. If it has moved, this keeps the last run's "
            f"settings:\n  {command}"
        )
    pipeline, settings = _parse_options(last.command_options())
    for key, value in changes.items():
        settings.pop(key, None)  # settings apply in their order, so the new one must come last
        settings[key] = value
    if os.path.isabs(pipeline) and not os.path.isfile(pipeline):
        log.warning("%s is gone, so the settings that the last run read from it are used.", pipeline)
        recipe = change_recipe(last.recipe, changes)
    else:
        recipe = load_recipe(pipeline, settings, working_folder=last.recipe.folders()[-1])
    tables = [os.fsdecode(table) for table in last.tables]
    corrections = None if last.corrections is None else os.fsdecode(last.corrections)
    return make_request(
        data, out, pipeline=pipeline, settings=settings, transcripts=tables, corrections=corrections, recipe=recipe
    )


def _parse_options(options: list[str]) -> tuple[str, dict[str, Any]]:
    pipeline = "default"
    settings: dict[str, Any] = {}
    for flag, value in zip(options[::2], options[1::2], strict=True):
        if flag == "--pipeline":
            pipeline = value
        elif flag == "--set":
            key, _, typed = value.partition("=")
            settings[key] = Typed(typed)
    return pipeline, settings
