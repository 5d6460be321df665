"""What every parser of timed text returns. The parsers are our own, so that a fault costs no more than its cue."""

from typing import NamedTuple


class Cue(NamedTuple):
    line: int  # counted from 1
    start: float | None  # in seconds; None where it cannot be read
    end: float | None
    text: str
    speaker: str | None = None
    tier: str = ""

    @property
    def is_sound(self) -> bool:
        return self.start is not None and self.end is not None and self.start < self.end
