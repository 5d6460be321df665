"""Choose the clips that deserve a listen. A clip is named by the number of its row in the manifest."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dataprep.dataset.columns import Column, Columns
from dataprep.dataset.manifest import Row
from dataprep.report.statistics import Statistics

# The warnings that listening can settle, the gravest first.
AUDIBLE_WARNINGS = (
    "suspect_transcript",
    "language_mismatch",
    "damaged",
    "truncated",
    "conflicting_transcripts",
    "clock_uncertain",
    "silent",
    "clipped",
    "antiphase",
    "empty_text",
    "overlapping_speech",
    "encoding_guessed",
    "header_repaired",
    "span_trimmed",
    "duration_mismatch",
    "digits_left",
    "number_guessed",
)
OUTLIER_DEVIATIONS = 3

_SUSPICIOUS_CLIPS = 9
_RANDOM_CLIPS = 3
_CLIPS_OF_EACH_KIND = 3
_FEWEST_TO_COMPARE = 5


class Oddity(NamedTuple):
    """One way in which a clip can differ from the others."""

    why: str
    deviations: NDArray[np.float32]  # for each clip, how far it differs in this way


def find_oddities(*, speaking_rates: ArrayLike, levels: ArrayLike, durations: ArrayLike) -> list[Oddity]:
    """Rates and lengths are compared as ratios, so that half the usual is as odd as twice the usual."""
    rate = _deviations(np.log(np.where(np.equal(speaking_rates, 0), np.nan, speaking_rates)), least_spread=0.15)
    level = _deviations(np.asarray(levels), least_spread=2.0)
    length = _deviations(np.log(np.maximum(durations, 1e-6)), least_spread=0.3)
    return [
        Oddity("much text for its length", rate),
        Oddity("little text for its length", -rate),
        Oddity("unusually quiet", -level),
        Oddity("unusually loud", level),
        Oddity("unusually short", -length),
        Oddity("unusually long", length),
    ]


def _deviations(values: NDArray[np.float32], *, least_spread: float) -> NDArray[np.float32]:
    """Distances from the median, in standard deviations that outliers do not inflate. An unknown value gives 0."""
    is_known = np.isfinite(values)
    known = values[is_known]
    if len(known) < _FEWEST_TO_COMPARE:
        return np.zeros(len(values), np.float32)
    middle = _median(known)
    spread = max(1.48 * _median(abs(known - middle)), least_spread)
    return np.where(is_known, (values - middle) / spread, 0).astype(np.float32)


def _median(values: NDArray[np.float32]) -> float:
    middle = len(values) // 2
    return float(np.partition(values, middle)[middle])


def scores_among(columns: Columns) -> Columns:
    """The numbers that tell which clips to hear first."""
    return {name: column for name, column in columns.items() if column.is_number and column.worst}


def worst_clips(values: NDArray[np.float32], score: Column, most: int) -> list[int]:
    """Where a high score is bad, 0 is taken for a faultless one."""
    badness = np.where(values == 0, np.nan, values) if score.worst == "high" else -values
    return _highest(badness, above=-np.inf, most=most)


def other_text(row: Row, columns: Columns) -> tuple[str, str] | None:
    """The name and the value of the first column that holds another reading of the clip."""
    for name, column in columns.items():
        if column.is_other_text and row.has(name) and isinstance(text := row.get(name), str):
            return name, text
    return None


def suspicious_clips(statistics: Statistics, *, shown: Collection[int]) -> dict[int, str]:
    """Each with why it was chosen. Clips that the page has already `shown` are not chosen again."""
    chosen: dict[int, str] = {}
    for number, why in _candidates(statistics):
        if number not in shown:
            chosen.setdefault(number, why)
        if len(chosen) == _SUSPICIOUS_CLIPS:
            break
    return chosen


def _candidates(statistics: Statistics) -> Iterator[tuple[int, str]]:
    oddities = find_oddities(
        speaking_rates=statistics.values("chars_per_second"),
        levels=statistics.values("rms_db"),
        durations=statistics.values("duration"),
    )
    # Without a model, the two extreme speaking rates are the best sign of a wrong transcript. They always get a place.
    fast, slow, *_ = oddities
    for oddity, why in ((fast, "the highest speaking rate"), (slow, "the lowest speaking rate")):
        for number in _highest(oddity.deviations, above=0, most=1):
            yield number, why

    kinds = {code: [clip.number for clip in statistics.warned.get(code, [])] for code in AUDIBLE_WARNINGS}
    for oddity in oddities:
        kinds[oddity.why] = _highest(oddity.deviations, above=OUTLIER_DEVIATIONS, most=_CLIPS_OF_EACH_KIND)
    # The kinds take turns, so that a common one cannot crowd out a rare one.
    for turn in range(_CLIPS_OF_EACH_KIND):
        for why, numbers in kinds.items():
            if turn < len(numbers):
                yield numbers[turn], why


def _highest(values: NDArray[np.float32], *, above: float, most: int) -> list[int]:
    numbers = np.flatnonzero(values > above)
    order = np.argsort(-values[numbers], kind="stable")
    return [int(number) for number in numbers[order[:most]]]


def random_clips(statistics: Statistics, *, shown: Collection[int]) -> list[int]:
    """Drawn by checksum, so that the same dataset gives the same page."""
    drawn = np.argsort(statistics.checksums, kind="stable")[: _RANDOM_CLIPS + len(shown)]
    return [int(number) for number in drawn if number not in shown][:_RANDOM_CLIPS]
