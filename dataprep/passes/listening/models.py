"""The models that a pipeline needs."""

import os
from pathlib import Path

from dataprep.listen.models import Kind, fetch_model
from dataprep.listen.records import Model
from dataprep.settings.load import Recipe
from dataprep.settings.schema import ListenSettings
from dataprep.stages.devices import ModelHost

_LIBRARIES = ("onnxruntime", "torch", "transformers")


def needed_models(settings: ListenSettings) -> dict[Kind, str]:
    names: dict[Kind, str] = {}
    if settings.check or settings.align or settings.words:
        names["ctc"] = settings.ctc_model
    if settings.transcribe:
        names["asr"] = settings.asr_model
    return names


def fetch_models(recipe: Recipe) -> dict[str, Model]:
    """Download what is missing. The plan keeps the result, so all array tasks use one revision and need no network."""
    models: dict[str, Model] = {}
    for kind, name in needed_models(recipe.pipeline.listen).items():
        folders = [os.path.join(folder, name) for folder in reversed(recipe.folders())]
        place = next((folder for folder in folders if os.path.isdir(folder)), name)
        found = fetch_model(place, kind, f"listen.{kind}_model")
        models[kind] = Model(name, found.revision, found.folder)
    return models


def host_for(model: Model, out: Path, device: str) -> ModelHost:
    return ModelHost(device, out, identity=model.revision, libraries=_LIBRARIES, folder=model.folder)
