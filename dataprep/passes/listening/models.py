"""The models that a pipeline needs, and how many workers may hold one."""

import os
from pathlib import Path

from dataprep.execution.cpus import workers_within_memory
from dataprep.listen.models import Kind, choose_device, fetch_model, weight_files
from dataprep.listen.records import Model
from dataprep.settings.load import Recipe
from dataprep.settings.schema import ListenSettings

_CLIPS_AT_ONCE_ON_GPU = 32
_BYTES_BESIDE_WEIGHTS = 600 << 20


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


class ModelHost:
    """Where a pass runs its model."""

    def __init__(self, model: Model, device: str) -> None:
        self.model = model
        self.device = device

    def settle(self, jobs: int) -> int:
        """Choose the device, which may take seconds, and return the number of workers."""
        self.device = choose_device(self.device)
        if self.device == "cuda":
            return 1
        weights = sum(path.stat().st_size for path in weight_files(Path(self.model.folder)))
        return workers_within_memory(jobs, bytes_each=weights + _BYTES_BESIDE_WEIGHTS)

    @property
    def group_size(self) -> int:
        return _CLIPS_AT_ONCE_ON_GPU if self.device == "cuda" else 1
