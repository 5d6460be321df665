"""Cut long recordings without text at their pauses, so that they can be transcribed. Short ones stay whole."""

from typing import BinaryIO

import msgspec

from dataprep.audio.cut import cut_at_pauses
from dataprep.audio.records import BadAudio
from dataprep.corpus.records import Recording
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Task, make_key
from dataprep.passes.listening.samples import decode_recording
from dataprep.passes.listening.segments import audio_identity, part_of, reject, replace_clips, whole_clips
from dataprep.stages.items import Item
from dataprep.stages.recordings import RecordingStage

VERSION = 1

Spans = list[tuple[float, float]]


class Pauses(msgspec.Struct, frozen=True):
    spans: list[Spans | None]  # for each clip; None where it stays whole
    origin: str = ""
    content: str = ""


class FindPauses(RecordingStage[Pauses]):
    name = "pauses"
    doing = "Looking for pauses in"
    done = "searched for pauses"
    found_type = Pauses

    def tasks(self, item: Item) -> list[Task[Recording]]:
        recording = whole_clips(item.recording, with_text=False)
        if not recording.clips:
            return []
        cut = self.pipeline.cut
        limits = [cut.min_seconds, cut.max_seconds, cut.min_pause]
        key = make_key(VERSION, audio_identity(recording, self.pipeline), limits)
        return [Task(key, item.cost, recording.file.name, recording)]

    def read(self, recording: Recording, file: BinaryIO) -> Pauses:
        cut = self.pipeline.cut
        spans: list[Spans | None] = []
        with decode_recording(file, recording, self.pipeline, self.workplace) as decoded:
            for clip in recording.clips:
                track = decoded.tracks.get(clip.channel)
                if track is None or track.buffer.seconds <= cut.max_seconds:
                    spans.append(None)
                    continue
                parts = cut_at_pauses(
                    track.whole(), max_seconds=cut.max_seconds, min_pause=cut.min_pause, min_seconds=cut.min_seconds
                )
                spans.append([(part.start / part.rate, part.stop / part.rate) for part in parts])
        return Pauses(spans)

    def refuse(self, recording: Recording, error: BadAudio) -> Pauses:
        return Pauses([None] * len(recording.clips))  # converting it will say what is wrong

    def apply(self, item: Item, results: Results) -> None:
        for task in self.tasks(item):
            parts = {}
            for clip, spans in zip(task.input.clips, self.decode(results[task.key]).spans, strict=True):
                if spans is None:
                    continue
                parts[clip.id] = [
                    part_of(clip, number, start=start, end=end) for number, (start, end) in enumerate(spans)
                ]
                if not spans:
                    reject(item, clip, "no_speech", ["no speech was heard in it"])
            replace_clips(item, parts, self.overview)
