"""Score how well each clip's text fits its audio, and time its words."""

from functools import cached_property

import msgspec
from msgspec.structs import replace

from dataprep.dataset.manifest import Row
from dataprep.execution.tasks import make_key
from dataprep.listen.check import MISMATCH_LIMIT, VERSION, Checker
from dataprep.listen.records import Check, Progress, Speech
from dataprep.passes.listening.model_pass import ModelPass
from dataprep.stages.texts import Cleaner, clean_text_of, make_cleaner


class CheckText(ModelPass):
    name = "check"
    doing = "Checking"
    done = "checked"

    def key_of(self, row: Row) -> str | None:
        settings = self.recipe.pipeline.listen
        # Aligning gives both, where it can.
        needs_score = settings.check and row.mismatch is msgspec.UNSET
        needs_words = settings.words and row.words is msgspec.UNSET
        if row.raw_text is None or not (needs_score or needs_words):
            return None
        text = self.text_of(row)
        if not text:
            return None
        return make_key(VERSION, self.model.revision, row.checksum, text, self.language_of(row), settings.words)

    def text_of(self, row: Row) -> str:
        """After the user's replacements and steps, but not normalized, so that another text.mode runs no model."""
        text, _ = clean_text_of(row, self._clean, self.language_of(row))
        return text

    @cached_property
    def _clean(self) -> Cleaner:
        settings = replace(self.recipe.pipeline.text, mode="none", spell_numbers=False)
        return make_cleaner(settings, self.recipe.text_steps())

    def __getstate__(self) -> dict[str, object]:
        """A user's steps may not be picklable."""
        return {name: value for name, value in vars(self).items() if name != "_clean"}

    def load(self, device: str) -> None:
        words = self.recipe.pipeline.listen.words
        self._checker = Checker(self.model, device, words=words, threads=self.workplace.threads)

    def listen(self, speech: list[Speech], progress: Progress) -> list[Check]:
        return self._checker.check(speech, progress)

    def record(self, row: Row, result: bytes) -> str | None:
        settings = self.recipe.pipeline.listen
        check = msgspec.json.decode(result, type=Check)
        if check.unchecked:
            return check.unchecked
        if settings.words:
            row.words = check.words
        if settings.check and row.mismatch is msgspec.UNSET:
            row.heard = check.heard
            row.mismatch = check.mismatch
            if (check.mismatch or 0) > MISMATCH_LIMIT:
                row.warnings.append("transcript_mismatch")
        return None
