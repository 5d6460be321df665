"""Make the voice that was heard the speaker of each clip that has none."""

from contextlib import suppress

from dataprep.dataset.columns import HEARD_SPEAKER
from dataprep.errors import UsageError
from dataprep.execution.journal import Results
from dataprep.passes.speakers.samples import sample_files
from dataprep.stages.items import Item
from dataprep.stages.rows import rows_of
from dataprep.stages.stage import Stage
from dataprep.wording import count, some


class AssignSpeakers(Stage):
    name = "assign"

    def __init__(self, voices: str | None) -> None:
        self._voices = voices
        self._heard: set[str | None] = set()
        self._without_speech = 0

    def apply(self, item: Item, results: Results) -> None:
        for row in rows_of(item):
            heard = row.get(HEARD_SPEAKER)
            if heard and (row.speaker is None or row.speaker_origin == "model"):
                row.speaker, row.speaker_origin = heard, "model"
            if row.speaker_origin == "corrected":  # the user has listened
                row.warnings = [code for code in row.warnings if code != "speaker_mismatch"]
            self._heard.update((heard, row.speaker))
            self._without_speech += row.speaker is None

    def notes(self) -> list[str]:
        notes = []
        if self._without_speech:
            notes.append(f"No voice was heard in {count(self._without_speech, 'clip')}, which have no speaker.")
        with suppress(UsageError):  # the folder may be gone by the time that a dataset is repaired
            if self._voices and (absent := sorted(set(sample_files(self._voices).values()) - self._heard)):
                notes.append(
                    f"No voice sounds like the samples of {some(absent)}, or it has another name already. "
                    "Take a sample from these recordings, or name the voice in the review page."
                )
        return notes
