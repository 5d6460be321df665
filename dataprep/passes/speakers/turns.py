"""Before conversion, replace each recording that is to be cut by its stretches of one voice."""

from functools import cached_property
from typing import BinaryIO

import msgspec

from dataprep.audio.records import BadAudio
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Task, make_key
from dataprep.listen.voices.listener import VoiceListener
from dataprep.listen.voices.turns import VERSION, Span
from dataprep.passes.listening.samples import BufferSamples, decode_recording, progress_of
from dataprep.passes.listening.segments import audio_identity, part_of, reject, replace_clips, whole_clips
from dataprep.stages.items import Item
from dataprep.stages.recordings import RecordingStage
from dataprep.wording import clock_time, length

_COST_FACTOR = 20  # the models take about this many times as long as converting
_REASONS = {"overlap": "overlapping_speech", "doubt": "uncertain_speaker"}


class HeardClip(msgspec.Struct, frozen=True):
    seconds: float
    spans: list[Span] | None = None  # None where the clip was too short to need them


class Turns(msgspec.Struct, frozen=True):
    clips: list[HeardClip]
    origin: str = ""
    content: str = ""


class FindTurns(RecordingStage[Turns]):
    name = "turns"
    doing = "Looking for turns in"
    done = "searched for turns"
    found_type = Turns

    _seconds_kept = 0.0
    _seconds_left = 0.0

    def tasks(self, item: Item) -> list[Task[Recording]]:
        recording = whole_clips(item.recording, with_text=False)
        if not recording.clips:
            return []
        revisions = [self.overview.models[role].revision for role in ("segmentation", "speaker")]
        key = make_key(VERSION, revisions, audio_identity(recording, self.pipeline))
        return [Task(key, item.cost * _COST_FACTOR, recording.file.name, recording)]

    def still_serves(self, recording: Recording, found: Turns) -> bool:
        return not any(heard.spans is None and self._is_to_be_cut(heard.seconds) for heard in found.clips)

    def read(self, recording: Recording, file: BinaryIO) -> Turns:
        clips = []
        with decode_recording(file, recording, self.pipeline, self.workplace) as decoded:
            tracks = [decoded.tracks.get(clip.channel) for clip in recording.clips]
            progress = progress_of(sum(track.buffer.seconds for track in tracks if track), self.workplace)
            for track in tracks:
                if track and self._is_to_be_cut(track.buffer.seconds):
                    spans = self._listener.find_turns(BufferSamples(track.buffer), progress)
                    clips.append(HeardClip(track.buffer.seconds, spans))
                else:
                    clips.append(HeardClip(track.buffer.seconds if track else 0))
        return Turns(clips)

    def refuse(self, recording: Recording, error: BadAudio) -> Turns:
        return Turns([HeardClip(0)] * len(recording.clips))  # converting it will say what is wrong

    def result_of_crash(self, task: Task[Recording]) -> None:
        """It may have been a model that crashed, so the file is not blamed."""

    def apply(self, item: Item, results: Results) -> None:
        for task in self.tasks(item):
            parts = {}
            for clip, heard in zip(task.input.clips, self.decode(results[task.key]).clips, strict=True):
                spans = heard.spans or []
                has_turns = len(spans) > 1 and self._is_to_be_cut(heard.seconds)
                if has_turns or heard.seconds > self.pipeline.cut.max_seconds:
                    parts[clip.id] = self._divide(item, clip, spans)
            replace_clips(item, parts, self.overview)

    def notes(self) -> list[str]:
        if not self._seconds_left:
            return []
        kept, left = length(self._seconds_kept), length(self._seconds_left)
        return [f"Cutting at turns kept {kept} of one voice at a time, and left out {left} of overlap or doubt."]

    def _divide(self, item: Item, clip: PlannedClip, spans: list[Span]) -> list[PlannedClip]:
        if not spans:
            reject(item, clip, "no_speech", ["no speech was heard in it"])
        parts: list[PlannedClip] = []
        for start, end, kind in spans:
            if kind == "voice":
                parts.append(part_of(clip, len(parts), start=start, end=end))
                self._seconds_kept += end - start
            else:
                reject(item, clip, _REASONS[kind], [f"from {clock_time(start)} to {clock_time(end)}"])
                self._seconds_left += end - start
        return parts

    def _is_to_be_cut(self, seconds: float) -> bool:
        cut = self.pipeline.cut
        return seconds > (cut.max_seconds if cut.method == "none" else 0)

    @cached_property
    def _listener(self) -> VoiceListener:
        return VoiceListener(self.overview.models["speaker"])
