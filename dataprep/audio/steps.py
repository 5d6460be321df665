"""The audio steps that a pipeline can name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from dataprep.audio.measure import decibels, frame_powers, loudness
from dataprep.audio.records import Audio

Decibels = Annotated[float, Meta(ge=-120, le=0)]


def _peak(audio: Audio) -> float:
    return max(float(audio.samples.max()), -float(audio.samples.min()))


def _first_track(audio: Audio) -> Audio:
    return Audio(audio.samples[: len(audio.samples) // audio.tracks], audio.rate)


def _amplified(audio: Audio, gain: float) -> Audio:
    return replace(audio, samples=audio.samples * np.float32(gain))


def remove_dc(audio: Audio) -> Audio:
    """Centre each channel on zero, so that an offset does not eat headroom."""
    return replace(audio, samples=audio.samples - audio.samples.mean(axis=1, keepdims=True))


def trim_silence(
    audio: Audio, threshold_db: Decibels = -40.0, keep_seconds: Annotated[float, Meta(ge=0, le=3600)] = 0.1
) -> Audio:
    """Drop the edges that are `threshold_db` under the loudest 10 ms, all but `keep_seconds` of each."""
    size = audio.rate // 100
    powers = frame_powers(_first_track(audio).samples, size)
    loud = np.flatnonzero(powers > powers.max(initial=0) * 10 ** (threshold_db / 10))
    if not len(loud):
        return audio
    margin = round(keep_seconds * audio.rate)
    start = max(loud[0] * size - margin, 0)
    is_loud_to_the_end = loud[-1] == len(powers) - 1
    stop = None if is_loud_to_the_end else (loud[-1] + 1) * size + margin
    return replace(audio, samples=audio.samples[:, start:stop])


def normalize_peak(audio: Audio, peak_db: Decibels = -1.0) -> Audio:
    """Bring the largest sample to `peak_db` of full scale."""
    peak = _peak(audio)
    if peak < 2**-16:  # silence, once written in 16 bits
        return audio
    return _amplified(audio, 10 ** (peak_db / 20) / peak)


def normalize_loudness(audio: Audio, lufs: Decibels = -23.0, max_peak_db: Decibels = -1.0) -> Audio:
    """Bring the loudness to `lufs`, or as near as the peak allows: the clip is never limited or clipped."""
    measured = loudness(_first_track(audio))
    if measured is None:
        return audio
    wanted_db = lufs - measured
    allowed_db = max_peak_db - decibels(_peak(audio) ** 2)
    if wanted_db - allowed_db > 0.5:
        audio = replace(audio, warnings=(*audio.warnings, "loudness_limited"))
    return _amplified(audio, 10 ** (min(wanted_db, allowed_db) / 20))


STEPS: dict[str, Callable[..., Audio]] = {
    "remove_dc": remove_dc,
    "trim_silence": trim_silence,
    "normalize_peak": normalize_peak,
    "normalize_loudness": normalize_loudness,
}
