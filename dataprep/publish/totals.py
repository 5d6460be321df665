"""What dataset.json says of the rows as a whole. The totals of several blocks of rows add up."""

import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from dataprep.dataset.columns import HEARD_SPEAKER
from dataprep.dataset.manifest import Row
from dataprep.publish.split import role_of
from dataprep.spill.hashes import are_among, distinct
from dataprep.wording import count, some

_LONG_SECONDS = 120
_ROLES = ("train", "dev", "test")


class Totals:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.clips = Counter[str]()  # by split
        self.seconds: dict[str, float] = {}
        self.warnings = Counter[str]()
        self.long_with_text = 0
        self._speakers: dict[str, set[str]] = {role: set() for role in _ROLES}
        self._aliases: dict[str, dict[str, str]] = {role: {} for role in _ROLES}  # whom a speaker sounds like
        self._shared_tracks: dict[str, set[str]] = {role: set() for role in _ROLES}
        self._checksums = {role: array("Q") for role in _ROLES}
        for row in rows:
            self._add_row(row)

    def _add_row(self, row: Row) -> None:
        self.clips[row.split] += 1
        self.seconds[row.split] = self.seconds.get(row.split, 0.0) + row.duration
        for code in row.warnings:
            self.warnings[code] += 1
        if row.text and row.duration > _LONG_SECONDS:
            self.long_with_text += 1
        role = role_of(row.split)
        if row.speaker is not None:
            self._speakers[role].add(unicodedata.normalize("NFC", row.speaker))
            if row.columns and (heard := row.columns.get(HEARD_SPEAKER)) not in (None, row.speaker):
                self._aliases[role].setdefault(heard, row.speaker)
        if track := row.shared_track:
            self._shared_tracks[role].add(track)
        self._checksums[role].append(int(row.checksum, 16))

    def add(self, other: "Totals") -> None:
        self.clips += other.clips
        for split, seconds in other.seconds.items():
            self.seconds[split] = self.seconds.get(split, 0.0) + seconds
        self.warnings += other.warnings
        self.long_with_text += other.long_with_text
        for role in _ROLES:
            self._speakers[role] |= other._speakers[role]
            self._aliases[role] = other._aliases[role] | self._aliases[role]
            self._shared_tracks[role] |= other._shared_tracks[role]
            self._checksums[role] += other._checksums[role]

    @property
    def speakers(self) -> int:
        train, dev, test = self._speakers.values()
        return len(train) + len((dev | test) - train)

    def leaks(self) -> list[str]:
        """A sentence for the speakers, the tracks and the samples that two of train, dev and test share."""
        checksums = {role: distinct(values) for role, values in self._checksums.items()}
        notes = []
        for first, second in (("train", "dev"), ("train", "test"), ("dev", "test")):
            if speakers := sorted(self._speakers[first] & self._speakers[second]):
                notes.append(f"{first} and {second} share {count(len(speakers), 'speaker')}: {some(speakers)}.")
            if twins := sorted({*self._twins(first, second), *self._twins(second, first)}):
                voices = f"{count(len(twins), 'voice')} under two names: {some(twins)}"
                notes.append(f"{first} and {second} seem to share {voices}. Listen, and give each one name.")
            if tracks := sorted(self._shared_tracks[first] & self._shared_tracks[second]):
                remedy = "Unless the corpus gives the splits, --set split.by=recording keeps each in one"
                notes.append(f"{first} and {second} share {count(len(tracks), 'track')}: {some(tracks)}. {remedy}.")
            if same := int(np.count_nonzero(are_among(checksums[second], checksums[first]))):
                remedy = "--set select.drop_duplicates=true keeps the evaluation copy"
                notes.append(f"{first} and {second} share the samples of {count(same, 'clip')}; {remedy}.")
        return notes

    def _twins(self, role: str, other_role: str) -> Iterator[str]:
        for heard, speaker in self._aliases[role].items():
            other = heard if heard in self._speakers[other_role] else self._aliases[other_role].get(heard, speaker)
            if other != speaker:
                yield " and ".join(sorted((speaker, other)))
