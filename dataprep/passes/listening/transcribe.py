"""Give clips without text a transcript from a model."""

import msgspec

from dataprep.dataset.manifest import Row
from dataprep.execution.tasks import Workplace, make_key
from dataprep.listen.records import Progress, Speech, Transcript
from dataprep.listen.transcribe import VERSION, Transcriber
from dataprep.passes.listening.model_pass import ModelPass
from dataprep.stages.items import Item


class Transcribe(ModelPass):
    name = "transcribe"
    doing = "Transcribing"
    done = "transcribed"

    def key_of(self, row: Row) -> str | None:
        if row.raw_text is not None:
            return None
        return make_key(VERSION, self.model.revision, row.checksum, self.language_of(row))

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        self._transcriber = Transcriber(self.model, workplace.device, threads=workplace.threads)

    def listen(self, rows: list[Row], speech: list[Speech], progress: Progress) -> list[Transcript]:
        return self._transcriber.transcribe(speech, progress)

    def record(self, item: Item, row: Row, result: bytes) -> str | None:
        transcript = msgspec.json.decode(result, type=Transcript)
        if transcript.text is None:
            return transcript.refusal or ""
        row.raw_text = transcript.text
        row.text_origin = "model"
        row.language = self.language_of(row) or transcript.language
        if transcript.languages and self.recipe.pipeline.listen.check:
            item.languages = {**(item.languages or {}), row.id: transcript.languages}
        return None
