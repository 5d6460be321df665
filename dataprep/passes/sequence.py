"""Which passes there are, and their order in a run."""

from functools import partial
from pathlib import Path

from dataprep.audio.measure import MEASURES
from dataprep.passes.carry import CarryColumns
from dataprep.passes.convert.run import Convert
from dataprep.passes.correct import Correct
from dataprep.passes.listening.model_pass import ModelStage
from dataprep.passes.listening.models import whisper_for_checking
from dataprep.passes.packs.run import ConvertIntoPacks
from dataprep.passes.speakers.setup import speaker_steps
from dataprep.settings.load import Recipe
from dataprep.settings.schema import Pipeline, Step
from dataprep.stages.corpus_stage import CorpusStage
from dataprep.stages.declaration import declare, make_pass
from dataprep.stages.named import NamedStage
from dataprep.stages.overview import Declaration, Overview
from dataprep.stages.stage import Stages

# The passes that `[[passes]]` can name without a module. A new measurement is added here.
BUILT_IN: dict[str, str] = {
    "silence": "dataprep.passes.silence:Silence",
    "quality": "dataprep.passes.quality:Quality",
    "speaker_embedding": "dataprep.passes.speakers.embed:Embed",
    "speakers": "dataprep.passes.speakers.identify:Identify",
    "fingerprints": "dataprep.passes.copies:TakeFingerprints",
    "near_duplicates": "dataprep.passes.copies:GroupCopies",
}


def choose_stages(overview: Overview, out: Path, device: str = "auto") -> Stages:
    """The stages that a pipeline asks for."""
    recipe = overview.request.recipe
    listen = recipe.pipeline.listen
    stages: Stages = []
    # A pass is imported only where it is used, so that a run without models does not pay for them.
    if listen.align:
        from dataprep.passes.listening.align import Align
        from dataprep.passes.listening.hear import Hear

        stages += [Hear(overview, out, device), Align(overview)]
    if listen.speakers:
        from dataprep.passes.speakers.turns import FindTurns

        stages.append(FindTurns(overview))
    if (listen.transcribe or listen.speakers) and recipe.pipeline.cut.method == "none":
        from dataprep.passes.listening.pauses import FindPauses

        stages.append(FindPauses(overview))
    if recipe.pipeline.cut.method == "sentences":
        from dataprep.passes.listening.dictate import Dictate
        from dataprep.passes.listening.sentences import CutSentences

        stages += [Dictate(overview, out, device), CutSentences(overview)]
    stages.append(ConvertIntoPacks(overview, out) if overview.is_packed else Convert(overview, out))
    if carried := overview.carried_columns():
        stages.append(CarryColumns(carried))
    if overview.corrections:
        # A plan without an id is from before `speaker_origin`, and a repair must restore its manifest as it was.
        stages.append(Correct(overview.corrections, overview.columns, marks_speakers=bool(overview.id)))
    if listen.transcribe and recipe.pipeline.cut.method != "sentences":
        from dataprep.passes.listening.transcribe import Transcribe

        stages.append(ModelStage(Transcribe(recipe, overview.models["asr"]), overview, out, device))
    if listen.check or listen.words:
        from dataprep.passes.listening.check import CheckStage

        stages.append(CheckStage(overview, out, device))
    for declaration in overview.passes:
        make = partial(make_pass, declaration.step, recipe.folders(), BUILT_IN, from_file=True)
        kind = CorpusStage if declaration.is_corpus_wide else NamedStage
        stages.append(kind(declaration, make, overview, out, device))
        if declaration.use == "speakers":
            from dataprep.passes.speakers.assign import AssignSpeakers

            stages.append(AssignSpeakers(declaration.step.get("voices")))
    if whisper := whisper_for_checking(overview.models, listen):
        from dataprep.passes.listening.verdicts import Verdicts

        stages.append(Verdicts(overview, whisper))
    return stages


def declare_passes(recipe: Recipe) -> list[Declaration]:
    """Import the passes that the pipeline asks for, and ask each what it makes."""
    return [declare(step, make_pass(step, recipe.folders(), BUILT_IN)) for step in passes_asked_for(recipe)]


def passes_asked_for(recipe: Recipe) -> list[Step]:
    """Those that a setting turns on come first, so that the user's can need their columns."""
    pipeline = recipe.pipeline
    is_on = {"quality": pipeline.listen.quality, "fingerprints": pipeline.select.drop_near_duplicates}
    named = {step.get("use") for step in pipeline.passes}
    return [
        *({"use": use} for use in is_on if is_on[use] and use not in named),
        *speaker_steps(recipe),
        *pipeline.passes,
        # It needs all clips at once, so it comes last: shards take their clips only as far as such a pass.
        *([{"use": "near_duplicates"}] if is_on["fingerprints"] and "near_duplicates" not in named else []),
    ]


def columns_not_made(pipeline: Pipeline) -> dict[str, str]:
    """Of the columns that a setting turns on, those that are off, each with its remedy."""
    listen = pipeline.listen
    remedies = {name: f"Add {name} to audio.measure." for name in MEASURES if name not in pipeline.audio.measure}
    if not (listen.check or listen.align):
        remedies |= dict.fromkeys(("heard", "mismatch"), "Add --check.")
    if not listen.quality:
        remedies["mos"] = "Add --quality."
    if not listen.speakers:
        remedies |= dict.fromkeys(("heard_speaker", "second_voice", "speaker_fit"), "Add --speakers.")
    if not listen.check:
        remedies["heard_language"] = "Add --check."
    if not listen.words:
        remedies["words"] = "Add --set listen.words=true."
    return remedies
