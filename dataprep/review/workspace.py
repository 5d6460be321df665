"""One published version of a dataset with its corrections, and what the page is told about it."""

import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dataprep.corrections.saving import FileVersion, file_version
from dataprep.corrections.table import checksum_of
from dataprep.dataset.codes import REASONS, WARNINGS
from dataprep.dataset.columns import Column
from dataprep.dataset.manifest import DESCRIPTION, Rejection, Row, read_description
from dataprep.dataset.rows import encode_row
from dataprep.files import printable
from dataprep.listen.differences import mark_differences
from dataprep.report.remedies import rejection_remedy
from dataprep.report.suspects import other_text
from dataprep.review.edits import Edits, is_writable
from dataprep.review.index import FILES, EntryKind, ListEntry, ReviewIndex
from dataprep.review.search import Finder, Query
from dataprep.wording import count, length

Json = dict[str, Any]

_PAGE_ENTRIES = 100
_MOST_CHOICES = 1000
_MOST_NAMED = 20
_LONGEST_EXCERPT = 200
_LONGEST_VALUE = 120
_LONGEST_COMPARED = 20_000  # characters; marking differences takes quadratic time at worst


def published_version(out: Path) -> list[FileVersion]:
    return [file_version(out / name) for name in (DESCRIPTION, *FILES.values())]


class Workspace:
    def __init__(self, out: Path, corrections: Path) -> None:
        self.out = out
        self.version = published_version(out)
        self._description = read_description(out)
        self._index = ReviewIndex(out, self._description)
        # The first release wrote no such file.
        self._lacks_rejected_clips = file_version(out / FILES[EntryKind.REJECTED_CLIP]) is None
        self._finder = Finder(self._index)
        self._choices = {name: values[:_MOST_CHOICES] for name, values in self._finder.choices().items()}
        self.edits = Edits(corrections, self._index, out)

        is_kept = self._index.columns["kind"] == EntryKind.KEPT
        seconds = float(np.nansum(self._index.measures["duration"][is_kept], dtype=float))
        self._size = f"{count(int(is_kept.sum()), 'clip')}, {length(seconds)}"
        if rejected := int((~is_kept).sum()):
            self._size += f", {rejected:,} rejected"

    def overview(self) -> Json:
        """What stays the same until the dataset is published again."""
        measures = self._finder.measures
        return {
            "name": printable(self.out.name),
            "size": self._size,
            "choices": self._choices,
            "measures": measures,
            "columns": [
                {"name": name, "unit": self._index.declared[name].unit, "sort": self._finder.sort_by(name)}
                for name in measures
            ],
        }

    def state_of_corrections(self) -> Json:
        edits = self.edits
        published = self._description.get("corrections_checksum")
        unmatched = [row.describe() for row in edits.unmatched]
        undone = sorted({clip.id for clip, _ in edits.undone_elsewhere()})
        return {
            "dataset_version": str(self.version),
            "table_version": str(file_version(edits.table.path)),
            "table": printable(edits.table.path.name),
            "read_only": printable(edits.why_read_only() or ""),
            "has_changes": not edits.unreadable and checksum_of(edits.table.corrections) != published,
            "can_apply": is_writable(self.out),
            "pending": sum(_is_pending(edits.entry(number), changes) for number, changes in edits.changes.items()),
            "unmatched": {"count": len(unmatched), "names": unmatched[:_MOST_NAMED]},
            "undone": {"count": len(undone), "names": undone[:_MOST_NAMED]},
        }

    def page(self, query: Query, start: int) -> Json:
        numbers = self._finder.find(query, self.edits.changes)
        shown = numbers[start : start + _PAGE_ENTRIES].tolist()
        return {
            "total": len(numbers),
            "has_more": start + len(shown) < len(numbers),
            "entries": [self.listed(number) for number in shown],
        }

    def listed(self, number: int) -> Json:
        """An entry as the table shows it. One without audio has no `checksum`, and no further details."""
        entry = self._index.entry(number)
        clip, rejection = entry
        listed: Json = {"number": number, "rejection": rejection and self._explained(rejection)}
        if clip is None:
            assert rejection is not None
            return listed | {"id": rejection.id, "source": rejection.source, "checksum": None}
        changes = self.edits.changes_of(clip)
        measures = {name: clip.get(name) for name in self._finder.measures}
        return listed | {
            "id": clip.id,
            "source": clip.source,
            "checksum": clip.checksum,
            "excerpt": (changes["text"] or _own_text(clip))[:_LONGEST_EXCERPT],
            "warnings": [code for code in self._finder.gravest_first if code in clip.warnings],
            "minor_warnings": [code for code in clip.warnings if code not in self._finder.gravest_first],
            "oddities": self._finder.oddities_of(number),
            "measures": {name: value for name, value in measures.items() if isinstance(value, int | float)},
            "changes": changes,
            "is_pending": _is_pending(entry, changes),
        }

    def detailed(self, number: int, clip: Row) -> Json:
        """A clip as the panel shows it."""
        listed = self.listed(number)
        text = listed["changes"]["text"] or clip.text or ""
        compared, other = other_text(clip, self._index.declared) or (None, "")
        differences = None
        if compared and len(text) + len(other) <= _LONGEST_COMPARED:
            differences = mark_differences(text, other)
        return listed | {
            "row": msgspec.Raw(encode_row(clip)),
            "columns": [
                (name, _as_shown(clip.get(name), column))
                for name, column in self._index.declared.items()
                if not column.is_number and name != compared and clip.has(name) and clip.get(name) is not None
            ],
            "other_text": other,
            "own_text": _own_text(clip),
            "differences": differences,
            "meanings": {code: WARNINGS[code].meaning for code in clip.warnings if code in WARNINGS},
        }

    def _explained(self, rejection: Rejection) -> Json:
        advice = REASONS.get(rejection.reason)
        pipeline = self._description.get("pipeline")
        remedy = rejection_remedy(rejection.reason, pipeline, self.out, self._index.declared) if pipeline else ""
        if self._lacks_rejected_clips:
            remedy += " To hear the clips that a limit left out, run `dataprep update` once."
        return {
            "reason": rejection.reason,
            "detail": rejection.detail,
            "meaning": advice.meaning if advice else "",
            "remedy": remedy,
        }


def _as_shown(value: Any, column: Column) -> str:
    if column.is_array:
        return f"{' × '.join(map(str, value['shape']))} {value['dtype']}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"


def _own_text(clip: Row) -> str:
    """The text before normalization, which is the one that a correction replaces."""
    return clip.raw_text or clip.text or ""


def _is_pending(entry: ListEntry, changes: dict[str, str]) -> bool:
    """Whether the published clip differs from what its corrections ask for."""
    clip, rejection = entry
    assert clip is not None
    is_dropped = rejection is not None and rejection.reason == "dropped_by_hand"
    if is_dropped != (changes["action"] == "drop"):
        return True
    if changes["action"] == "keep" and rejection is not None:
        return True
    if changes["speaker"] and changes["speaker"] != clip.speaker:
        return True
    if changes["text"]:
        return changes["text"] != clip.raw_text
    return clip.text_origin == "corrected"
