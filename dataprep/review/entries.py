"""What the page is told about one entry."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

from dataprep.dataset.codes import REASONS, WARNINGS
from dataprep.dataset.columns import Column
from dataprep.dataset.manifest import Rejection, Row
from dataprep.dataset.rows import encode_row
from dataprep.listen.differences import mark_differences
from dataprep.report.remedies import Remedy
from dataprep.report.suspects import other_text
from dataprep.review.applied import Applied
from dataprep.review.edits import Edits
from dataprep.review.index import ListEntry, ReviewIndex
from dataprep.review.outlook import Outlook
from dataprep.review.search import Finder

Json = dict[str, Any]

_LONGEST_EXCERPT = 200
_LONGEST_VALUE = 120
_LONGEST_COMPARED = 20_000  # characters; marking differences takes quadratic time at worst


class Entries(msgspec.Struct):
    index: ReviewIndex
    finder: Finder
    applied: Applied
    edits: Edits
    outlook: Outlook
    remedy: Callable[[str], Remedy]  # for a reason of rejection

    def listed(self, number: int) -> Json:
        """As a list shows it. One without audio has no `checksum`, and no further details."""
        return self._listed(number, self.index.entry(number))

    def detailed(self, number: int) -> Json:
        """As the panel shows it."""
        entry = self.index.entry(number)
        listed, clip = self._listed(number, entry), entry.clip
        if clip is None:
            return listed
        text = self.outlook.texts[number] if number in self.outlook.raw_texts else clip.text
        compared, other = other_text(clip, self.index.declared) or (None, "")
        is_compared = compared and len(text or "") + len(other) <= _LONGEST_COMPARED
        return listed | {
            "row": msgspec.Raw(encode_row(clip)),
            "columns": [
                (name, _as_shown(clip.get(name), column))
                for name, column in self.index.declared.items()
                if not column.is_number and name != compared and clip.has(name) and clip.get(name) is not None
            ],
            "other_text": other,
            "own_text": self._own_text(number, clip),
            "own_speaker": self.applied.original(number, "speaker", clip.speaker) or "",
            "differences": mark_differences(text or "", other) if is_compared else None,
            "meanings": {code: WARNINGS[code].meaning for code in clip.warnings if code in WARNINGS},
        }

    def _listed(self, number: int, entry: ListEntry) -> Json:
        clip, rejection = entry.clip, self.outlook.rejections.get(number, entry.rejection)
        listed: Json = {"number": number, "rejection": rejection and self._explained(rejection)}
        if clip is None:
            assert rejection is not None
            return listed | {"id": rejection.id, "source": rejection.source, "checksum": None}
        changes = self.edits.changes_of(number)
        measures = {name: clip.get(name) for name in self.finder.measures}
        return listed | {
            "id": clip.id,
            "source": clip.source,
            "checksum": clip.checksum,
            "excerpt": (changes["text"] or self._own_text(number, clip))[:_LONGEST_EXCERPT],
            "warnings": [code for code in self.finder.gravest_first if code in clip.warnings],
            "minor_warnings": [code for code in clip.warnings if code not in self.finder.gravest_first],
            "oddities": self.finder.oddities_of(number),
            "measures": {name: value for name, value in measures.items() if isinstance(value, int | float)},
            "changes": changes,
            "is_pending": bool(self.outlook.is_pending[number]),
        }

    def _own_text(self, number: int, clip: Row) -> str:
        """The text before corrections and normalization."""
        return self.applied.original(number, "text", clip.raw_text or clip.text) or ""

    def _explained(self, rejection: Rejection) -> Json:
        advice, remedy = REASONS.get(rejection.reason), self.remedy(rejection.reason)
        return {
            "reason": rejection.reason,
            "detail": rejection.detail,
            "meaning": advice.meaning if advice else "",
            "remedy": str(remedy),
            **remedy._asdict(),
        }


def _as_shown(value: Any, column: Column) -> str:
    if column.is_array:
        return f"{' × '.join(map(str, value['shape']))} {value['dtype']}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
