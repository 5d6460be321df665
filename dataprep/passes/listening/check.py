"""Score how well each clip's text fits its audio, and time its words."""

from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dataprep.dataset.manifest import Row
from dataprep.execution.tasks import Task, Workplace, make_key
from dataprep.listen.check import MISMATCH_LIMIT, VERSION, Checker
from dataprep.listen.records import Check, Progress, Speech
from dataprep.passes.listening.model_pass import ModelPass
from dataprep.passes.listening.models import ModelHost
from dataprep.passes.listening.samples import StoredClip
from dataprep.settings.load import Recipe
from dataprep.stages.texts import Cleaner, clean_text_of, make_cleaner


class CheckText(ModelPass):
    name = "check"
    doing = "Checking"
    done = "checked"

    def __init__(self, recipe: Recipe, out: Path, placement: ModelHost) -> None:
        super().__init__(recipe, out, placement)
        self._settings = recipe.pipeline.listen

    def task_for(self, row: Row) -> Task[StoredClip] | None:
        # Aligning gives both, where it can.
        needs_score = self._settings.check and row.mismatch is msgspec.UNSET
        needs_words = self._settings.words and row.words is msgspec.UNSET
        if row.raw_text is None or not (needs_score or needs_words):
            return None
        text = self._spoken_text(row)
        if not text:
            return None
        revision = self.placement.model.revision
        key = make_key(VERSION, revision, row.checksum, text, self.language_of(row), self._settings.words)
        return self.make_task(key, row, text)

    def _spoken_text(self, row: Row) -> str:
        """After the user's replacements and steps, but not normalized, so that another text.mode runs no model."""
        text, _ = clean_text_of(row, self._clean, self.language_of(row))
        return text

    @cached_property
    def _clean(self) -> Cleaner:
        settings = replace(self.recipe.pipeline.text, mode="none", spell_numbers=False)
        return make_cleaner(settings, self.recipe.text_steps())

    def __getstate__(self) -> dict[str, object]:
        """Workers need no cleaner, and a user's steps may not be picklable."""
        return {name: value for name, value in vars(self).items() if name != "_clean"}

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        model, device = self.placement.model, self.placement.device
        self._checker = Checker(model, device, words=self._settings.words, threads=workplace.threads)

    def listen(self, speech: list[Speech], progress: Progress) -> list[Check]:
        return self._checker.check(speech, progress)

    def annotate(self, row: Row, result: bytes) -> None:
        check = msgspec.json.decode(result, type=Check)
        if check.unchecked:
            self.skipped[check.unchecked] += 1
            return
        if self._settings.words:
            row.words = check.words
        if self._settings.check and row.mismatch is msgspec.UNSET:
            row.heard = check.heard
            row.mismatch = check.mismatch
            if (check.mismatch or 0) > MISMATCH_LIMIT:
                row.warnings.append("transcript_mismatch")
