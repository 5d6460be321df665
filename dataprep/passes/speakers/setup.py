"""The passes and models that --speakers stands for."""

import os

from dataprep.listen.records import Model
from dataprep.listen.voices.models import RESEMBLYZER, SEGMENTATION, fetch_voice_model
from dataprep.settings.load import Recipe
from dataprep.settings.schema import ListenSettings, Step


def speaker_steps(recipe: Recipe) -> list[Step]:
    listen = recipe.pipeline.listen
    if not listen.speakers:
        return []
    model = _located(listen.speaker_model, recipe)
    voices = listen.voices and _located(listen.voices, recipe)
    return [
        {"use": "speaker_embedding", "model": model},
        {"use": "speakers", "model": model, "voices": voices, "least_likeness": listen.same_voice},
    ]


def voice_model_names(listen: ListenSettings) -> dict[str, str]:
    """By their roles in the plan."""
    return {"segmentation": SEGMENTATION, "speaker": listen.speaker_model} if listen.speakers else {}


def fetch_voice_models(recipe: Recipe) -> dict[str, Model]:
    models = {}
    for role, name in voice_model_names(recipe.pipeline.listen).items():
        found = fetch_voice_model(_located(name, recipe))
        models[role] = Model(name, found.revision, found.folder)
    return models


def _located(name: str, recipe: Recipe) -> str:
    """A path counts from where the command was given, or from the pipeline file."""
    paths = (os.path.join(folder, os.path.expanduser(name)) for folder in reversed(recipe.folders()))
    return name if name == RESEMBLYZER else next(filter(os.path.exists, paths), name)
