"""Hold out whole groups of clips so that each class gives its share to each split."""

from bisect import bisect_left, bisect_right
from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from dataprep.spill.hashes import distinct


class Groups:
    """A group is known by its hashed position, and has so many clips of each class. Each clip may be one."""

    def __init__(self, positions: ArrayLike, classes: ArrayLike) -> None:
        """Give the position and the number of the class of each clip."""
        clips = np.empty(np.size(positions), [("position", np.float64), ("class", np.int32)])
        clips["position"], clips["class"] = positions, classes
        kinds, counts = np.unique(clips, return_counts=True)
        self._positions = np.ascontiguousarray(kinds["position"]).data
        self._classes = np.ascontiguousarray(kinds["class"]).data
        self._counts = counts.data
        self.positions = distinct(positions).data

    def __getitem__(self, position: float) -> dict[int, int]:
        first, stop = bisect_left(self._positions, position), bisect_right(self._positions, position)
        return dict(zip(self._classes[first:stop], self._counts[first:stop], strict=True))


def choose_stratified(groups: Groups, shares: dict[str, float]) -> dict[float, str]:
    """The split of each group that is held out from training.

    Test takes its groups from the low positions and dev from the high ones, so that few move as data is added.
    Training always keeps a group of each class.
    """
    chooser = _Chooser(groups, shares)
    ordered = groups.positions
    orders = {split: ordered if split == "test" else ordered[::-1] for split in shares}
    # First each split gets some of each class, since a rare class has few groups to give.
    for split, order in orders.items():
        for position in order:
            if chooser.is_free(position) and chooser.brings_a_new_class(position, split):
                chooser.take(position, split)
    for split, order in orders.items():
        for position in order:
            if chooser.is_free(position) and chooser.brings_it_nearer(position, split):
                chooser.take(position, split)
    return chooser.held_out


class _Chooser:
    def __init__(self, groups: Groups, shares: dict[str, float]) -> None:
        self.groups = groups
        self.shares = shares
        self.held_out: dict[float, str] = {}
        self.clips = Counter[int]()  # these are all by class
        self.groups_in_training = Counter[int]()
        self.clips_taken = {split: Counter[int]() for split in shares}
        for position in groups.positions:
            for number, clips in groups[position].items():
                self.clips[number] += clips
                self.groups_in_training[number] += 1

    def is_free(self, position: float) -> bool:
        if position in self.held_out:
            return False
        return all(self.groups_in_training[number] > 1 for number in self.groups[position])

    def brings_a_new_class(self, position: float, split: str) -> bool:
        return any(not self.clips_taken[split][number] for number in self.groups[position])

    def brings_it_nearer(self, position: float, split: str) -> bool:
        """Whether the group would lessen the split's squared error, summed over the classes."""
        change = 0.0
        for number, clips in self.groups[position].items():
            lacking = self.shares[split] * self.clips[number] - self.clips_taken[split][number]
            change += ((lacking - clips) ** 2 - lacking**2) / self.clips[number]
        return change < 0

    def take(self, position: float, split: str) -> None:
        self.held_out[position] = split
        for number, clips in self.groups[position].items():
            self.clips_taken[split][number] += clips
            self.groups_in_training[number] -= 1
