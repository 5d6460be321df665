"""The records that describe a corpus. There may be millions, so they are compact."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dataprep.corpus.paths import without_audio_extension
from dataprep.dataset.manifest import Rejection, Row
from dataprep.dataset.rejections import Rejections
from dataprep.sources.entries import Entry
from dataprep.spill.sorter import Sorter

_MOST_FILES_NAMED = 6
_MOST_EXAMPLES = 200

# What a clip's times count: a player's clock, or seconds of decoded samples, which leave out gaps in the time stamps.
Clock = Literal["container", "samples"]
Texts = dict[str, str | list[str]]  # those beside the transcript, such as a translation, by name


class PlannedClip(Struct, frozen=True, gc=False, omit_defaults=True):
    id: str = ""
    start: float | None = None  # in seconds; None for the whole recording
    end: float | None = None  # without a start, only the length that the corpus states
    text: str | None = None
    speaker: str | None = None
    split: str | None = None
    language: str | None = None
    warnings: tuple[str, ...] = ()
    extra: dict[str, str] | None = None
    channel: int | None = None  # counted from 0, where the clip holds one channel of its recording
    label: str | None = None
    clock: Clock | None = None  # None where the transcript does not tell
    is_script: bool = False  # its text is a book, so it is aligned however short the recording is
    texts: Texts | None = None

    def warned(self, code: str) -> "PlannedClip":
        return self if code in self.warnings else replace(self, warnings=(*self.warnings, code))


class Word(NamedTuple):
    start: float | None
    end: float | None
    text: str


def phrase_of(words: Sequence[Word], like: PlannedClip) -> PlannedClip:
    start = next((word.start for word in words if word.start is not None), None)
    end = max((word.end for word in words if word.end is not None), default=None)
    return replace(like, start=start, end=end, text=re.sub("(?<=[¿¡]) ", "", " ".join(word.text for word in words)))


class Earlier(Struct, frozen=True, gc=False, array_like=True):
    """What is known of a file that is a clip of a prepared dataset, which is being merged into another."""

    row: Row
    part: str  # the dataset's folder under DATA, with which the new id starts
    name: str  # what the file's clips are named after
    steps_done: int  # how many of the pipeline's first audio steps it has been through
    was_cut: bool  # with the pipeline's settings
    text_is_final: bool  # it was made with the pipeline's settings


class Recording(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """The unit of work: one file, or one channel of it, decoded once for all its clips."""

    file: Entry
    channel: int | None
    clips: tuple[PlannedClip, ...]
    earlier: Earlier | None = None
    tracks: tuple[str, ...] = ()  # their names. `file` is the first, or holds all of them if it is a prepared clip
    others: tuple[Entry, ...] = ()  # the files of the other tracks

    @property
    def files(self) -> tuple[Entry, ...]:
        return (self.file, *self.others)

    @property
    def source(self) -> str:
        """What the manifest gives as its clips' source."""
        return self.earlier.row.source if self.earlier else self.file.name

    @property
    def output_name(self) -> str:
        """What its clips' files are named after."""
        return self.earlier.name if self.earlier else self.file.name


class Trust(IntEnum):
    """Where transcripts disagree, the lowest wins."""

    NAMED = 0  # a table that the user named
    SIDECAR = 1  # a file with the recording's name
    TABLE = 2
    SUBTITLES = 3  # and other timed files that cover one whole recording
    GUESS = 4  # single words under no known column name, or LibriTTS's unspelled text
    WORDS = 5  # put together from the times of single words
    TURNS = 6  # who speaks when, without text


class Doubt(NamedTuple):
    """Why a text may be something other than what was said."""

    looks_like: str  # completes "the text looks like ..."
    is_certain: bool = False  # nobody says this aloud


class Claim(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """What one transcript file says about some audio."""

    clip: PlannedClip
    origin: str  # the transcript file
    trust: Trust
    distance: int = 0  # how many folders above the transcript the audio was found
    channel: int | None = None  # the channel that a command in wav.scp picks
    doubt: Doubt | None = None
    is_annotated: bool = False  # its layout says to remove annotation
    screen: bool | Literal["except classes"] = False
    words: Sequence[Word] = ()  # where the clip was put together from them


@dataclass
class Uses:
    """How much was used of the transcript files that were read in one way."""

    files: int = 0
    first_files: list[str] = field(default_factory=list)  # as many as a summary would name
    depths: set[int] = field(default_factory=set)  # how many folders down the files lie
    matched: int = 0
    entries: int = 0
    examples: list[str] = field(default_factory=list)  # of the text, one from each of the first files
    weak_files: list[str] = field(default_factory=list)  # of words or turns, which give way without a conflict


@dataclass
class Doubted:
    """The files whose text was doubted for one cause."""

    example: str
    files: dict[str, None] = field(default_factory=dict)  # a set that keeps its order


@dataclass
class Remarks:
    """What there is to tell the user."""

    rejections: list[Rejection] | Rejections = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: dict[tuple[str, bool], Doubted] = field(default_factory=dict)  # by cause, and whether the text was kept
    unused: Counter[str] = field(default_factory=Counter)  # for how many recordings a file of words or turns lost

    def doubt(self, file: str, doubt: Doubt, example: str, *, kept: bool) -> None:
        doubted = self.doubts.setdefault((doubt.looks_like, kept), Doubted(example))
        doubted.files[file] = None

    def reject(self, file: str, reason: str, detail: str, *, id: str = "") -> None:
        """Without an `id`, the file's name stands for it."""
        self.rejections.append(Rejection(id or without_audio_extension(file), file, reason, detail))

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def add_remarks(self, later: "Remarks") -> None:
        self.rejections.extend(later.rejections)
        self.unused.update(later.unused)
        for note in later.notes:
            self.note(note)
        for cause, doubted in later.doubts.items():
            self.doubts.setdefault(cause, Doubted(doubted.example)).files.update(doubted.files)


@dataclass
class Findings(Remarks):
    """All that the transcript readers gather."""

    rejections: Rejections = field(default_factory=Rejections)
    claims: Sorter[Claim] = field(default_factory=lambda: Sorter(Claim))  # by the audio file's name
    trusts: set[Trust] = field(default_factory=set)  # of all the claims
    with_channels: set[str] = field(default_factory=set)  # the audio of which a claim names one channel
    uses: dict[str, Uses] = field(default_factory=dict)  # by a description of how the files were read
    followed: set[str] = field(default_factory=set)  # the files that were read on behalf of another
    strays: list[str] = field(default_factory=list)  # the sidecars whose audio is missing
    unread: list[str] = field(default_factory=list)
    withdrawn: dict[str, str] = field(default_factory=dict)  # audio that the corpus marks as not for use, and why

    def claim(self, audio: str, claim: Claim) -> None:
        self.claims.add(audio, claim)
        self.trusts.add(claim.trust)
        if claim.clip.channel is not None:
            self.with_channels.add(audio)

    def transcribed(self) -> Iterator[str]:
        """The audio files for which there is some text, sorted."""
        names = (audio for audio, claim in self.claims.items() if claim.clip.text)
        return (audio for audio, _ in groupby(names))

    def use(self, file: str, *, how: str, matched: int, entries: int, example: str = "") -> Uses:
        if how not in self.uses:
            self.uses[how] = Uses()
        uses = self.uses[how]
        uses.files += 1
        if uses.files <= _MOST_FILES_NAMED:
            uses.first_files.append(file)
        uses.depths.add(file.count("/"))
        uses.matched += matched
        uses.entries += entries
        if example and len(uses.examples) < _MOST_EXAMPLES:
            uses.examples.append(example[:200])
        return uses

    def files_used(self) -> int:
        return sum(uses.files for uses in self.uses.values())


class UnreadableTranscript(Exception):
    """Its message gives the cause and the remedy, and follows the file's name."""
