"""What checking can tell only from the whole corpus: each clip's language, and which languages are heard too poorly."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from msgspec import UNSET

from dataprep.dataset.manifest import Row
from dataprep.execution.journal import ResultFile, Results
from dataprep.listen.languages import heard_language, language_code, language_name, model_languages, text_languages
from dataprep.listen.matching.mismatch import MISMATCH_LIMIT
from dataprep.listen.records import Model, Opinion
from dataprep.passes.listening.models import ctc_for
from dataprep.passes.listening.samples import spoken_language
from dataprep.spill.records import RecordFile
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.stages.stage import Stage, Tally, Workshop
from dataprep.wording import count

_FEWEST_VOTES, _USUAL_SHARE = 3, 0.8  # for a recording, a speaker or the corpus to have a language of its own
_FEWEST_JUDGED, _MOST_FLAGGED = 8, 2 / 3  # half of the texts may well be wrong
_CLEAR = -0.45  # the mean log-probability of Whisper's own tokens, where it understands the speech


@dataclass
class _Record:
    """How Whisper fared in one language."""

    clips: int = 0
    failed: int = 0
    unclear: int = 0

    @property
    def mostly_fails(self) -> bool:
        return self.clips >= _FEWEST_JUDGED and self.failed > _MOST_FLAGGED * self.clips

    @property
    def is_poor(self) -> bool:
        return self.mostly_fails and self.unclear > self.clips / 2


class Verdicts(Stage):
    """It runs no model, so it is redone on every run. It comes last, so that no job before publishing waits for it."""

    name = "verdicts"
    is_corpus_wide = True

    def __init__(self, overview: Overview, whisper: Model) -> None:
        self._pipeline = overview.request.recipe.pipeline
        self._models = overview.models
        self._whisper = whisper
        self._was_asked = False
        self._of_corpus = Counter[str]()
        self._of_speakers: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._records: dict[str, _Record] = defaultdict(_Record)

    def do_work(self, items: RecordFile[Item], workshop: Workshop) -> tuple[ResultFile, Tally]:
        self.look_up(items)
        return ResultFile(), Tally(self)

    def look_up(self, items: RecordFile[Item]) -> None:
        for item in items:
            self._was_asked |= bool(item.opinions)
            for row, opinion in self._opinions(item):
                self._of_corpus.update(_vote(opinion))
                self._of_speakers[row.speaker].update(_vote(opinion) if row.speaker else ())
        for item in items if self._was_asked else ():
            for row, opinion, expected in self._expectations(item):
                if opinion.confidence is not None and (record := self._record_for(row, opinion, expected)):
                    record.clips += 1
                    record.failed += opinion.mismatch is None or opinion.mismatch > MISMATCH_LIMIT
                    record.unclear += opinion.confidence < _CLEAR

    def apply(self, item: Item, results: Results) -> None:
        for row, opinion, expected in self._expectations(item) if self._was_asked else ():
            record = self._record_for(row, opinion, expected)
            if record and record.is_poor and opinion.confidence is not None:
                row.mismatch = UNSET
                row.warnings = sorted({*row.warnings, "unchecked"} - {"transcript_mismatch"})
            elif opinion.languages:
                fits = isinstance(row.mismatch, float) and row.mismatch <= MISMATCH_LIMIT
                row.heard_language = language_of(opinion.languages, expected, row.raw_text if fits else None)
                if expected and row.heard_language != expected:
                    row.warnings.append("language_mismatch")
        item.opinions = None

    def notes(self) -> list[str]:
        notes = []
        for code, record in sorted(self._records.items()):
            clips = f"{record.failed:,} of {count(record.clips, 'clip')}"
            language = language_name(code) if code else "a language that is not stated"
            if record.is_poor:
                notes.append(
                    f"{self._whisper.name} hears {language} too poorly to judge: {clips} would fail, so all are left "
                    "unchecked. Name a larger or a fine-tuned Whisper in listen.check_model, or set listen.ctc_model."
                )
            elif record.mostly_fails:
                notes.append(
                    f"In {language}, {clips} do not fit their texts, though the speech is clear. Check that the "
                    "language is right, and that the texts are joined to the right files."
                )
        return notes

    def _opinions(self, item: Item) -> list[tuple[Row, Opinion]]:
        """A CTC model that was in no doubt has heard its own language."""
        opinions = []
        for row in item.rows or ():
            if opinion := (item.opinions or {}).get(row.id):
                opinions.append((row, opinion))
            elif row.mismatch is not UNSET and row.heard_language is UNSET:
                stated = self._stated(row)
                ctc = None if item.recording.earlier else self._ctc_for(row, stated)
                known = [stated] if stated else model_languages(ctc) if ctc else []
                opinions.append((row, Opinion(languages=dict.fromkeys(known if len(known) == 1 else [], 0.0))))
        return opinions

    def _expectations(self, item: Item) -> list[tuple[Row, Opinion, str | None]]:
        """Each with its stated language, or else that of its recording, its speaker or the corpus."""
        opinions = self._opinions(item)
        of_recording = Counter(code for _, opinion in opinions for code in _vote(opinion))
        return [
            (row, opinion, self._stated(row) or _usual(of_recording, self._of_speakers[row.speaker], self._of_corpus))
            for row, opinion in opinions
        ]

    def _record_for(self, row: Row, opinion: Opinion, expected: str | None) -> _Record | None:
        """None where a CTC model knows the language. Whisper then gets the hard clips alone, which would mislead."""
        language = expected or next(iter(_vote(opinion)), None)
        if not language or self._ctc_for(row, language):
            return None
        # Whisper takes a language that it lacks for many others.
        return self._records[language if expected or self._of_corpus[language] >= _FEWEST_JUDGED else ""]

    def _stated(self, row: Row) -> str | None:
        return language_code(spoken_language(row, self._pipeline))

    def _ctc_for(self, row: Row, language: str | None) -> Model | None:
        return ctc_for(self._models, language, row.raw_text or "")


def language_of(odds: dict[str, float], expected: str | None, fitting_text: str | None) -> str:
    """A model takes some short clips for English. A text that fits, and is in the expected language, outweighs that.

    >>> texts = ["premere asterisco per tornare al menu", "press the star key to return to the menu", None]
    >>> [language_of({"en": 0, "it": -5}, "it", text) for text in texts]
    ['it', 'en', 'en']
    """
    heard = heard_language(odds, expected)
    if expected and heard != expected and fitting_text and next(iter(text_languages(fitting_text))) == expected:
        return expected
    return heard


def _vote(opinion: Opinion) -> list[str]:
    return [heard_language(opinion.languages, None)] if opinion.languages else []


def _usual(*groups: Counter[str]) -> str | None:
    """The language of the first group that has enough clips, unless it is mixed."""
    for votes in groups:
        if votes.total() >= _FEWEST_VOTES:
            [(code, number)] = votes.most_common(1)
            return code if number >= _USUAL_SHARE * votes.total() else None
    return None
