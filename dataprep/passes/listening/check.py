"""Score how well each clip's text fits its audio, and time its words.

A CTC model judges the languages that it knows. Whisper judges the others, and the clips on which it is in doubt.
"""

from functools import cache, cached_property
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from dataprep.dataset.manifest import Row
from dataprep.execution.journal import Results
from dataprep.execution.processes import allow_growth
from dataprep.execution.tasks import Task, Workplace, make_key
from dataprep.listen.check import VERSION, Checker
from dataprep.listen.languages import language_code, language_name
from dataprep.listen.matching.mismatch import MISMATCH_LIMIT
from dataprep.listen.records import Check, Model, Opinion, Progress, Speech
from dataprep.listen.whisper import check as whisper_check
from dataprep.passes.listening.model_pass import ModelPass, ModelStage
from dataprep.passes.listening.models import Models, ctc_for, host_for, whisper_for_checking
from dataprep.settings.load import Recipe
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.stages.texts import Cleaner, clean_text_of, make_cleaner
from dataprep.wording import count

_OWN_WARNINGS = ("transcript_mismatch", "language_mismatch", "unchecked")
# A result that does not say whether its model was in doubt took no account of unscripted speech either.
_NEAR_THE_LIMIT = (1.5, 8.0)
_SURELY_RIGHT = 2.0
_NAME_A_WHISPER = "name a Whisper model in listen.check_model, such as openai/whisper-small"


class _Findings(Check, frozen=True):
    """A CTC model's check, and Whisper's opinion if it was asked."""

    opinion: Opinion | None = None
    asked: str = ""  # stands for that model and the question

    @property
    def needs_whisper(self) -> bool:
        return bool(self.unchecked or self.is_doubtful)


class CheckText(ModelPass):
    name = "check"
    doing = "Checking"
    done = "checked"

    def __init__(self, recipe: Recipe, models: Models) -> None:
        super().__init__(recipe, next(iter(models.values())))
        self.models = models
        self.settings = recipe.pipeline.listen
        self.whisper = whisper_for_checking(models, self.settings)

    def key_of(self, row: Row) -> str | None:
        # Aligning gives both, where it can.
        needs_words = self.settings.words and row.words is msgspec.UNSET
        if row.raw_text is None or not (self.needs_score(row) or needs_words):
            return None
        text, language = self.text_of(row), self.language_of(row)
        if not text:
            return None
        ctc = ctc_for(self.models, language, text)
        judge = ctc.revision if ctc else [self.question(row)]
        return make_key(VERSION, judge, row.checksum, text, language, self.settings.words)

    def needs_score(self, row: Row) -> bool:
        return self.settings.check and row.mismatch is msgspec.UNSET

    def question(self, row: Row) -> str:
        """Stands for what Whisper would be asked of a clip. It is empty where Whisper is not to be asked."""
        if not (self.whisper and self.needs_score(row)):
            return ""
        return make_key(whisper_check.VERSION, self.whisper.revision, self.is_whispers_own(row))

    def must_ask(self, row: Row) -> bool:
        """Of its own text, Whisper is asked only the language. It may have told that as it wrote the text."""
        return bool(self.question(row)) and not (self.is_whispers_own(row) and row.heard_language is not msgspec.UNSET)

    def is_whispers_own(self, row: Row) -> bool:
        """A merged clip does not say which model wrote its text, so only a model that is named is taken for another."""
        if row.text_origin != "model" or self.whisper is None:
            return False
        if self.settings.transcribe:
            return self.models["asr"].revision == self.whisper.revision
        return self.settings.check_model == "auto"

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

    def start(self, workplace: Workplace) -> None:
        """A model is loaded only once a clip needs it."""
        super().start(workplace)
        allow_growth()
        device, words, threads = workplace.device, self.settings.words, workplace.threads
        self._checker = cache(lambda model: Checker(model, device, words=words, threads=threads))
        self._whisper_checker = cache(lambda model: whisper_check.WhisperChecker(model, device, threads=threads))

    def listen(self, rows: list[Row], speech: list[Speech], progress: Progress) -> list[_Findings]:
        findings = [_Findings(**asdict(check)) for check in self._ctc_checks(speech, progress)]
        numbers = [number for number, row in enumerate(rows) if findings[number].needs_whisper and self.must_ask(row)]
        asked = [speech[at]._replace(text=None) if self.is_whispers_own(rows[at]) else speech[at] for at in numbers]
        opinions = self._whisper_checker(self.whisper).check(asked) if asked else []
        for number, opinion in zip(numbers, opinions, strict=True):
            findings[number] = replace(findings[number], opinion=opinion, asked=self.question(rows[number]))
        return findings

    def _ctc_checks(self, speech: list[Speech], progress: Progress) -> list[Check]:
        models = [ctc_for(self.models, one.language, one.text or "") for one in speech]
        checks: dict[int, Check] = {}
        for model in dict.fromkeys(models):
            numbers = [number for number, other in enumerate(models) if other == model]
            found = self._check_with(model, [speech[number] for number in numbers], progress)
            checks.update(zip(numbers, found, strict=True))
        return [checks[number] for number in range(len(speech))]

    def _check_with(self, model: Model | None, speech: list[Speech], progress: Progress) -> list[Check]:
        if model:
            return self._checker(model).check(speech, progress)
        names = [language_name(language_code(one.language) or "und") for one in speech]
        return [Check(unchecked=f"No CTC model knows {name}. Set listen.ctc_model to one that does.") for name in names]


class CheckStage(ModelStage):
    """Writes each clip's own result. What takes the whole corpus is left to `Verdicts`."""

    def __init__(self, overview: Overview, out: Path, device: str) -> None:
        self._work = work = CheckText(overview.request.recipe, overview.models)
        super().__init__(work, overview, out, device)
        self.host = host_for(work.model, out, device, largest=work.whisper)
        self._doubtful = 0
        self._untimed = 0

    def tasks(self, item: Item) -> list[Task[Row]]:
        """A task's row has a `heard_language` only where transcribing has kept the odds."""
        tasks = super().tasks(item)
        for task in tasks:
            odds = (item.languages or {}).get(task.input.id, {})
            task.input = replace(task.input, heard_language=next(iter(odds), msgspec.UNSET))
        return tasks

    def is_done(self, task: Task[Row], result: bytes) -> bool:
        found = msgspec.json.decode(result, type=_Findings)
        if found.is_doubtful is None and found.mismatch is not None:
            return not (self._work.needs_score(task.input) and _is_near_the_limit(found.mismatch))
        must_ask = found.needs_whisper and self._work.must_ask(task.input)
        return not must_ask or self._work.question(task.input) == found.asked

    def record(self, item: Item, row: Row, key: str, results: Results) -> None:
        found = msgspec.json.decode(results[key], type=_Findings)
        if self._work.settings.words and row.words is msgspec.UNSET:
            self._untimed += bool(found.unchecked)
            row.words = msgspec.UNSET if found.unchecked else found.words
        if not self._work.needs_score(row):
            return
        opinion = found.opinion if self._work.whisper else None
        told = (item.languages or {}).get(row.id)
        if told and found.needs_whisper and self._work.is_whispers_own(row):
            opinion = Opinion(languages=told)
        if opinion:
            item.opinions = {**(item.opinions or {}), row.id: replace(opinion, heard=None)}
        row.warnings = [code for code in row.warnings if code not in _OWN_WARNINGS]  # a merged clip may have some
        row.unset("heard_language")
        judge = opinion if opinion and _overrules(opinion, found) else found
        if judge.mismatch is None:
            row.warnings.append("unchecked")
            self.skipped[self._why_unchecked(found, opinion)] += 1
            return
        row.heard, row.mismatch = judge.heard, judge.mismatch
        if judge.mismatch > MISMATCH_LIMIT:
            row.warnings.append("transcript_mismatch")
            self._doubtful += bool(found.is_doubtful) and self._work.settings.check_model == "auto" and not opinion

    def _why_unchecked(self, found: _Findings, opinion: Opinion | None) -> str:
        if not (opinion and self._work.whisper):
            return f"{found.unchecked} Or {_NAME_A_WHISPER}."
        return opinion.unchecked or (
            f"A text that {self._work.whisper.name} may have written itself gets no second opinion from it. "
            "Name another Whisper model in listen.check_model."
        )

    def notes(self) -> list[str]:
        notes = super().notes()
        if self._doubtful:
            clips = count(self._doubtful, "clip")
            notes.append(f"The model was in doubt on {clips} that it flagged. For a second opinion, {_NAME_A_WHISPER}.")
        if self._untimed:
            clips = count(self._untimed, "clip")
            notes.append(
                f"The words of {clips} could not be timed. Set listen.ctc_model to a model for their language."
            )
        return notes


def _overrules(opinion: Opinion, first: Check) -> bool:
    """Whisper does not clear a flagged text that it finds almost wrong itself."""
    if opinion.mismatch is None:
        return False
    return not _SURELY_RIGHT < opinion.mismatch <= MISMATCH_LIMIT < (first.mismatch or 0)


def _is_near_the_limit(mismatch: float) -> bool:
    return _NEAR_THE_LIMIT[0] < mismatch < _NEAR_THE_LIMIT[1]
