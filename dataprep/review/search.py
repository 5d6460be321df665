"""Filter and sort the entries of an index."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from operator import eq
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from dataprep.errors import UsageError
from dataprep.report.suspects import AUDIBLE_WARNINGS, OUTLIER_DEVIATIONS, find_oddities, scores_among
from dataprep.review.index import EntryKind, ReviewIndex
from dataprep.review.texts import searchable

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]

_COLUMN = "column."  # before the name of a column, in `sort`, where that name means something else


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An empty string does not filter."""

    search: str = ""
    show: Literal["", "kept", "rejected", "corrected", "uncorrected"] = ""
    split: str = ""
    speaker: str = ""
    warning: str = ""
    reason: str = ""
    sort: str = "attention"
    reverse: bool = False


class Finder:
    """Answers queries. It remembers each order and the last search, so that the next page costs little."""

    def __init__(self, index: ReviewIndex) -> None:
        self._index = index
        self._columns = index.columns
        self._orders: dict[tuple[str, bool], Numbers] = {}
        self._last_search: tuple[str, Mask] = ("", np.ones(len(index), bool))
        self._oddities = find_oddities(
            speaking_rates=index.measures["chars_per_second"],
            levels=index.measures["rms_db"],
            durations=index.measures["duration"],
        )
        numbers = [name for name, column in index.declared.items() if column.is_number]
        measured = {name: index.declared[name] for name in numbers if not np.isnan(index.measures[name]).all()}
        self._scores = scores_among(measured)
        self.measures = list(self._scores | measured)  # the first is the one that the table shows
        warnings = [score.warning for score in scores_among(index.declared).values() if score.warning]
        self.gravest_first = list(dict.fromkeys([*warnings, *AUDIBLE_WARNINGS]))

    def sort_by(self, measure: str) -> str:
        return _COLUMN + measure if measure == "attention" else measure

    def find(self, query: Query, corrected: Mapping[int, Mapping[str, str]]) -> Numbers:
        """The numbers of the entries that fit, in order. `corrected` holds the changes for some entries."""
        fits = self._containing(query.search, corrected)
        if query.show in ("corrected", "uncorrected"):
            is_corrected = np.zeros_like(fits)
            is_corrected[list(corrected)] = True
            fits &= is_corrected == (query.show == "corrected")
        elif query.show:
            fits &= (self._columns["kind"] == EntryKind.KEPT) == (query.show == "kept")
        for name, wanted in (("split", query.split), ("speaker", query.speaker), ("reason", query.reason)):
            if wanted:
                fits &= self._for_each_entry(name, partial(eq, wanted))
        if query.warning:
            fits &= self._have_warning(query.warning)
        order = self._order(query.sort, query.reverse)
        return order[fits[order]]

    def choices(self) -> dict[str, list[tuple[str, int]]]:
        """For each filter, its values and how many entries have them, the commonest first."""
        counts: dict[str, Counter[str]] = {name: self._count(name) for name in ("split", "speaker", "reason")}
        counts["warning"] = Counter()
        for warnings, entries in self._count("warnings").items():
            counts["warning"].update(dict.fromkeys(warnings, entries))
        return {name: counter.most_common() for name, counter in counts.items()}

    def oddities_of(self, number: int) -> list[str]:
        return [oddity.why for oddity in self._oddities if oddity.deviations[number] > OUTLIER_DEVIATIONS]

    def _count(self, name: str) -> Counter[Any]:
        values = self._index.categories[name].values()
        entries = np.bincount(self._columns[name], minlength=len(values)).tolist()
        return Counter({value: number for value, number in zip(values, entries, strict=True) if value})

    def _for_each_entry(self, name: str, function: Callable[[Any], object]) -> NDArray[Any]:
        """A function of each entry's value in a column. It is called once for each distinct value."""
        results = np.array([function(value) for value in self._index.categories[name].values()] or [False])
        chosen: NDArray[Any] = results[self._columns[name]]
        return chosen

    def _have_warning(self, code: str) -> Mask:
        return self._for_each_entry("warnings", lambda warnings: code in warnings)

    def _containing(self, search: str, corrected: Mapping[int, Mapping[str, str]]) -> Mask:
        """The entries that hold every word, either as they were published or in a correction."""
        words = searchable(search).split()
        if not words or not len(self._index):
            return np.ones(len(self._index), bool)
        if search != self._last_search[0]:
            self._last_search = (search, np.concatenate([block.containing(words) for block in self._index.texts]))
        fits = self._last_search[1].copy()
        for number, changes in corrected.items():
            text = searchable(f"{changes['text']} {changes['speaker']}")
            fits[number] |= all(word in text for word in words)
        return fits

    def _order(self, sort: str, reverse: bool) -> Numbers:
        """A measure is sorted from the highest down. Entries without it come last, in either direction."""
        if sort == "id":  # the files are written in this order
            return np.arange(len(self._index))[:: -1 if reverse else 1]
        if sort != "attention" and sort.removeprefix(_COLUMN) not in self.measures:
            raise UsageError(f"this dataset has no measurement {sort}. Sort by something else.")
        if (sort, reverse) not in self._orders:
            values = self._attention() if sort == "attention" else self._index.measures[sort.removeprefix(_COLUMN)]
            self._orders[sort, reverse] = np.argsort(values if reverse else -values, kind="stable")
        return self._orders[sort, reverse]

    def _attention(self) -> NDArray[np.float64]:
        """How much each entry needs a look. What would go into training comes before what was left out.

        From the highest down: warnings by their gravity, odd clips, rejected clips, other rejections, and the rest.
        """
        kind = self._columns["kind"]
        gravity = self._for_each_entry("warnings", self._gravity)
        oddness = np.max([oddity.deviations for oddity in self._oddities], axis=0)
        rank = np.select(
            [
                kind == EntryKind.WITHOUT_AUDIO,
                kind == EntryKind.REJECTED_CLIP,
                gravity > 0,
                oddness > OUTLIER_DEVIATIONS,
            ],
            [1, 2, 3 + gravity, 3],
        )
        badness = self._badness()
        within_rank = np.where(np.isnan(badness), oddness, 999 * badness).clip(0, 999)
        attention: NDArray[np.float64] = rank * 1000.0 + within_rank
        return attention

    def _badness(self) -> NDArray[np.float64]:
        """From 0 to 1: by the score whose warning an entry has, or else by its worst. NaN without any."""
        worst = np.full(len(self._index), np.nan)
        warned = worst.copy()
        for name, score in reversed(self._scores.items()):
            values = self._index.measures[name]
            shares = _share_below(values if score.worst == "high" else -values)
            worst = np.fmax(worst, shares)
            warned = np.where(self._have_warning(score.warning), shares, warned)
        return np.where(np.isnan(warned), worst, warned)

    def _gravity(self, warnings: tuple[str, ...]) -> int:
        """0 for warnings that listening cannot settle."""
        places = [self.gravest_first.index(code) for code in warnings if code in self.gravest_first]
        return len(self.gravest_first) - min(places) if places else 0


def _share_below(values: NDArray[Any]) -> NDArray[np.float64]:
    """For each value, the share of the known ones that are lower. So scores on any scale can be compared."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_known = ~np.isnan(values)
    return np.where(is_known, (np.cumsum(counts) - counts)[places] / is_known.sum(), np.nan)
