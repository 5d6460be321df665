"""Cut long recordings without text at their pauses, so that they can be transcribed. Short ones stay whole.

With --speakers, the recordings have been divided into stretches of one voice, and the long ones of those are cut.
"""

from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from dataprep.audio.cut import cut_at_pauses
from dataprep.audio.records import BadAudio
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Task, make_key
from dataprep.listen.records import RATE
from dataprep.passes.listening.samples import decode_recording
from dataprep.passes.listening.segments import audio_identity, part_of, reject, replace_clips, whole_clips
from dataprep.stages.items import Item
from dataprep.stages.recordings import RecordingStage

VERSION = 1

_SECONDS_TO_KNOW_A_VOICE = 3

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
        recording = self._what_may_be_long(item.recording)
        if not recording.clips:
            return []
        cut = self.pipeline.cut
        limits: list[object] = [cut.min_seconds, cut.max_seconds, cut.min_pause]
        limits += [(clip.start, clip.end) for clip in recording.clips if clip.start is not None]
        key = make_key(VERSION, audio_identity(recording, self.pipeline), limits)
        return [Task(key, item.cost, recording.file.name, recording)]

    def _what_may_be_long(self, recording: Recording) -> Recording:
        if not self.pipeline.listen.speakers:
            return whole_clips(recording, with_text=False)
        longest = self.pipeline.cut.max_seconds
        stretches = (clip for clip in recording.clips if clip.text is None and clip.clock == "samples")
        return replace(recording, clips=tuple(clip for clip in stretches if _seconds(clip) > longest))

    def read(self, recording: Recording, file: BinaryIO) -> Pauses:
        cut = self.pipeline.cut
        spans: list[Spans | None] = []
        with decode_recording(file, recording, self.pipeline, self.workplace) as decoded:
            for clip in recording.clips:
                track = decoded.tracks.get(clip.channel)
                if track is None or track.buffer.seconds <= cut.max_seconds:
                    spans.append(None)
                    continue
                whole, shortest = track.whole(), cut.min_seconds
                if clip.start is not None:
                    start, stop = round(clip.start * RATE), round((clip.start + _seconds(clip)) * RATE)
                    whole = whole._replace(start=min(start, whole.stop), stop=min(stop, whole.stop))
                    shortest = max(shortest, _SECONDS_TO_KNOW_A_VOICE)
                parts = cut_at_pauses(whole, max_seconds=cut.max_seconds, min_pause=cut.min_pause, min_seconds=shortest)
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


def _seconds(clip: PlannedClip) -> float:
    return 0 if clip.start is None or clip.end is None else clip.end - clip.start
