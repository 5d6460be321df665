"""Take a seeded sample of the training clips, by hours in all and by hours for each speaker.

The clips are put in an order that depends only on the seed and their ids, and each limit keeps a start of that order.
So a smaller sample is contained in a larger one.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from dataprep.dataset.manifest import Row
from dataprep.publish.records import Account, RowTable
from dataprep.publish.split import role_of
from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import hash_text
from dataprep.wording import count, length

_ROUNDING_SECONDS = 1e-6  # so that 0.001 hours hold three clips of 1.2 seconds
_NO_SPEAKER = 0
_KEPT_BY_HAND = 0  # the place of such clips: they come first, count towards the limits, and always stay

_KEPT, _OVER_SPEAKER_LIMIT, _OVER_TOTAL_LIMIT = range(3)


class _TrainingClips:
    """What the choice depends on, in a few bytes a clip and in the table's order."""

    def __init__(self, table: RowTable, seed: int, account: Account) -> None:
        self.is_training = array("B")  # for each row of the table
        self.places = array("Q")
        self.seconds = array("d")
        self.speakers = array("Q")
        for is_training, places, seconds, speakers in table.map(partial(_describe, seed, account.kept_by_hand())):
            self.is_training.extend(is_training)
            self.places.extend(places)
            self.seconds.extend(seconds)
            self.speakers.extend(speakers)


def _describe(
    seed: int, kept_by_hand: set[tuple[str, str]], rows: list[Row]
) -> tuple[list[bool], list[int], list[float], list[int]]:
    training = list(filter(_is_training, rows))
    # The word keeps this order independent of the one that made the splits.
    places = [
        _KEPT_BY_HAND if (row.id, row.source) in kept_by_hand else hash_text(f"subset {seed} {row.id}")
        for row in training
    ]
    speakers = [_NO_SPEAKER if row.speaker is None else hash_text(row.speaker) for row in training]
    return list(map(_is_training, rows)), places, [row.duration for row in training], speakers


def take_subset(table: RowTable, pipeline: Pipeline, account: Account) -> RowTable:
    """A publishing step, for rows that have their splits. Dev and test are kept whole."""
    select = pipeline.select
    clips = _TrainingClips(table, pipeline.split.seed, account)
    verdicts = _choose(clips, total=_seconds(select.max_hours), per_speaker=_seconds(select.max_hours_per_speaker))
    account.notes += _notes(clips, verdicts, limits_speakers=select.max_hours_per_speaker is not None)
    details = {
        _OVER_SPEAKER_LIMIT: f"its speaker has reached select.max_hours_per_speaker = {select.max_hours_per_speaker}",
        _OVER_TOTAL_LIMIT: f"the training split has reached select.max_hours = {select.max_hours}",
    }
    verdicts_by_row = np.full(len(table), _KEPT, np.uint8)
    verdicts_by_row[np.flatnonzero(clips.is_training)] = verdicts
    is_left_out = verdicts_by_row != _KEPT
    for number, row in table.pick(is_left_out):
        account.reject(row, "not_sampled", details[verdicts_by_row[number]])
    return table.without(is_left_out)


def _choose(clips: _TrainingClips, *, total: float, per_speaker: float) -> bytearray:
    """A verdict for each clip.

    A clip that goes over a limit still counts towards it. Otherwise a later, shorter clip would fill the gap, and
    might be missing from a larger sample.
    """
    verdicts = bytearray(len(clips.places))
    seconds_by_speaker: dict[int, float] = defaultdict(float)
    seconds_in_all = 0.0
    for clip in np.argsort(clips.places, kind="stable"):
        speaker = clips.speakers[clip]
        seconds_by_speaker[speaker] += clips.seconds[clip]
        may_go = clips.places[clip] != _KEPT_BY_HAND
        if may_go and speaker != _NO_SPEAKER and seconds_by_speaker[speaker] > per_speaker:
            verdicts[clip] = _OVER_SPEAKER_LIMIT
            continue
        seconds_in_all += clips.seconds[clip]
        if may_go and seconds_in_all > total:
            verdicts[clip] = _OVER_TOTAL_LIMIT
    return verdicts


def _notes(clips: _TrainingClips, verdicts: bytearray, *, limits_speakers: bool) -> Iterator[str]:
    kept = sum(seconds for seconds, verdict in zip(clips.seconds, verdicts, strict=True) if verdict == _KEPT)
    if any(verdicts):
        yield f"The training split is a sample: {length(kept)} of {length(sum(clips.seconds))}."
    else:
        yield f"The training split is kept whole, since its {length(kept)} are within the limits on hours."
    if limits_speakers and (unknown := clips.speakers.count(_NO_SPEAKER)):
        yield f"select.max_hours_per_speaker does not apply to {count(unknown, 'training clip')} without a speaker."


def _is_training(row: Row) -> bool:
    return role_of(row.split) == "train"


def _seconds(hours: float | None) -> float:
    return math.inf if hours is None else hours * 3600 + _ROUNDING_SECONDS
