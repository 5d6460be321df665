"""One published version of a dataset with its corrections."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from dataprep.corrections.saving import FileVersion, file_version
from dataprep.dataset.manifest import DESCRIPTION, read_description
from dataprep.report.remedies import Remedy, offers_in, remedy_for_rejection
from dataprep.review.applied import Applied
from dataprep.review.edits import Edits
from dataprep.review.entries import Entries
from dataprep.review.index import FILES, EntryKind, ReviewIndex
from dataprep.review.limits import Limits
from dataprep.review.outlook import Outlook
from dataprep.review.search import Finder
from dataprep.review.speakers import Speakers


def published_version(out: Path) -> list[FileVersion]:
    return [file_version(out / name) for name in (DESCRIPTION, *FILES.values())]


class Workspace:
    def __init__(self, out: Path, corrections: Path) -> None:
        self.out = out
        self.version = published_version(out)
        description = read_description(out)
        self.index = ReviewIndex(out, description)
        self.finder = Finder(self.index)
        self.applied = Applied(out, description, corrections, self.index)
        self.edits = Edits(corrections, self.index, self.applied.anchored)
        self.limits = Limits(self.index, self.applied)
        self.speakers = Speakers(out, self.index)
        self._remedy = cache(partial(_remedy, out, description))
        self._outlook: tuple[int, Outlook] | None = None

    @property
    def outlook(self) -> Outlook:
        if self._outlook is None or self._outlook[0] != self.edits.revision:
            self._outlook = self.edits.revision, Outlook(self.index, self.applied, self.edits.changes)
        return self._outlook[1]

    @property
    def entries(self) -> Entries:
        return Entries(self.index, self.finder, self.applied, self.edits, self.outlook, self._remedy)


def _remedy(out: Path, description: dict[str, Any], reason: str) -> Remedy:
    remedy = remedy_for_rejection(reason, offers_in(description), out)
    if file_version(out / FILES[EntryKind.REJECTED_CLIP]) is None:  # the first release wrote no such file
        hint = "To hear the clips that a limit left out, run `dataprep update` once."
        return remedy._replace(advice=f"{hint} {remedy.advice}")
    return remedy
