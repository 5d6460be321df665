"""The records that audio travels in, and the limits on what is decoded."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.errors import DataprepError

Floats = NDArray[np.float32]
Frames = NDArray[Any]  # (time, channels), as int16 or float32

# Which gaps in a container's time stamps are filled with silence, so that a transcript's times stay true.
Fill = Literal["all", "long", "none"]

BLOCK_SAMPLES = 1 << 20
INT16_SCALE = 32768
MAX_HOURS = 48
MAX_CHANNELS = 256
MIN_RATE, MAX_RATE = 1_000, 768_000


@dataclass(frozen=True)
class Audio:
    """What an audio step takes and returns.

    Args:
        samples: float32, of shape (channels, time), with full scale at 1.
        rate: Samples a second.
        warnings: Codes to add to the clip's row in the manifest.
        tracks: How many tracks share the channels, equally and in order. A step need not pass it on.

    Example:
        >>> def quieter(audio: Audio) -> Audio:
        ...     return Audio(audio.samples * 0.5, audio.rate)
    """

    samples: Floats
    rate: int
    warnings: tuple[str, ...] = ()
    tracks: int = 1


class Block(NamedTuple):
    """What a decoder yields."""

    frames: Frames  # with the channels in WAV's order
    rate: int
    lfe: int | None = None  # the channel that the file labels as that of the low-frequency effects


class Slip(NamedTuple):
    """A place where a container's time stamps and the count of samples part."""

    position: float  # in seconds of the decoded audio
    seconds: float  # positive for a gap, and negative where there are more samples than time
    is_filled: bool  # with silence


class BadAudio(DataprepError):
    """The data is at fault, so trying again will not help. `reason` is a rejection's code."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class FastDecoderFailed(Exception):
    """The file must be read again with FFmpeg, which goes on past damage."""


@dataclass
class Attempt:
    """One attempt to decode a file: how to read it, and what was noticed on the way."""

    keep_truncated: bool = False
    fill: Fill | None = None  # None where no times are at stake, so that small slips need no watching
    use_ffmpeg: bool = False
    format: str = ""
    warnings: set[str] = field(default_factory=set)
    slips: list[Slip] = field(default_factory=list)

    def truncated(self, evidence: str) -> None:
        """Reject a file that is cut off, or only warn if its start is to be kept."""
        if not self.keep_truncated:
            raise BadAudio("truncated", f"{evidence}; copy it again")
        self.warnings.add("truncated")


def check_limits(*, rate: int, channels: int, frames: int = 0) -> None:
    """Refuse what a broken header could otherwise make us allocate."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadAudio("unreadable", f"its rate is {rate} Hz, outside {MIN_RATE} to {MAX_RATE}; export it again")
    if not 1 <= channels <= MAX_CHANNELS:
        raise BadAudio("unreadable", f"it has {channels} channels, outside 1 to {MAX_CHANNELS}; export it again")
    if frames > MAX_HOURS * 3600 * rate:
        raise BadAudio("too_long", f"it is longer than the limit of {MAX_HOURS} hours; cut it into shorter files")


def full_scale(frames: Frames) -> int:
    return INT16_SCALE if frames.dtype == np.int16 else 1


def as_float(frames: Frames) -> Floats:
    if frames.dtype != np.int16:
        return frames
    floats = frames.astype(np.float32)
    floats *= np.float32(1 / INT16_SCALE)
    return floats
