"""The key under which a recording's clips are cached. It changes only when their samples would.

The values are listed by name, so that a new setting leaves every stored key as it is.
"""

import msgspec
import xxhash

from dataprep.corpus.records import PlannedClip, Recording
from dataprep.settings.load import Recipe
from dataprep.settings.schema import CutSettings, Pipeline

# Raising this converts every user's corpus again. For a fix that affects some files, see upgrades.py.
AUDIO_VERSION = 1

AUDIO_SETTINGS = ("sample_rate", "channels", "pick_channel", "format", "keep_truncated", "measure", "steps")
CUT_SETTINGS = ("method", "max_seconds", "min_pause")
# A setting that is added to a later release counts only when it differs from its default.
LATER_CUT_SETTINGS = ("min_seconds",)


def settings_key(recipe: Recipe) -> bytes:
    """Stands for all the settings that the audio depends on."""
    pipeline = recipe.pipeline
    audio = {name: getattr(pipeline.audio, name) for name in AUDIO_SETTINGS}
    step_versions = [step.version for step in recipe.audio_steps()]
    values = [AUDIO_VERSION, audio, _cut_values(pipeline.cut), step_versions]
    return xxhash.xxh3_128_digest(msgspec.json.encode(values, order="sorted"))


def _cut_values(cut: CutSettings) -> dict[str, object] | None:
    if not cut.is_in_conversion:
        return None
    changed = [name for name in LATER_CUT_SETTINGS if getattr(cut, name) != getattr(CutSettings(), name)]
    return {name: getattr(cut, name) for name in (*CUT_SETTINGS, *changed)}


def recording_key(recording: Recording, pipeline: Pipeline, settings: bytes) -> str:
    """`settings` is the pipeline's `settings_key`."""
    file = recording.file
    spans = [_span_values(clip, pipeline) for clip in recording.clips]
    values: list[object] = [file.identity(), recording.channel, spans]
    if earlier := recording.earlier:
        values += [earlier.row.checksum, earlier.steps_done, earlier.was_cut]
    if recording.tracks:
        values += [len(recording.tracks), [other.identity() for other in recording.others]]
    return xxhash.xxh3_128_hexdigest(settings + msgspec.json.encode(values))


def _span_values(clip: PlannedClip, pipeline: Pipeline) -> tuple[object, ...]:
    values = (clip.start, clip.end, is_cut(clip, pipeline))
    return values if clip.channel is None else (*values, clip.channel)


def is_cut(clip: PlannedClip, pipeline: Pipeline) -> bool:
    """A clip is never cut away from its texts."""
    return pipeline.cut.is_in_conversion and clip.text is None and not clip.texts
