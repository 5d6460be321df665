"""What can be said of a run without looking through DATA or downloading a model."""

from contextlib import suppress
from pathlib import Path

from dataprep.errors import DataprepError
from dataprep.listen.records import Model
from dataprep.passes.listening.models import needed_models, possible_models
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
    settings = request.recipe.pipeline.listen
    names = needed_models(settings) | voice_model_names(settings)
    names |= {role: name for role, name in possible_models(settings).items() if name in earlier}
    return {role: earlier.get(name, Model(name, revision="", folder="")) for role, name in names.items()}
