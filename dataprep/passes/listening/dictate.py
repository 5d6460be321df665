"""The costly half of cutting at sentences: write recordings down, with times. The result holds for any limits."""

from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec

from dataprep.audio.buffer import Excerpt
from dataprep.audio.read import Decoded
from dataprep.audio.records import BadAudio
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.execution.journal import Results
from dataprep.execution.processes import allow_growth
from dataprep.execution.tasks import Task, Workplace, make_key
from dataprep.listen.dictation import VERSION, Dictator
from dataprep.listen.recognizer import Recognizer, load_recognizer
from dataprep.listen.records import RATE, Dictation
from dataprep.passes.convert.times import locate_clip
from dataprep.passes.listening.models import host_for
from dataprep.passes.listening.samples import decode_recording, progress_of, spoken_language
from dataprep.passes.listening.segments import audio_identity
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.stages.recordings import RecordingStage

_MODEL_COST_FACTOR = 1000  # the model takes about this many times as long as converting


class Dictated(msgspec.Struct, frozen=True):
    clips: list[Dictation | None]  # None where converting the clip will say what is wrong with it
    origin: str = ""
    content: str = ""


class Dictate(RecordingStage[Dictated]):
    name = "dictate"
    doing = "Transcribing"
    done = "transcribed"
    found_type = Dictated

    def __init__(self, overview: Overview, out: Path, device: str) -> None:
        super().__init__(overview)
        self._model = overview.models["asr"]
        self.host = host_for(self._model, out, device)

    def tasks(self, item: Item) -> list[Task[Recording]]:
        clips = tuple(clip for clip in item.recording.clips if clip.text is None)
        if not clips:
            return []
        recording = msgspec.structs.replace(item.recording, clips=clips)
        spans = [(clip.start, clip.end, clip.clock, spoken_language(clip, self.pipeline)) for clip in clips]
        key = make_key(VERSION, self._model.revision, audio_identity(recording, self.pipeline), spans)
        return [Task(key, item.cost * _MODEL_COST_FACTOR, recording.file.name, recording)]

    def apply(self, item: Item, results: Results) -> None:
        for task in self.tasks(item):
            dictated = zip(task.input.clips, self.decode(results[task.key]).clips, strict=True)
            item.dictations = {clip.id: dictation for clip, dictation in dictated if dictation}

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        allow_growth()  # the model is loaded only once a recording needs it

    def read(self, recording: Recording, file: BinaryIO) -> Dictated:
        dictations: list[Dictation | None] = [None] * len(recording.clips)
        with decode_recording(file, recording, self.pipeline, self.workplace) as decoded:
            found = {number: audio for number, clip in enumerate(recording.clips) if (audio := _find(clip, decoded))}
            seconds = sum(audio.length for audio in found.values()) / RATE
            dictator = Dictator(self._recognizer, progress_of(seconds, self.workplace))
            for number in sorted(found, key=lambda number: -found[number].length):
                language = spoken_language(recording.clips[number], self.pipeline)
                dictations[number] = dictator.dictate(found[number], language)
        return Dictated(dictations)

    def refuse(self, recording: Recording, error: BadAudio) -> Dictated:
        return Dictated([None] * len(recording.clips))

    def result_of_crash(self, task: Task[Recording]) -> None:
        """It may have been the model that crashed, so the file is not blamed."""

    @cached_property
    def _recognizer(self) -> Recognizer:
        return load_recognizer(self._model, self.workplace.device, self.workplace.threads)


def _find(clip: PlannedClip, decoded: Decoded) -> Excerpt | None:
    try:
        return locate_clip(clip, decoded)[0]
    except BadAudio:
        return None
