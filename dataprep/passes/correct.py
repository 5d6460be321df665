"""Apply the user's corrections to the converted clips. It comes before the models, so that they see the new text."""

import re
from collections import Counter

from dataprep.corrections.cells import format_span
from dataprep.corrections.matching import Matcher, comparable, is_in_its_part, merged, span_of
from dataprep.corrections.table import Correction
from dataprep.dataset.columns import OF_OLDER_FORMATS, Columns
from dataprep.dataset.manifest import Row
from dataprep.execution.journal import Results
from dataprep.stages.items import Item
from dataprep.stages.outcome import decode_outcome
from dataprep.stages.rows import join_rows, rows_of
from dataprep.stages.stage import Stage
from dataprep.wording import count, some

_WARNINGS_ABOUT_THE_OLD_TEXT = ("conflicting_transcripts", "suspect_transcript", "encoding_guessed")
_MOST_NAMED = 10
_PIECE_NUMBER = re.compile(r"_\d{5}$")


class Correct(Stage):
    """Dropping and keeping are only noted here, and done when publishing."""

    name = "correct"

    def __init__(self, corrections: list[Correction], columns: Columns, *, marks_speakers: bool) -> None:
        self._marks_speakers = marks_speakers
        self._columns = OF_OLDER_FORMATS | columns
        self._corrections = corrections
        self._matcher = Matcher(corrections)
        self._uses = Counter[Correction]()
        self._made = Counter[str]()  # by "drop", "keep", "text" and "speaker"
        self._displaced: set[Correction] = set()  # their ids are those of other audio now
        self._missing_spans: dict[Correction, str] = {}

    def apply(self, item: Item, results: Results) -> None:
        # Rows stay on an item only where one of them changes, which spares a large dataset much writing.
        rows = join_rows(item)[0] if item.rows is None else item.rows
        content = decode_outcome(item.outcome).content if item.outcome else ""
        earlier = item.recording.earlier
        self._displaced.update(correction for row in rows for correction in self._matcher.displaced(row, content))
        for place, corrections in self._matcher.match(rows, content).items():
            if earlier:
                corrections = [one for one in corrections if is_in_its_part(one, rows[place], earlier.part)]
            self._uses.update(corrections)
            if _is_numbered_piece(rows[place]):
                span = format_span(span_of(rows[place]))
                self._missing_spans |= {correction: span for correction in corrections if correction.span is None}
            self._correct(item, rows_of(item)[place], merged(corrections))

    def _correct(self, item: Item, row: Row, changes: dict[str, str]) -> None:
        if action := changes["action"]:
            item.actions = {**(item.actions or {}), row.id: action}
            self._made[action] += 1
        if (speaker := comparable(changes["speaker"])) not in ("", comparable(row.speaker or "")):
            row.speaker = speaker
            if self._marks_speakers:
                row.speaker_origin = "corrected"
            self._forget_what_needs("speaker", row)
            self._made["speaker"] += 1
        if changes["text"] not in ("", row.raw_text):
            row.raw_text = changes["text"]
            row.text_origin = "corrected"
            self._forget_what_needs("text", row)
            row.warnings = [code for code in row.warnings if code not in _WARNINGS_ABOUT_THE_OLD_TEXT]
            self._made["text"] += 1

    def _forget_what_needs(self, field: str, row: Row) -> None:
        """Aligning, or a merged dataset, may have given the row such values already."""
        for name, column in self._columns.items():
            if column.depends_on(field):
                row.unset(name)
                row.warnings = [code for code in row.warnings if code != column.warning]

    def notes(self) -> list[str]:
        made = self._made
        notes = [
            f"Corrections: {count(made['drop'], 'clip')} dropped, {made['keep']:,} kept, "
            f"{count(made['text'], 'text')} and {count(made['speaker'], 'speaker')} changed."
        ]
        displaced = [row for row in self._corrections if row in self._displaced]
        if followed := [row.describe() for row in displaced if self._uses[row]]:
            notes.append(
                "These corrections went with their audio, which has another id now, and not to the clips that have "
                f"their ids: {some(followed, _MOST_NAMED)}."
            )
        if withheld := [row.describe() for row in displaced if not self._uses[row]]:
            notes.append(
                "These corrections are not applied, as other audio has taken the place of what they were written for: "
                f"{some(withheld, _MOST_NAMED)}. If they still hold, take them out, update, and put them back."
            )
        if unused := [row.describe() for row in self._corrections if not (self._uses[row] or row in self._displaced)]:
            notes.append(
                f"No single clip fits {count(len(unused), 'row')} of the corrections: {some(unused, _MOST_NAMED)}. "
                "Check each id and span; a file that could not be converted has no clip."
            )
        if repeated := [row.describe() for row, uses in self._uses.items() if uses > 1]:
            notes.append(
                f"Clips of several files fit these corrections, and all were changed: {some(repeated, _MOST_NAMED)}. "
                "Name the file in a `source` column."
            )
        if self._missing_spans:
            spans = [f"{row.describe()} is now {span}" for row, span in sorted(self._missing_spans.items())]
            notes.append(
                "Some corrections name a piece only by its number, which means other audio once the recording is cut "
                f"differently. Check these, and write each span in a `span` column: {some(spans, _MOST_NAMED)}."
            )
        return notes


def _is_numbered_piece(row: Row) -> bool:
    """Whether we cut this clip. A segment that the corpus gives has the corpus's text, and keeps its id."""
    has_corpus_text = row.raw_text is not None and row.text_origin not in ("aligned", "model")
    return row.source_start is not None and not has_corpus_text and _PIECE_NUMBER.search(row.id) is not None
