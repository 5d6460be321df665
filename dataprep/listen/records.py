"""What goes into listening, and what comes out. Times are in seconds."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

RATE = 16000

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
TimedWord = tuple[str, float, float]  # a word as it is written, its start and its end
Progress = Callable[[float], object]  # is called with the seconds heard since the last call


class Samples(Protocol):
    """Mono float32 audio at RATE: an array, or anything that reads a slice on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Floats: ...


class Speech(NamedTuple):
    samples: Samples
    text: str | None = None
    language: str | None = None  # a code or a name, such as en, en-GB, eng or English


class Model(Struct, frozen=True):
    name: str
    revision: str  # the hub's commit, or a hash of a folder's content
    folder: str


class Check(Struct, frozen=True):
    """How well a clip's text fits its audio."""

    heard: str | None = None
    mismatch: float | None = None  # 0 is best
    words: list[TimedWord] | None = None
    unchecked: str | None = None  # why the text could not be judged
    is_doubtful: bool | None = None  # the model heard it poorly, and the text or the language may be wrong


class Opinion(Struct, frozen=True):
    """What Whisper makes of a clip and its text."""

    heard: str | None = None
    mismatch: float | None = None
    languages: dict[str, float] = {}  # the log-odds of the likeliest, by their codes
    confidence: float | None = None  # the mean log-probability of the tokens that it wrote
    unchecked: str | None = None


class Transcript(Struct, frozen=True):
    text: str | None = None
    language: str | None = None
    refusal: str | None = None  # why there is no text
    languages: dict[str, float] = {}  # as in an opinion


class Token(NamedTuple):
    """A word or a part of one, as a recognizer wrote it, with any space before it."""

    text: str
    time: float  # of about its first sound


class Phrase(Struct, frozen=True, array_like=True):
    """The speech between two pauses."""

    start: float
    end: float
    tokens: list[Token]  # none where the recognizer wrote nothing that can be trusted
    language: str | None


class Dictation(Struct, frozen=True):
    """A long recording as a recognizer wrote it down."""

    seconds: float
    phrases: list[Phrase]
    levels: bytes  # compressed
    refusal: str | None = None  # why the recognizer was not run


class Hearing(Struct, frozen=True):
    """All that aligning needs to know of a recording, whatever its script. The arrays are compressed."""

    seconds: float
    frame_seconds: float
    tokens: bytes
    costs: bytes
    levels: bytes


class Sentence(Struct, frozen=True):
    """One clip: a sentence, several short ones, or a part of a long one."""

    start: float
    end: float
    text: str  # the script's own wording
    words: list[TimedWord]  # counted from `start`
    heard: str
    mismatch: float


class Unspoken(Struct, frozen=True):
    """A passage of the script that is in no clip."""

    text: str
    line: int  # where it starts in the script, counted from 1
    at: float  # about where the recording would have it


class Unaligned(Struct, frozen=True):
    """Speech that is in no clip."""

    start: float
    end: float
    heard: str


class Alignment(Struct, frozen=True):
    sentences: list[Sentence] = []
    unspoken: list[Unspoken] = []
    unaligned: list[Unaligned] = []
    refusal: str | None = None  # why the script cannot be used at all; the lists are then empty
    counts_length: bool = False  # of speech that no word covers; an earlier release counted only its letters
