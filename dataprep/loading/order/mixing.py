"""Which clips make up an epoch, when datasets or languages are mixed by weight."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

# Its multiples spread over the range from 0 to 1 more evenly than random numbers do.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Mix:
    """Draws each epoch's clips from several datasets. An epoch has as many clips as all the datasets together.

    Clips are numbered through the datasets, end to end. When a clip is repeated within an epoch, each repeat's number
    is higher by the total number of clips.

    A dataset's share is rarely a whole number of clips. A share of 2.25 gives two clips in every epoch, and a third
    in one epoch of four. With `rounded_shares` it always gives two, which is what states of version 1 expect.

    With `groups` of clips, the weights are for those and not for the datasets.
    """

    def __init__(
        self,
        lengths: Sequence[Ints],
        weights: Sequence[float] | None,
        rounded_shares: bool = False,
        groups: Sequence[Ints] | None = None,
    ) -> None:
        self.lengths = np.concatenate(lengths)
        total = len(self.lengths)
        if groups is None:
            groups = np.split(np.arange(total), np.cumsum([len(part) for part in lengths[:-1]], dtype=int))
        sizes = [len(group) for group in groups]
        running_weights = np.cumsum(sizes if weights is None else weights, dtype=float)
        running_shares = running_weights / running_weights[-1] * total
        if rounded_shares:
            running_shares = np.rint(running_shares)
        self.shares = np.diff(running_shares, prepend=0).round(6)

        quotas = self.shares.astype(int)
        self._parts = [
            _Part(clips, self.lengths[clips], quota=quota, total=total)
            for clips, quota in zip(groups, quotas, strict=True)
        ]
        self._fractions = self.shares - quotas
        self._open_places = total - int(quotas.sum())

    def length_of(self, clips: Ints) -> Ints:
        return self.lengths[clips % len(self.lengths)]

    def draw(self, turn: int) -> Ints:
        """The clips of one epoch. `turn` goes up by one from each epoch to the next."""
        whole = [part.whole_repeats for part in self._parts]
        rest = [part.one_from_each_band(turn) for part in self._parts]
        extra = [part.one_more(turn) for part in self._parts_with_one_more(turn)]
        return np.concatenate([*whole, *rest, *extra])

    def longest_lengths(self) -> Ints:
        """A length for each place in an epoch, such that no draw is longer."""
        whole = [part.whole_repeats for part in self._parts]
        rest = [part.longest_of_each_band() for part in self._parts]
        candidates = [part.longest for part, fraction in zip(self._parts, self._fractions, strict=True) if fraction]
        extra = np.array(sorted(candidates, reverse=True)[: self._open_places], np.int64)
        return np.concatenate([self.length_of(np.concatenate([*whole, *rest])), extra])

    def _parts_with_one_more(self, turn: int) -> list["_Part"]:
        """Lay the fractions end to end, and mark points that are 1 apart. Each is hit as often as it is long."""
        if not self._open_places:
            return []
        ends = np.cumsum(self._fractions)
        points = np.arange(self._open_places) + turn * _GOLDEN_RATIO % 1
        hit = np.searchsorted(ends, points * (ends[-1] / self._open_places), side="right")
        return [self._parts[number] for number in hit]


class _Part:
    """One group's `quota` of an epoch: all its clips as often as they fit, and then some of them.

    For those last ones the clips are sorted by length and divided into bands, and each band gives one clip.
    So every epoch has the same profile of lengths, and can have the same number of batches.
    """

    def __init__(self, clips: Ints, lengths: Ints, *, quota: int, total: int) -> None:
        repeats, bands = divmod(quota, len(lengths))
        self.whole_repeats: Ints = (np.arange(repeats)[:, None] * total + clips).ravel()
        self.longest = int(lengths.max())
        self._by_length = clips[np.argsort(lengths, kind="stable")] + repeats * total
        self._edges = np.arange(bands + 1) * len(lengths) // max(bands, 1)

    def one_from_each_band(self, turn: int) -> Ints:
        """Each band gives its next clip on each turn, so that all are seen in time."""
        return self._by_length[self._places(turn)]

    def longest_of_each_band(self) -> Ints:
        return self._by_length[self._edges[1:] - 1]

    def one_more(self, turn: int) -> Ints:
        """A clip that the bands do not give on this turn."""
        others = np.delete(self._by_length, self._places(turn))
        return np.random.RandomState(turn % 2**32).choice(others, size=1)

    def _places(self, turn: int) -> Ints:
        starts = self._edges[:-1]
        places: Ints = starts + (starts + turn) % np.diff(self._edges)
        return places
