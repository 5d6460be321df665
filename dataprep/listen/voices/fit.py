"""How much each clip sounds like the others that are said to be by its speaker."""

import numpy as np

from dataprep.listen.records import Floats
from dataprep.listen.voices.clustering import Numbers, Voices, likeness, nearest, unit

LEAST_FIT = 0.55

_BLOCK = 10_000


def fit_to_groups(voices: Voices, groups: Numbers, sound: Numbers, size: int) -> Floats:
    """Each one's likeness to the other `sound` members of its group, or NaN where there are none.

    If it is still more like another group, the difference is taken off: that tells two like voices apart.
    `sound` is as `groups`, with -1 for those that may not count for their group.
    """
    totals = voices.joined(sound, size)
    others = np.bincount(sound[sound >= 0], minlength=size + 1)[groups] - (sound >= 0)
    fits = np.full(len(groups), np.nan, np.float32)
    judged = np.flatnonzero(others > 0)
    if not judged.size:
        return fits
    for start in range(0, len(judged), _BLOCK):
        some = judged[start : start + _BLOCK]
        own, total, counts = voices.pick(some), totals.pick(groups[some]), sound[some] >= 0
        cosines = (unit(own.sums) * unit(total.sums - own.sums * counts[:, None])).sum(axis=1)
        fits[some] = likeness(cosines, own.seconds, total.seconds - own.seconds * counts)
    rivals, cosines = nearest(voices.sums, totals.sums)
    beaten = judged[rivals[judged] != groups[judged]]
    theirs = likeness(cosines[beaten], voices.seconds[beaten], totals.seconds[rivals[beaten]])
    fits[beaten] -= np.maximum(theirs - fits[beaten], 0)
    return np.clip(fits, -1, 1)


def sound_groups(voices: Voices, groups: Numbers, size: int) -> Numbers:
    """The groups, with -1 for each that does not fit. Where none of a group fits, nothing tells which is wrong."""
    is_misfit = fit_to_groups(voices, groups, groups, size) < LEAST_FIT
    has_sound_member = np.bincount(groups[(groups >= 0) & ~is_misfit], minlength=size + 1) > 0
    return np.where(is_misfit & has_sound_member[groups], -1, groups)
