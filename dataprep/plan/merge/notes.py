"""What the summary says about the parts of a merge. It is gathered as their clips go by, and no clip is held."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from dataprep.corpus.records import Recording
from dataprep.dataset.columns import Columns
from dataprep.dataset.manifest import Row
from dataprep.passes.convert.remaining import Comparison, reason_to_decode
from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import distinct, hash_text, repeated
from dataprep.wording import count, some


@dataclass
class Part:
    """One prepared dataset in DATA, and a tally of the clips that were found in it."""

    name: str
    comparison: Comparison
    columns: Columns  # those that its passes added
    clips: int = 0
    holds_clips_out: bool = False  # it has a split other than "train"
    why_decoded: str | None = None  # for the first clip that has to be
    speakers: set[str] = field(default_factory=set)
    tracks: set[tuple[str, ...]] = field(default_factory=set)  # the names that its clips have
    checksums: "array[int]" = field(default_factory=lambda: array("Q"))

    def add(self, row: Row, recording: Recording, pipeline: Pipeline) -> None:
        self.clips += 1
        self.holds_clips_out |= row.split != "train"
        self.why_decoded = self.why_decoded or reason_to_decode(recording, pipeline)
        self.tracks.add(recording.tracks)
        if row.speaker:
            self.speakers.add(row.speaker)
        if row.checksum:
            self.checksums.append(hash_text(row.checksum))


def notes_on(parts: list[Part], pipeline: Pipeline) -> Iterator[str]:
    yield from _what_happens(parts)
    yield from _shared_speakers(parts)
    if not pipeline.select.drop_duplicates:
        yield from _shared_clips(parts)


def _what_happens(parts: list[Part]) -> Iterator[str]:
    """Each note once, after the names of the parts that it is about."""
    names_by_note: dict[str, list[str]] = {}
    for part in parts:
        if part.why_decoded:
            about_audio = f"audio is converted again, since {part.why_decoded}."
        else:
            about_audio = "the audio needs no change, so it is linked or copied."
        for note in (about_audio, *part.comparison.notes()):
            names_by_note.setdefault(note, []).append(part.name)
    for note, names in names_by_note.items():
        yield f"In {some(names)}, {note}"


def _shared_speakers(parts: list[Part]) -> Iterator[str]:
    parts_of_speaker = Counter(speaker for part in parts for speaker in part.speakers)
    if shared := sorted(speaker for speaker, number in parts_of_speaker.items() if number > 1):
        yield (
            f"Several parts have a speaker named {some(shared)}. They count as different people, "
            "so check the splits if they are not."
        )


def _shared_clips(parts: list[Part]) -> Iterator[str]:
    once_a_part = np.concatenate([distinct(part.checksums) for part in parts])
    if shared := len(repeated(once_a_part)):
        yield (
            f"The samples of {count(shared, 'clip')} are in several parts. "
            "Keep one copy of each with --set select.drop_duplicates=true."
        )
