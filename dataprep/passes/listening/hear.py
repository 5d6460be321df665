"""The costly half of aligning: run the model over long recordings. The result holds for any script and limits."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from dataprep.audio.buffer import Excerpt
from dataprep.audio.records import BadAudio
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.execution.journal import Results
from dataprep.execution.processes import allow_growth
from dataprep.execution.tasks import Task, Workplace, make_key
from dataprep.listen.align import HEARING_VERSION, VERSION, Aligner, script_refusal
from dataprep.listen.dictation import VERSION as DICTATION_VERSION
from dataprep.listen.dictation import Dictator
from dataprep.listen.recognizer import Recognizer, load_recognizer
from dataprep.listen.records import Dictation, Hearing, Model, Progress
from dataprep.passes.listening.models import Models, ctc_for, host_for
from dataprep.passes.listening.samples import BufferSamples, decode_recording, progress_of, spoken_language
from dataprep.passes.listening.segments import audio_identity, whole_clips
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.stages.recordings import RecordingStage

_LETTERS_A_SECOND = 15
_MODEL_COST_FACTOR = 500  # the model takes about this many times as long as converting


class HeardClip(msgspec.Struct, frozen=True, omit_defaults=True):
    seconds: float
    hearing: Hearing | None = None  # None where the clip was too short to need it
    unfit_script: str = ""  # or where no model could have read the script with this key
    dictation: Dictation | None = None  # where no CTC model knows the script's language
    dictated_as: str = ""  # the key of its model and language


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
        self._asr = overview.models.get("asr")
        self.host = host_for(next(iter(overview.models.values())), out, device, largest=self._asr)
        self._aligners: dict[Model, Aligner] = {}

    def tasks(self, item: Item) -> list[Task[Recording]]:
        """One for each model that the recording's scripts are meant for."""
        clips_of = defaultdict(list)
        for clip in whole_clips(item.recording, with_text=True).clips:
            clips_of[self._model_for(clip)].append(clip)
        tasks = []
        for model, clips in clips_of.items():
            recording = replace(item.recording, clips=tuple(clips))
            key = make_key(HEARING_VERSION, model.revision, audio_identity(recording, self.pipeline))
            seems_long = len(clips[0].text or "") > _LETTERS_A_SECOND * self.pipeline.cut.max_seconds
            cost = item.cost * _MODEL_COST_FACTOR if seems_long else item.cost
            tasks.append(Task(key, cost, recording.file.name, recording))
        return tasks

    def still_serves(self, recording: Recording, found: Heard) -> bool:
        return all(
            heard.hearing
            or not self._is_to_be_cut(clip, heard.seconds)
            or (heard.dictation and heard.dictated_as == self._dictation_key(clip))
            or (not self._asr and heard.unfit_script == self._script_key(clip))
            for clip, heard in zip(recording.clips, found.clips, strict=True)
        )

    def apply(self, item: Item, results: Results) -> None:
        for task in self.tasks(item):
            for clip, heard in zip(task.input.clips, self.decode(results[task.key]).clips, strict=True):
                if self._is_to_be_cut(clip, heard.seconds):
                    item.hearings = (item.hearings or {}) | {clip.id: heard.hearing}
                    if heard.dictation:
                        item.dictations = (item.dictations or {}) | {clip.id: heard.dictation}

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        allow_growth()  # a model is loaded only once a recording needs it

    def read(self, recording: Recording, file: BinaryIO) -> Heard:
        with decode_recording(file, recording, self.pipeline, self.workplace) as decoded:
            tracks = [decoded.tracks.get(clip.channel) for clip in recording.clips]
            progress = progress_of(sum(track.buffer.seconds for track in tracks if track), self.workplace)
            pairs = zip(recording.clips, tracks, strict=True)
            return Heard(
                [self._hear(clip, track.whole(), progress) if track else HeardClip(0) for clip, track in pairs]
            )

    def _hear(self, clip: PlannedClip, audio: Excerpt, progress: Progress) -> HeardClip:
        seconds = audio.buffer.seconds
        if not self._is_to_be_cut(clip, seconds):
            return HeardClip(seconds)
        model, language = self._model_for(clip), spoken_language(clip, self.pipeline)
        if model != self._asr and not script_refusal(model, clip.text or "", language):
            if model not in self._aligners:
                self._aligners = {model: Aligner(model, self.workplace.device, threads=self.workplace.threads)}
            return HeardClip(seconds, self._aligners[model].hear(BufferSamples(audio.buffer), progress))
        if self._asr is None:
            return HeardClip(seconds, unfit_script=self._script_key(clip))
        dictation = Dictator(self._recognizer, progress).dictate(audio, language)
        return HeardClip(seconds, dictation=dictation, dictated_as=self._dictation_key(clip))

    def refuse(self, recording: Recording, error: BadAudio) -> Heard:
        return Heard([HeardClip(0)] * len(recording.clips))  # converting it will say what is wrong

    def result_of_crash(self, task: Task[Recording]) -> None:
        """It may have been the model that crashed, so the file is not blamed."""

    @cached_property
    def _recognizer(self) -> Recognizer:
        return load_recognizer(self.overview.models["asr"], self.workplace.device, self.workplace.threads)

    def _model_for(self, clip: PlannedClip) -> Model:
        return model_for(self.overview.models, spoken_language(clip, self.pipeline), clip.text or "")

    def _is_to_be_cut(self, clip: PlannedClip, seconds: float) -> bool:
        """A short recording stays whole, unless its text is a book."""
        return seconds > (0 if clip.is_script else self.pipeline.cut.max_seconds)

    def _script_key(self, clip: PlannedClip) -> str:
        return make_key(VERSION, clip.text, spoken_language(clip, self.pipeline))

    def _dictation_key(self, clip: PlannedClip) -> str:
        return make_key(DICTATION_VERSION, self._asr and self._asr.revision, spoken_language(clip, self.pipeline))


def model_for(models: Models, language: str | None, text: str) -> Model:
    """The CTC model for a script, or else the recognizer. That also steps in if the script proves foreign."""
    return ctc_for(models, language, text) or models["asr"]
