"""What the passes share that find clips in a long recording before it is converted."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from dataprep.corpus.records import PlannedClip, Recording
from dataprep.dataset.manifest import Rejection
from dataprep.passes.convert.keys import recording_key
from dataprep.settings.schema import Pipeline
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview


def whole_clips(recording: Recording, *, with_text: bool) -> Recording:
    """The recording with only its clips that have no times, and that have text or lack it."""
    clips = (clip for clip in recording.clips if clip.start is None and (clip.text is not None) == with_text)
    return replace(recording, clips=tuple(clips))


def audio_identity(recording: Recording, pipeline: Pipeline) -> list[Any]:
    """For a task's key: all that decides which samples `decode_recording` gives."""
    file = recording.file
    channels = [recording.channel, pipeline.audio.pick_channel, *(clip.channel for clip in recording.clips)]
    return [*file.identity(), channels, pipeline.audio.keep_truncated]


def part_of(clip: PlannedClip, number: int, *, start: float, end: float, text: str | None = None) -> PlannedClip:
    """Its times count from the start of the recording, on the clock of the clip's own times if it has any."""
    clock = "samples" if clip.start is None else clip.clock
    if clip.texts:
        clip = replace(clip.warned("texts_lost"), texts=None)
    return replace(clip, id=f"{clip.id}_{number:05d}", start=start, end=end, text=text, clock=clock)


def replace_clips(item: Item, parts: dict[str, list[PlannedClip]], overview: Overview) -> None:
    """Put the `parts` of some clips, which are given by id, in those clips' places."""
    if not parts:
        return
    clips: list[PlannedClip] = []
    for clip in item.recording.clips:
        clips += parts.get(clip.id, [clip])
    item.recording = replace(item.recording, clips=tuple(clips))
    item.key = recording_key(item.recording, overview.request.recipe.pipeline, overview.settings_key)


def reject(item: Item, clip: PlannedClip, reason: str, details: Iterable[str]) -> None:
    source = item.recording.source
    item.rejections += tuple(Rejection(clip.id, source, reason, detail) for detail in details)
