"""Questions about millions of strings, answered from 8 bytes for each."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest


def hash_text(text: str) -> int:
    """The same in every process, unlike `hash`."""
    return xxh3_64_intdigest(text.encode(errors="surrogatepass"))


def hash_texts(texts: Iterable[str]) -> "array[int]":
    return array("Q", map(hash_text, texts))


def distinct(values: ArrayLike) -> NDArray[Any]:
    """Sorted. Some versions of `np.unique` take ten times the memory, and import much."""
    ordered = np.sort(values)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def repeated(values: ArrayLike) -> NDArray[Any]:
    """Those that occur more than once, sorted."""
    ordered = np.sort(values)
    return distinct(ordered[1:][ordered[1:] == ordered[:-1]])


def are_among(values: ArrayLike, ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """For each value, whether the sorted array has it."""
    values = np.asarray(values)
    if not len(ordered):
        return np.zeros(len(values), bool)
    return np.asarray(ordered.take(ordered.searchsorted(values), mode="clip") == values)


class HashSet:
    """A fixed set of strings. It mistakes a stranger for a member about once in 2**64 / len(members) questions."""

    def __init__(self, hashes: ArrayLike) -> None:
        self._ordered = np.sort(np.asarray(hashes, np.uint64)).data

    def __contains__(self, text: object) -> bool:
        if not isinstance(text, str):
            return False
        wanted = hash_text(text)
        place = bisect_left(self._ordered, wanted)
        return place < len(self._ordered) and self._ordered[place] == wanted

    def __len__(self) -> int:
        return len(self._ordered)


class HashIndex:
    """Finds the places of a hash in a fixed list of them. The caller checks whether each is the string it wants."""

    def __init__(self, hashes: ArrayLike) -> None:
        hashes = np.asarray(hashes, np.uint64)
        self._order = np.argsort(hashes, kind="stable")
        self._ordered = hashes[self._order]

    def places(self, wanted: int) -> list[int]:
        """In rising order."""
        ordered = self._ordered.data  # for one value, `bisect` on a memory view is quicker than NumPy
        first = stop = bisect_left(ordered, wanted)
        while stop < len(ordered) and ordered[stop] == wanted:
            stop += 1
        return sorted(self._order.data[first:stop])

    def last_places(self, wanted: ArrayLike) -> NDArray[np.intp]:
        """The last two of each hash, in rising order. One of them may belong to a stranger with the same hash."""
        firsts, stops = self._ordered.searchsorted(wanted), self._ordered.searchsorted(wanted, side="right")
        return distinct(np.concatenate([self._order[(stops - back)[stops - back >= firsts]] for back in (1, 2)]))
