"""Find each clip again among those of an earlier run, though its id or its samples may have changed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

NEW = -1


def pair_up(old_keys: list[NDArray[Any]], new_keys: list[NDArray[Any]]) -> NDArray[np.intp]:
    """For each new clip, the number of the old one that it is, or NEW.

    Each array has a hash for each clip. The surest comes first, and the later ones see only the clips that are left.
    """
    pairs = np.full(len(new_keys[0]), NEW)
    is_taken = np.zeros(len(old_keys[0]), bool)
    for old, new in zip(old_keys, new_keys, strict=True):
        free, seeking = np.flatnonzero(~is_taken), np.flatnonzero(pairs == NEW)
        if not len(free) or not len(seeking):
            break
        free = free[np.argsort(old[free], kind="stable")]
        nearest = free.take(old[free].searchsorted(new[seeking]), mode="clip")
        is_found = old[nearest] == new[seeking]
        pairs[seeking[is_found]] = nearest[is_found]
        is_taken[nearest[is_found]] = True
    return pairs
