"""Millions of a listing's files, in little more memory than their names take."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from heapq import merge
from itertools import groupby
from operator import attrgetter

import numpy as np

from dataprep.sources.entries import Entry
from dataprep.spill.sorted_map import SortedMap

_LARGEST_TIME = 2**63 - 1
_name = attrgetter("name")


class FileTable(Mapping[str, Entry]):
    """Entries by name, in the order of their names. After `add`, call `sort` before looking anything up."""

    def __init__(self) -> None:
        self.names: list[str] = []  # without those that were found later
        self._sizes = array("q")
        self._times = array("q")
        self._unusual = SortedMap(Entry)  # those of which there is more to say
        self._found_later = SortedMap(Entry)

    def add(self, entry: Entry) -> None:
        is_usual = not (entry.place or entry.raw_name or entry.pcm) and entry.mtime <= _LARGEST_TIME
        self.names.append(entry.name)
        self._sizes.append(entry.size)
        self._times.append(entry.mtime if is_usual else 0)
        if not is_usual:
            self._unusual[entry.name] = entry

    def sort(self) -> None:
        """Of two entries with one name, the later stays."""
        names = np.array(self.names, object)
        order = np.argsort(names, kind="stable")
        names = names[order]
        is_last = np.ones(len(names), bool)
        is_last[:-1] = names[:-1] != names[1:]
        order = order[is_last]
        self.names = names[is_last].tolist()
        self._sizes = array("q", np.asarray(self._sizes)[order].tobytes())
        self._times = array("q", np.asarray(self._times)[order].tobytes())

    def add_found_later(self, entry: Entry) -> None:
        """For a file that the walk did not reach, but a transcript led to."""
        self._found_later[entry.name] = entry

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        place = bisect_left(self.names, name)
        return self.names[place : place + 1] == [name] or name in self._found_later

    def __getitem__(self, name: str) -> Entry:
        place = bisect_left(self.names, name)
        if self.names[place : place + 1] != [name]:
            return self._found_later[name]
        return self._unusual.get(name) or Entry(name, self._sizes[place], self._times[place])

    def __iter__(self) -> Iterator[str]:
        return merge(self.names, self._found_later) if self._found_later else iter(self.names)

    def __len__(self) -> int:
        return len(self.names) + len(self._found_later)

    def entries(self) -> Iterator[Entry]:
        """As `values`, but far quicker."""
        if self._found_later:
            return merge(self.listed_entries(), self._found_later.records(), key=_name)
        return self.listed_entries()

    def listed_entries(self) -> Iterator[Entry]:
        """One for each of `names`."""
        entries = map(Entry, self.names, self._sizes, self._times)
        if not self._unusual:
            return entries
        both = merge(entries, self._unusual.records(), key=_name)
        return (list(namesakes)[-1] for _, namesakes in groupby(both, key=_name))

    def unusual_entries(self) -> Iterator[Entry]:
        """The members of archives are among these."""
        return self._unusual.records()
