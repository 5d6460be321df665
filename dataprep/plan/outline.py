"""What can be said of a run without looking through DATA or downloading a model."""

from contextlib import suppress
from pathlib import Path

from dataprep.errors import DataprepError
from dataprep.listen.records import Model
from dataprep.passes.listening.models import needed_models
from dataprep.passes.sequence import declare_passes
from dataprep.passes.speakers.setup import voice_model_names
from dataprep.plan.state import open_plan
from dataprep.stages.overview import Overview, Request


def outline(request: Request, out: Path) -> Overview:
    """Enough to choose the stages."""
    passes = declare_passes(request.recipe)
    return Overview(request, request.data, transcripts=[], notes=[], models=known_models(request, out), passes=passes)


def known_models(request: Request, out: Path) -> dict[str, Model]:
    """The last run's models where the names are the same, and stand-ins for others."""
    earlier = {}
    with suppress(DataprepError), open_plan(out) as plan:
        earlier = {model.name: model for model in plan.overview.models.values()}
    names = needed_models(request.recipe.pipeline.listen) | voice_model_names(request.recipe.pipeline.listen)
    return {kind: earlier.get(name, Model(name, revision="", folder="")) for kind, name in names.items()}
