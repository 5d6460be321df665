"""Read a pipeline file, apply the user's settings, and check it all before any work."""

import codecs
import math
import os
import re
import tomllib
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dataprep.audio.measure import MEASURES
from dataprep.audio.records import Audio
from dataprep.audio.steps import STEPS
from dataprep.audio.vad import model_package
from dataprep.dataset.codes import WARNINGS
from dataprep.errors import UsageError, suggestion
from dataprep.files import StrPath, printable
from dataprep.settings.changes import Changes, apply_change, in_order
from dataprep.settings.keys import as_document, check_keys, from_document
from dataprep.settings.schema import PIPELINE_VERSION, Pipeline
from dataprep.settings.steps import BoundStep, bind
from dataprep.wording import some

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, and beside it in a checkout.
BUILT_IN = _PACKAGE / "pipelines" if (_PACKAGE / "pipelines").is_dir() else _PACKAGE.parent / "pipelines"


@dataclass(frozen=True)
class Recipe:
    """A checked pipeline, and the folders in which its own steps lie."""

    pipeline: Pipeline
    folder: str  # of the pipeline file, for people to read
    raw_folders: tuple[bytes, ...] = ()  # see `folders`; the first release did not record these

    def folders(self) -> list[str]:
        """The pipeline file's folder, that of a layout's file, and then the one in which the command was given."""
        return [os.fsdecode(folder) for folder in self.raw_folders] or [self.folder, os.getcwd()]

    def audio_steps(self, *, from_file: bool = False) -> list[BoundStep]:
        """With `from_file`, a module that the program itself had imported is read again too."""
        return [
            bind(step, built_in=STEPS, returns=Audio, folders=self.folders(), from_file=from_file)
            for step in self.pipeline.audio.steps
        ]

    def text_steps(self) -> list[BoundStep]:
        return [bind(step, built_in={}, returns=str, folders=self.folders()) for step in self.pipeline.text.steps]


def pipeline_path(name: StrPath) -> Path:
    known = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    if isinstance(name, str) and name in known:
        return known[name]
    if not os.path.isfile(name):
        raise UsageError(f"there is no pipeline or file named {name}. {suggestion(str(name), known)}")
    return Path(name).absolute()


def load_recipe(
    name: StrPath, changes: Changes, working_folder: str | None = None, layout: StrPath | None = None
) -> Recipe:
    """The layouts in the file `layout` take the place of the pipeline's own."""
    path = pipeline_path(name)
    document = _read_checked(path)
    folders = [path.parent, Path(working_folder or os.getcwd())]
    if layout is not None:
        document["layout"] = read_layouts(layout)
        folders.insert(1, Path(layout).absolute().parent)
    recipe = Recipe(_make_pipeline(document, changes), printable(str(path.parent)), tuple(map(os.fsencode, folders)))
    try:
        _check_together(recipe)
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from None
    return recipe


def change_recipe(recipe: Recipe, changes: Changes) -> Recipe:
    changed = replace(recipe, pipeline=_make_pipeline(as_document(recipe.pipeline), changes))
    _check_together(changed)
    return changed


def read_layouts(path: StrPath) -> list[dict[str, Any]]:
    if not os.path.isfile(path):
        raise UsageError(f"the layout {path} is not a file. Make one with `dataprep layout DATA > FILE`.")
    document = _read_checked(Path(path))
    if others := sorted(document.keys() - {"layout", "version"}):
        raise UsageError(f"{path} has {some(others)} beside its layouts. Give such a file as --pipeline.")
    if not document.get("layout"):
        raise UsageError(f"{path} states no layout. Begin each with the line [[layout]], and no # before it.")
    return list(document["layout"])


def _make_pipeline(document: dict[str, Any], changes: Changes) -> Pipeline:
    for key, value in in_order(changes):
        apply_change(document, key, deepcopy(value))  # a later one may reach inside this value
    return from_document(document)


def _read_checked(path: Path) -> dict[str, Any]:
    try:
        document = _read(path)
        check_keys(document)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return document


def _read(path: Path) -> dict[str, Any]:
    data = path.read_bytes()
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
        document = tomllib.loads(text)
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"it is not valid TOML: {error}. Correct that line.") from None
    version = document.get("version")
    if isinstance(version, int) and version > PIPELINE_VERSION:
        raise UsageError(f"it is of version {version}, and this dataprep reads {PIPELINE_VERSION}. Upgrade dataprep.")
    return document


def _check_together(recipe: Recipe) -> None:
    pipeline = recipe.pipeline
    recipe.audio_steps()
    recipe.text_steps()
    if pipeline.cut.method == "pauses":
        model_package()
    if pipeline.cut.method == "sentences" and not pipeline.listen.transcribe:
        raise UsageError(
            'cut.method = "sentences" finds the sentences in what a model writes. Add --transcribe. '
            "For recordings that have their text, use --align and no cut.method."
        )
    if pipeline.listen.voices and not pipeline.listen.speakers:
        raise UsageError("listen.voices names the voices that --speakers finds. Add --speakers.")
    check_track_names(pipeline.corpus.tracks, "corpus.tracks", '{ noisy = "noisy/*", clean = "clean/*" }')
    if pipeline.cut.min_seconds > pipeline.cut.max_seconds:
        raise UsageError("cut.min_seconds is over cut.max_seconds. Set the minimum under the maximum.")
    if pipeline.split.dev + pipeline.split.test >= 1:
        raise UsageError("split.dev and split.test leave nothing to train on. Give shares such as 0.05.")
    for code in pipeline.select.drop_warnings:
        if code not in WARNINGS:
            raise UsageError(f"select.drop_warnings names {code}, which is no warning. {suggestion(code, WARNINGS)}")
    pipeline.select.condition()
    limits = pipeline.select.limits()
    for key, limit in limits.items():
        measure = key[4:]
        if math.isnan(limit) or limits.get(f"min_{measure}", -math.inf) > limits.get(f"max_{measure}", math.inf):
            raise UsageError(f"no {measure} can meet select.{key} = {limit}. Set the minimum under the maximum.")
        if measure in MEASURES and measure not in pipeline.audio.measure:
            raise UsageError(f"select.{key} needs a measurement that is not made. Add {measure} to audio.measure.")
    try:
        b"test".decode(pipeline.transcripts.encoding or "utf-8", "ignore")
    except LookupError as error:
        raise UsageError(f"transcripts.encoding: {error}. Give a name such as cp1251 or shift_jis.") from None


def check_track_names(tracks: dict[str, Any], key: str, example: str) -> None:
    if len(tracks) == 1 or not all(re.fullmatch("[a-z][a-z0-9_]*", name) for name in tracks):
        raise UsageError(
            f"{key} needs two or more names, of small letters, digits and underscores. Write it as in {example}."
        )
