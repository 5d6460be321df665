"""What checking and transcribing add to `Pass`: their own keys, and results that are more than columns."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from dataprep.dataset.manifest import Row
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Result, Task, Workplace
from dataprep.listen.records import RATE, Model, Progress, Speech
from dataprep.passes.listening.models import host_for
from dataprep.passes.listening.samples import BufferSamples, progress_of, spoken_language
from dataprep.settings.load import Recipe
from dataprep.stages.clip import Clip
from dataprep.stages.clip_stage import ClipStage
from dataprep.stages.interface import Pass
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.wording import count

_MOST_REASONS_SHOWN = 5


class ModelPass(Pass):
    sample_rate = RATE
    batch_size = 32  # on a GPU; a CPU gains nothing from batches
    name: str  # these three are as in `Work`
    doing: str
    done: str
    workplace: Workplace

    def __init__(self, recipe: Recipe, model: Model) -> None:
        self.recipe = recipe
        self.model = model

    @abstractmethod
    def key_of(self, row: Row) -> str | None:
        """None skips the clip."""

    @abstractmethod
    def listen(self, rows: list[Row], speech: list[Speech], progress: Progress) -> Sequence[msgspec.Struct]:
        """One result for each clip."""

    def start(self, workplace: Workplace) -> None:
        """Takes the place of `load`, since its models may run in a GPU's process while the rest runs in the worker."""
        self.workplace = workplace

    def record(self, item: Item, row: Row, result: bytes) -> str | None:
        """Write a result into its row, unless the stage does. Returns why the model gave no answer, if it gave none."""
        return None

    def text_of(self, row: Row) -> str | None:
        """What the model is told was said."""
        return None

    def language_of(self, row: Row) -> str | None:
        return spoken_language(row, self.recipe.pipeline)

    def run(self, clips: list[Clip]) -> list[dict[str, Any]]:
        with ExitStack() as open_clips:
            speech = []
            for clip in clips:
                samples = BufferSamples(open_clips.enter_context(clip._decode(self.workplace.scratch)).buffer)
                speech.append(Speech(samples, self.text_of(clip._row), self.language_of(clip._row)))
            seconds = sum(len(one.samples) for one in speech) / RATE
            results = self.listen([clip._row for clip in clips], speech, progress_of(seconds, self.workplace))
            return [msgspec.to_builtins(found) for found in results]


class ModelStage(ClipStage):
    def __init__(self, work: ModelPass, overview: Overview, out: Path, device: str) -> None:
        super().__init__(overview, out, rate=work.sample_rate, host=host_for(work.model, out, device))
        self.name, self.doing, self.done = work.name, work.doing, work.done
        self._pass = work
        self.skipped = Counter[str]()  # why the model gave no answer, and for how many clips

    def key_of(self, row: Row) -> str | None:
        return self._pass.key_of(row)

    def record(self, item: Item, row: Row, key: str, results: Results) -> None:
        if (reason := self._pass.record(item, row, results[key])) is not None:
            self.skipped[reason] += 1

    def get_ready(self, jobs: int) -> int:
        workers = super().get_ready(jobs)
        self.group_size = self._pass.batch_size if self.gpus else 1
        return workers

    def start(self, workplace: Workplace) -> None:
        self._pass.start(workplace)

    def run_group(self, tasks: list[Task[Row]]) -> list[Result]:
        clips = [Clip(task.input, self.reader) for task in tasks]
        return [Result(msgspec.json.encode(found)) for found in self._pass.run(clips)]

    def notes(self) -> list[str]:
        commonest = sorted(self.skipped.items(), key=lambda item: (-item[1], item[0]))[:_MOST_REASONS_SHOWN]
        notes = [f"{count(clips, 'clip')} could not be {self.done}. {reason}" for reason, clips in commonest]
        if others := self.skipped.total() - sum(clips for _, clips in commonest):
            notes.append(f"{others:,} more could not be {self.done}, for other reasons of these kinds.")
        return notes
