"""What must travel with a recipe, since no pipeline file can hold it."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dataprep.corrections.table import checksum_of, read_table
from dataprep.dataset.manifest import CORRECTIONS, STATE
from dataprep.dataset.models import used_models
from dataprep.files import printable
from dataprep.publish.history import splits_path
from dataprep.publish.split import KEPT_SPLITS
from dataprep.settings.keys import from_document
from dataprep.stages.overview import Overview, Request
from dataprep.wording import count


def command_for(out: Path, description: dict[str, Any], request: Request | None) -> str:
    words = ["dataprep", "prepare", "DATA", "NEW", "--pipeline", "THIS_FILE"]
    for table in _tables(request):
        words += ["--transcripts", table]
    if "corrections_checksum" in description:
        words += ["--corrections", _shown(_corrections_path(out, request), request)]
    return shlex.join(words)


def needs_of(
    out: Path, description: dict[str, Any], document: dict[str, Any], request: Request | None, overview: Overview | None
) -> Iterator[str]:
    """A sentence for each thing. `document` is the recipe's settings."""
    if request is None:
        yield f"Any table that --transcripts named. This copy lacks the record of its run, which is in {STATE}."
    for table in _tables(request):
        yield f"The table of transcripts {table}."
    yield from _corrections(out, description, request, overview)
    yield from _own_code(document, request.recipe.folders()[-1] if request else os.getcwd())
    for model in dict.fromkeys(used_models(description).values()):
        if model.is_local:
            yield f"The local model {model.name}, whose content has the hash {model.revision}."
    if document["listen"]["speakers"] and (voices := document["listen"]["voices"]):
        yield f"The folder of voice samples {voices}."
    yield from _history(out, description)


def _tables(request: Request | None) -> list[str]:
    return [_shown(Path(os.fsdecode(table)), request) for table in (request.tables if request else ())]


def _shown(file: Path, request: Request | None) -> str:
    """Without the folders of this machine."""
    if request and file.is_relative_to(data := os.fsdecode(request.data)):
        return printable(f"DATA/{file.relative_to(data)}")
    return printable(file.name)


def _corrections_path(out: Path, request: Request | None) -> Path:
    return request.corrections_path(out) if request else out / CORRECTIONS


def _corrections(
    out: Path, description: dict[str, Any], request: Request | None, overview: Overview | None
) -> Iterator[str]:
    path = _corrections_path(out, request)
    applied = description.get("corrections_checksum")
    if applied is None:
        return
    yield f"The table of corrections {_shown(path, request)}."
    if checksum_of(read_table(path).corrections) != applied:
        yield "That table as it was: it has since changed or gone. After `dataprep update`, the two agree again."
    corrections = overview.corrections if overview else []
    if moved := sum(bool(row.anchor and row.id and row.anchor.id != row.id) for row in corrections):
        yield f"New ids for {count(moved, 'correction')}, which this dataset has followed to a clip with another id."


def _own_code(document: dict[str, Any], working_folder: str) -> Iterator[str]:
    steps = {"step": document["audio"]["steps"] + document["text"]["steps"], "pass": document["passes"]}
    for kind, tables in (steps | {"layout": document["layout"]}).items():
        for table in tables:
            module, colon, _ = (use := table.get("use", "")).partition(":")
            if not colon:
                continue
            yield f"The module {module}, with what it imports and loads, for the {kind} {use}. Put it beside this file."
            for argument, value in table.items() if kind in steps else ():
                if isinstance(value, str) and value and os.path.exists(Path(working_folder, os.path.expanduser(value))):
                    yield f"{value}, which is the {argument} of that {kind}."


def _history(out: Path, description: dict[str, Any]) -> Iterator[str]:
    """What this OUT remembers of its earlier runs."""
    pipeline = from_document(description["pipeline"])
    if any(KEPT_SPLITS in note for note in description.get("notes", ())):
        splits = splits_path(pipeline.split, out).relative_to(out)
        yield f"{splits}, since some clips kept their splits from earlier runs. Copy it to that place in NEW first."
    if pipeline.listen.speakers:
        yield f"{STATE}/voices, if the voices were named in an earlier run. Copy it to that place in NEW first."
    if pipeline.audio.pack:
        yield (
            "The packs, if their bytes matter and DATA has changed since the first run. NEW then has the same clips in "
            "other packs, and so another checksum."
        )
