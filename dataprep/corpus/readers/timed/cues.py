"""What every parser of timed text returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dataprep.corpus.records import Clock, Doubt


class Cue(NamedTuple):
    start: float  # in seconds
    end: float
    text: str
    speaker: str | None = None
    channel: int | None = None  # counted from 0


class BadCue(NamedTuple):
    """A cue whose times cannot be read, or are out of order."""

    line: int  # counted from 1
    content: str


@dataclass
class TimedText:
    """What a file says about one recording."""

    cues: list[Cue] = field(default_factory=list)
    bad: list[BadCue] = field(default_factory=list)
    clock: Clock | None = None
    is_alignment: bool = False  # the cues were put together from single words
    not_speech: Doubt | None = None  # why there are no cues, in a file of other labels

    def add(
        self,
        start: float | None,
        end: float | None,
        text: str,
        *,
        line: int,
        speaker: str | None = None,
        channel: int | None = None,
    ) -> None:
        """A time is None where it cannot be read. A cue without text, such as a pause, is of no account."""
        text = text.strip()
        if not text:
            return
        if start is None or end is None or end <= start:
            self.bad.append(BadCue(line, text))
        else:
            self.cues.append(Cue(start, end, text, speaker, channel))
