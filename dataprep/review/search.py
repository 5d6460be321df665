"""Filter and sort the entries of an index."""

from functools import lru_cache, partial
from operator import eq
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dataprep.errors import UsageError
from dataprep.report.suspects import AUDIBLE_WARNINGS, OUTLIER_DEVIATIONS, find_oddities, scores_among
from dataprep.review.index import EntryKind, Mask, Numbers, ReviewIndex
from dataprep.review.outlook import Outlook
from dataprep.review.texts import searchable
from dataprep.review.where import ConditionFilter

_COLUMN = "column."  # before the name of a column, in `sort`, where that name means something else
_WORDS_REMEMBERED = 16


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An empty string does not filter."""

    search: str = ""
    show: Literal["", "kept", "rejected", "corrected", "uncorrected", "fine"] = ""
    where: str = ""
    split: str = ""
    speaker: str = ""
    warning: str = ""
    reason: str = ""
    sort: str = "attention"
    reverse: bool = False


class Found(NamedTuple):
    """The results of a query, on each side of one entry."""

    earlier: Numbers
    later: Numbers
    total: int


class Finder:
    """Answers queries. It remembers each order and the last words, so that the next page costs little."""

    def __init__(self, index: ReviewIndex) -> None:
        self._index = index
        self._orders: dict[tuple[str, bool], Numbers] = {}
        self._published_with = lru_cache(_WORDS_REMEMBERED)(partial(_texts_with, index))
        self._conditions = ConditionFilter(index)
        self._oddities = find_oddities(
            speaking_rates=index.measures["chars_per_second"],
            levels=index.measures["rms_db"],
            durations=index.measures["duration"],
        )
        numbers = [name for name, column in index.declared.items() if column.is_number]
        measured = {name: index.declared[name] for name in numbers if not np.isnan(index.measures[name]).all()}
        self._scores = scores_among(measured)
        # The table shows the first, so one that is the same for all clips comes last.
        self.measures = sorted(self._scores | measured, key=lambda name: _is_constant(index.measures[name]))
        warnings = [score.warning for score in scores_among(index.declared).values() if score.warning]
        self.gravest_first = list(dict.fromkeys([*warnings, *AUDIBLE_WARNINGS]))

    def sort_by(self, measure: str) -> str:
        return _COLUMN + measure if measure == "attention" else measure

    def find(self, query: Query, outlook: Outlook) -> Numbers:
        """The numbers of the entries that fit, in order."""
        order = self._order(query.sort, query.reverse)
        return order[self.fitting(query, outlook)[order]]

    def find_around(self, number: int, query: Query, outlook: Outlook) -> Found:
        """The entry need not fit the query. So a place in the list holds, whatever is corrected meanwhile."""
        order = self._order(query.sort, query.reverse)
        fits = self.fitting(query, outlook)[order]
        place = int(np.argmax(order == number))
        return Found(order[:place][fits[:place]], order[place + 1 :][fits[place + 1 :]], int(fits.sum()))

    def fitting(self, query: Query, outlook: Outlook) -> Mask:
        fits = outlook.shown_under(query.show)
        for word in searchable(query.search).split():
            fits &= self._containing(word, outlook)
        for name, wanted in (("split", query.split), ("speaker", query.speaker), ("reason", query.reason)):
            if wanted:
                fits &= self._index.for_each_entry(name, partial(eq, wanted), outlook.columns)
        if query.warning:
            fits &= self._have_warning(query.warning)
        if query.where.strip():
            fits &= self._conditions.holding(query.where, outlook)
        return fits

    def oddities_of(self, number: int) -> list[str]:
        return [oddity.why for oddity in self._oddities if oddity.deviations[number] > OUTLIER_DEVIATIONS]

    def _have_warning(self, code: str) -> Mask:
        return self._index.for_each_entry("warnings", lambda warnings: code in warnings)

    def _containing(self, word: bytes, outlook: Outlook) -> Mask:
        fits = self._published_with(word).copy()
        for number, text in outlook.search_texts.items():
            fits[number] = word in text
        fits |= self._index.for_each_entry("speaker", lambda name: word in searchable(name or ""), outlook.columns)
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
        kind = self._index.columns["kind"]
        gravity = self._index.for_each_entry("warnings", self._gravity)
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


def _texts_with(index: ReviewIndex, word: bytes) -> Mask:
    return np.concatenate([np.empty(0, bool), *(block.containing(word) for block in index.texts)])


def _is_constant(values: NDArray[np.float64]) -> bool:
    return bool(np.nanmin(values) == np.nanmax(values))


def _share_below(values: NDArray[Any]) -> NDArray[np.float64]:
    """For each value, the share of the known ones that are lower. So scores on any scale can be compared."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_known = ~np.isnan(values)
    return np.where(is_known, (np.cumsum(counts) - counts)[places] / is_known.sum(), np.nan)
