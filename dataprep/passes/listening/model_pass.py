"""What checking and transcribing share: a model listens to converted clips."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import Row
from dataprep.execution.tasks import Result, Task
from dataprep.listen.records import RATE, Progress, Speech
from dataprep.passes.listening.models import ModelHost
from dataprep.passes.listening.samples import MODEL_COST_A_SECOND, StoredClip, open_speech, progress_of, spoken_language
from dataprep.settings.load import Recipe
from dataprep.stages.rows import ClipStage
from dataprep.wording import count

_MOST_REASONS_SHOWN = 5


class ModelPass(ClipStage[StoredClip]):
    input_type = StoredClip

    def __init__(self, recipe: Recipe, out: Path, placement: ModelHost) -> None:
        self.recipe = recipe
        self.placement = placement
        self.skipped = Counter[str]()  # why the model gave no answer, and for how many clips
        self._store = ClipStore(out)

    @abstractmethod
    def listen(self, speech: list[Speech], progress: Progress) -> Sequence[msgspec.Struct]:
        """One result for each clip."""

    def make_task(self, key: str, row: Row, text: str | None) -> Task[StoredClip]:
        clip = StoredClip(row.place, row.checksum, text, self.language_of(row))
        return Task(key, round(row.duration * MODEL_COST_A_SECOND), row.id, clip)

    def language_of(self, row: Row) -> str | None:
        return spoken_language(row, self.recipe.pipeline)

    def get_ready(self, jobs: int) -> int:
        workers = self.placement.settle(jobs)
        self.group_size = self.placement.group_size
        return workers

    def run(self, task: Task[StoredClip]) -> Result:
        return self.run_group([task])[0]

    def run_group(self, tasks: list[Task[StoredClip]]) -> list[Result]:
        with open_speech([task.input for task in tasks], self._store, self.workplace) as speech:
            seconds = sum(len(clip.samples) for clip in speech) / RATE
            found = self.listen(speech, progress_of(seconds, self.workplace))
        return [Result(msgspec.json.encode(one)) for one in found]

    def notes(self) -> list[str]:
        commonest = sorted(self.skipped.items(), key=lambda item: (-item[1], item[0]))[:_MOST_REASONS_SHOWN]
        notes = [f"{count(clips, 'clip')} could not be {self.done}. {reason}" for reason, clips in commonest]
        if others := self.skipped.total() - sum(clips for _, clips in commonest):
            notes.append(f"{others:,} more could not be {self.done}, for other reasons of these kinds.")
        return notes
