"""Find the entries that the rows of a table of corrections mean."""

from collections import defaultdict
from typing import NamedTuple

from dataprep.corrections.matching import Matcher, is_exact, merged, named_file
from dataprep.corrections.table import CHANGES, Correction
from dataprep.dataset.manifest import Row
from dataprep.review.index import ReviewIndex

Changes = dict[str, str]  # a clip's action, text and speaker. It is replaced, and never changed

NO_CHANGES: Changes = dict.fromkeys(CHANGES, "")


class Matches(NamedTuple):
    by_entry: dict[int, list[Correction]]
    unmatched: list[Correction]

    def changes(self) -> dict[int, Changes]:
        return {number: merged(corrections) for number, corrections in self.by_entry.items()}


def match(corrections: list[Correction], index: ReviewIndex) -> Matches:
    """Match as a run does, one recording at a time."""
    by_recording: dict[str, dict[int, Row]] = defaultdict(dict)
    for number, clip in _candidates(corrections, index).items():
        by_recording[clip.source][number] = clip
    matcher = Matcher(corrections)
    by_entry = {}
    for clips in by_recording.values():
        numbers = list(clips)
        by_entry.update({numbers[place]: rows for place, rows in matcher.match(clips.values()).items()})
    matched = {correction.row for rows in by_entry.values() for correction in rows}
    return Matches(by_entry, [correction for correction in corrections if correction.row not in matched])


def _candidates(corrections: list[Correction], index: ReviewIndex) -> dict[int, Row]:
    """The clips that have a correction's id or, where none of those fits exactly, come from its file."""
    clips = {}
    inexact = dict(enumerate(corrections))
    for place, number, clip in index.with_ids([(correction.anchor or correction).id for correction in corrections]):
        clips[number] = clip
        if is_exact(corrections[place], clip):
            inexact.pop(place, None)
    return clips | dict(index.from_files(map(named_file, inexact.values())))
