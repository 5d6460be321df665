"""The costly half of aligning: run the model over long recordings. The result holds for any script and limits."""

from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec

from dataprep.audio.records import BadAudio
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Task, make_key
from dataprep.listen.align import HEARING_VERSION, VERSION, Aligner, script_refusal
from dataprep.listen.records import Hearing
from dataprep.passes.listening.models import host_for
from dataprep.passes.listening.samples import BufferSamples, decode_recording, progress_of, spoken_language
from dataprep.passes.listening.segments import audio_identity, whole_clips
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.stages.recordings import RecordingStage

_LETTERS_A_SECOND = 15
_MODEL_COST_FACTOR = 500  # the model takes about this many times as long as converting


class HeardClip(msgspec.Struct, frozen=True):
    seconds: float
    hearing: Hearing | None = None  # None where the clip was too short to need it
    unfit_script: str = ""  # or where the model could not have read the script with this key


class Heard(msgspec.Struct, frozen=True):
    clips: list[HeardClip]
    origin: str = ""
    content: str = ""


class Hear(RecordingStage[Heard]):
    name = "hear"
    doing = "Listening to"
    done = "listened to"
    found_type = Heard

    def __init__(self, overview: Overview, out: Path, device: str) -> None:
        super().__init__(overview)
        self._model = overview.models["ctc"]
        self.host = self._host = host_for(self._model, out, device)

    def tasks(self, item: Item) -> list[Task[Recording]]:
        recording = whole_clips(item.recording, with_text=True)
        if not recording.clips:
            return []
        key = make_key(HEARING_VERSION, self._model.revision, audio_identity(recording, self.pipeline))
        seems_long = len(recording.clips[0].text or "") > _LETTERS_A_SECOND * self.pipeline.cut.max_seconds
        cost = item.cost * _MODEL_COST_FACTOR if seems_long else item.cost
        return [Task(key, cost, recording.file.name, recording)]

    def still_serves(self, recording: Recording, found: Heard) -> bool:
        return all(
            heard.hearing or not self._is_to_be_cut(clip, heard.seconds) or heard.unfit_script == self._script_key(clip)
            for clip, heard in zip(recording.clips, found.clips, strict=True)
        )

    def apply(self, item: Item, results: Results) -> None:
        for task in self.tasks(item):
            heard_clips = zip(task.input.clips, self.decode(results[task.key]).clips, strict=True)
            item.hearings = {
                clip.id: heard.hearing for clip, heard in heard_clips if self._is_to_be_cut(clip, heard.seconds)
            }

    def read(self, recording: Recording, file: BinaryIO) -> Heard:
        clips = []
        with decode_recording(file, recording, self.pipeline, self.workplace) as decoded:
            tracks = [decoded.tracks.get(clip.channel) for clip in recording.clips]
            progress = progress_of(sum(track.buffer.seconds for track in tracks if track), self.workplace)
            for clip, track in zip(recording.clips, tracks, strict=True):
                seconds = track.buffer.seconds if track else 0
                if track is None or not self._is_to_be_cut(clip, seconds):
                    clips.append(HeardClip(seconds))
                elif script_refusal(self._model, clip.text or "", spoken_language(clip, self.pipeline)):
                    clips.append(HeardClip(seconds, unfit_script=self._script_key(clip)))
                else:
                    clips.append(HeardClip(seconds, self._aligner.hear(BufferSamples(track.buffer), progress)))
        return Heard(clips)

    def refuse(self, recording: Recording, error: BadAudio) -> Heard:
        return Heard([HeardClip(0)] * len(recording.clips))  # converting it will say what is wrong

    def result_of_crash(self, task: Task[Recording]) -> None:
        """It may have been the model that crashed, so the file is not blamed."""

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self._model, self._host.device, threads=self.workplace.threads)

    def _is_to_be_cut(self, clip: PlannedClip, seconds: float) -> bool:
        """A short recording stays whole, unless its text is a book."""
        return seconds > (0 if clip.is_script else self.pipeline.cut.max_seconds)

    def _script_key(self, clip: PlannedClip) -> str:
        return make_key(VERSION, clip.text, spoken_language(clip, self.pipeline))
