"""Prepare a dataset again as the last run did, so that no flag can be forgotten."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dataprep.dataset.manifest import STATE, find_manifest
from dataprep.errors import DataprepError
from dataprep.logs import log
from dataprep.plan.request import make_request
from dataprep.plan.state import last_run
from dataprep.settings.changes import Changes, Repeated, in_order, is_undone_by
from dataprep.settings.load import change_recipe, load_recipe, read_layouts
from dataprep.sources.remote.urls import is_url
from dataprep.stages.overview import Request


def repeat_request(
    out: Path, changes: Changes, *, transcripts: Sequence[str] = (), layout: str | None = None
) -> Request:
    """The last run's request, with these changes. Later updates keep them."""
    last = _last_request(out)
    pipeline, settings = _parse_options(last.command_options())
    for key, value in in_order(changes):
        settings = [(earlier, typed) for earlier, typed in settings if not is_undone_by(earlier, key)]
        settings.append((key, value))
    last_layout = None if last.layout is None else os.fsdecode(last.layout)
    files = [pipeline, None if layout else last_layout]
    if gone := [file for file in files if file and os.path.isabs(file) and not os.path.isfile(file)]:
        log.warning("%s is gone, so the settings of the last run are used.", gone[0])
        stated = [("layout", read_layouts(layout))] if layout else []
        recipe = change_recipe(last.recipe, [*stated, *in_order(changes)])
    else:
        recipe = load_recipe(pipeline, settings, last.recipe.folders()[-1], layout or last_layout)
    return make_request(
        os.fsdecode(last.data),
        out,
        pipeline=pipeline,
        settings=settings,
        transcripts=transcripts or [os.fsdecode(table) for table in last.tables],
        corrections=None if last.corrections is None else os.fsdecode(last.corrections),
        layout=layout or last_layout,
        recipe=recipe,
    )


def _last_request(out: Path) -> Request:
    run = last_run(out)
    if run is None:
        find_manifest(out)
        raise DataprepError(
            f"{out / STATE} holds no record of the last run. Run `dataprep prepare DATA OUT` with its settings, "
            "which dataset.json lists."
        )
    data = os.fsdecode(run.request.data)
    if not is_url(data) and not os.path.exists(data):
        command = shlex.join(["dataprep", "prepare", "NEW_DATA", str(out), *run.request.command_options()])
        raise DataprepError(
            f"the last run's DATA, {data}, is not there. Mount it. If it has moved, this keeps the last run's "
            f"settings:\n  {command}"
        )
    return run.request


def _parse_options(options: list[str]) -> tuple[str, list[tuple[str, Any]]]:
    pipeline = "default"
    settings: list[tuple[str, Any]] = []
    for flag, value in zip(options[::2], options[1::2], strict=True):
        if flag == "--pipeline":
            pipeline = value
        elif flag == "--set":
            key, _, typed = value.partition("=")
            settings.append((key, Repeated(typed)))
    return pipeline, settings
