"""Which vectors are one voice. Time and memory grow about linearly with their number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.listen.records import Floats

Numbers = NDArray[np.intp]
Encoder = Callable[[Floats], Floats]  # from speech to its vector

_NOISY_SECONDS = 1.6  # in this much speech, what is said counts as much as who says it
_MOST_COMPARED = 12_000  # of more, each is compared only with those in its own cell of the space
_CELL_SIZE = 2_000
_BLOCK = 2_000


class Voices(NamedTuple):
    """Each stands for one clip, or for many together."""

    sums: Floats  # of the clips' unit vectors, each times its seconds
    seconds: Floats

    def pick(self, which: Numbers | NDArray[np.bool_]) -> "Voices":
        return Voices(self.sums[which], self.seconds[which])

    def beside(self, others: "Voices") -> "Voices":
        if not (len(self.seconds) and len(others.seconds)):
            return self if len(self.seconds) else others  # which spares a copy of a large corpus
        return Voices(np.concatenate([self.sums, others.sums]), np.concatenate([self.seconds, others.seconds]))

    def joined(self, groups: Numbers, size: int) -> "Voices":
        """One for each group. A voice of the group -1 is left out."""
        from scipy.sparse import csr_array

        members = np.flatnonzero(groups >= 0)
        adding = csr_array((np.ones(len(members), np.float32), (groups[members], members)), (size, len(groups)))
        return Voices(adding @ self.sums, adding @ self.seconds)


def unit(vectors: Floats) -> Floats:
    return np.divide(vectors, _lengths(vectors)[..., None])


def likeness(cosines: Floats, seconds: Floats, other_seconds: Floats) -> Floats:
    """The cosine that two voices would have, had each been heard for long. So one limit suits words and hours."""
    scale = np.sqrt((1 + _NOISY_SECONDS / seconds) * (1 + _NOISY_SECONDS / other_seconds))
    return np.asarray(cosines * scale, np.float32)


def cluster(voices: Voices, least_likeness: float) -> Numbers:
    """The number of each one's group.

    In each round, every group looks for its nearest. Of those that are alike enough, the surer half are joined.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups = np.arange(len(voices.sums))
    while (size := len(voices.sums)) > 1:
        others, cosines = nearest(voices.sums)
        is_alike = likeness(cosines, voices.seconds, voices.seconds[others]) >= least_likeness
        if not is_alike.any():
            break
        joining = np.flatnonzero(is_alike & (cosines >= np.median(cosines[is_alike])))
        links = coo_array((np.ones(len(joining)), (joining, others[joining])), (size, size))
        size, components = connected_components(links, directed=False)
        voices, groups = voices.joined(components, size), components[groups]
    return groups


def nearest(vectors: Floats, among: Floats | None = None) -> tuple[Numbers, Floats]:
    """For each vector, the number of the nearest other, and their cosine. That is -1 where there is none."""
    targets = vectors if among is None else among
    found, cosines = np.zeros(len(vectors), np.intp), np.full(len(vectors), -1, np.float32)
    for askers, candidates in _cells(vectors, targets):
        directions = unit(targets[candidates]).T
        for start in range(0, len(askers) if len(candidates) else 0, _BLOCK):
            some = askers[start : start + _BLOCK]
            products = unit(vectors[some]) @ directions
            if among is None:
                np.fill_diagonal(products[:, start:], -1)
            found[some], cosines[some] = candidates[products.argmax(axis=1)], products.max(axis=1)
    return found, cosines


def _cells(vectors: Floats, targets: Floats) -> list[tuple[Numbers, Numbers]]:
    """The numbers of the vectors and of the targets in each cell."""
    if len(targets) <= _MOST_COMPARED:
        return [(np.arange(len(vectors)), np.arange(len(targets)))]
    from sklearn.cluster import KMeans

    size = len(targets) // _CELL_SIZE
    sample = unit(targets[:: _CELL_SIZE // 100])
    centres = unit(KMeans(size, init="random", n_init=1, max_iter=5, random_state=0).fit(sample).cluster_centers_)

    def members(some: Floats) -> list[Numbers]:
        cells = nearest(some, centres)[0]
        return np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells, minlength=size))[:-1])

    askers = members(vectors)
    return list(zip(askers, askers if targets is vectors else members(targets), strict=True))


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), np.float32(1e-9))
    return lengths
