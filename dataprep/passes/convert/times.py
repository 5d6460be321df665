"""Find the samples that a clip's times and channel name."""

import math

from dataprep.audio.buffer import Excerpt
from dataprep.audio.decoding.clock import clocks_differ_by, position_of
from dataprep.audio.read import Decoded
from dataprep.audio.records import BadAudio, Fill, Slip
from dataprep.corpus.records import PlannedClip, Recording

_ROUNDING_SECONDS = 0.05  # times in tables are rounded, and codecs pad
_OVERSHOOT_SECONDS = 0.5
_AUDIBLE_SHIFT_SECONDS = 0.1


def fill_for(recording: Recording) -> Fill | None:
    """Which gaps in the file's time stamps its clips' times count. None if the clips have no times."""
    if recording.clips[0].start is None:
        return None
    clocks = {clip.clock for clip in recording.clips}
    if clocks == {"container"}:
        return "all"
    if clocks == {"samples"}:
        return "none"
    return "long"  # a long gap is most often audio that was lost after the times were taken


def is_clock_uncertain(clip: PlannedClip, slips: list[Slip]) -> bool:
    """Whether the clip would hold other audio if its times were on the other clock."""
    end = math.inf if clip.end is None else clip.end
    return clocks_differ_by(end, slips) > _AUDIBLE_SHIFT_SECONDS


def locate_clip(clip: PlannedClip, decoded: Decoded) -> tuple[Excerpt, set[str]]:
    """The clip's samples, and any warnings about its times. Raises BadAudio if they are not there."""
    track = decoded.track(clip.channel)
    buffer = track.buffer
    if clip.start is None:
        is_misstated = clip.end is not None and abs(clip.end - buffer.seconds) > _OVERSHOOT_SECONDS
        return track.whole(), {"duration_mismatch"} if is_misstated else set()

    start = _position(clip.start, decoded)
    end = buffer.seconds if clip.end is None else _position(clip.end, decoded)
    overshoot = end - buffer.seconds
    first = round(start * buffer.rate)
    stop = min(round(end * buffer.rate), buffer.length)
    if first >= buffer.length or overshoot > _OVERSHOOT_SECONDS:
        detail = f"it runs from {start:g} to {end:g} s, but the recording ends at {buffer.seconds:.3f} s"
        raise BadAudio("span_outside", detail)
    if first >= stop:
        raise BadAudio("empty", f"there is no sample between {start} and {end} s; correct the times")

    warnings = set()
    if overshoot > _ROUNDING_SECONDS:
        warnings.add("span_trimmed")
    if decoded.fill == "long" and is_clock_uncertain(clip, decoded.slips):
        warnings.add("clock_uncertain")
    return Excerpt(buffer, first, stop), warnings


def _position(time: float, decoded: Decoded) -> float:
    return position_of(time, decoded.slips) if decoded.fill == "all" else time
