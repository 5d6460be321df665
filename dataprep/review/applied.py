"""The corrections that the published dataset holds, and what its clips were without them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dataprep.corrections.matching import with_anchors_of
from dataprep.corrections.table import FINE, Correction, checksum_of, read_table
from dataprep.dataset.columns import added_columns
from dataprep.dataset.manifest import Rejection, Row
from dataprep.errors import DataprepError
from dataprep.passes.sequence import choose_stages
from dataprep.plan import state
from dataprep.plan.anchors import anchored
from dataprep.publish.select import Selection
from dataprep.review.index import ReviewIndex
from dataprep.review.matches import NO_CHANGES, Changes, match
from dataprep.settings.keys import from_document
from dataprep.stages.catch_up import progress_of
from dataprep.stages.merged import restore_merged_texts
from dataprep.stages.rows import rows_of


class Applied:
    def __init__(self, out: Path, description: Mapping[str, Any], table: Path, index: ReviewIndex) -> None:
        self._out = out
        self._index = index
        saved: list[Correction] = []
        with suppress(DataprepError, OSError):  # the page says why
            saved = read_table(table).corrections
        checksum = description.get("corrections_checksum")
        applied = next((rows for rows in _tables(out, saved) if checksum_of(rows) == checksum), []) if checksum else []
        still_saved = {correction.cells() for correction in saved}
        self.anchored = anchored(saved + [row for row in applied if row.cells() not in still_saved], out)

        matches = match(with_anchors_of(self.anchored, applied), index)
        self.changes = {number: effect_of(changes) for number, changes in matches.changes().items()}
        self.unmatched_checksum = checksum_of(matches.unmatched)
        self.pipeline = from_document(description.get("pipeline", {}))
        self.selection = Selection(self.pipeline, added_columns(description))
        self.rejection_by_settings = cache(partial(_first_objection, self.selection, index))

    def original(self, number: int, column: str, published: str | None) -> str | None:
        """A clip's text or speaker without corrections. None too where only another run of a model can tell."""
        if not self.changes.get(number, NO_CHANGES)[column]:
            return published
        return self._originals.get(number, {}).get(column)

    @cached_property
    def _originals(self) -> dict[int, dict[str, str | None]]:
        altered = [number for number, changes in self.changes.items() if changes["text"] or changes["speaker"]]
        clips = zip(self._index.clips(altered), altered, strict=True)
        numbers = {(clip.id, clip.source): number for clip, number in clips}
        return {
            numbers[row.id, row.source]: {"text": row.raw_text, "speaker": row.speaker}
            for row in _uncorrected_rows(self._out, {source for _, source in numbers})
            if (row.id, row.source) in numbers
        }


def effect_of(changes: Changes) -> Changes:
    """What a run makes of a clip's cells."""
    return changes | {"action": ""} if changes["action"] == FINE else changes


def _tables(out: Path, saved: list[Correction]) -> Iterator[list[Correction]]:
    """Those that the dataset may have been made with. A run replaces the manifest before it counts as published."""
    yield saved
    for published in (True, False):
        with suppress(DataprepError, OSError), state.open_plan(out, published=published) as plan:
            yield plan.overview.corrections


def _uncorrected_rows(out: Path, sources: set[str]) -> Iterator[Row]:
    """The rows that the results in the journal give these recordings. No work is done."""
    with suppress(DataprepError, OSError), state.open_plan(out, published=True) as plan:
        all_stages = choose_stages(replace(plan.overview, corrections=[], passes=[]), out)
        stages = list(takewhile(lambda stage: not stage.is_corpus_wide, all_stages))
        items = (item for item in plan.items() if item.recording.source in sources)
        for item, _ in progress_of(stages, items, out, copying=True):
            yield from restore_merged_texts(rows_of(item), [item])


def _first_objection(selection: Selection, index: ReviewIndex, number: int) -> Rejection | None:
    clip = index.clip(number)
    objection = next(selection.objections(clip), None)
    return Rejection(clip.id, clip.source, objection.reason, objection.detail) if objection else None
