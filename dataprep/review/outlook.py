"""The dataset as it will be once the saved corrections are applied. Whatever the page counts or filters reads this."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep.corrections.matching import comparable
from dataprep.corrections.table import FINE
from dataprep.dataset.manifest import Rejection
from dataprep.review.applied import Applied, effect_of
from dataprep.review.index import Mask, Numbers, ReviewIndex
from dataprep.review.matches import NO_CHANGES, Changes
from dataprep.review.texts import searchable
from dataprep.stages.texts import make_cleaner
from dataprep.wording import count, length

DROPPED = "dropped_by_hand"


class Outlook:
    """It holds for one version of the table. Scores, warnings and splits change only with a run."""

    def __init__(self, index: ReviewIndex, applied: Applied, changes: Mapping[int, Changes]) -> None:
        self._index = index
        self._applied = applied
        self.columns = index.columns | {name: index.columns[name].copy() for name in ("speaker", "reason")}
        self.raw_texts: dict[int, str | None] = {}  # where they differ from the published ones
        self.rejections: dict[int, Rejection | None] = {}  # of the clips whose drop or keep was taken back

        pending, corrected = [], []
        for number in changes.keys() | applied.changes.keys():
            now, then = effect_of(changes.get(number, NO_CHANGES)), applied.changes.get(number, NO_CHANGES)
            if now != NO_CHANGES:
                corrected.append(number)
            if now != then:
                pending.append(number)
                self._foresee(number, now, then)
        self.is_pending = self._mask(pending)
        self.is_corrected = self._mask(corrected)
        self.is_fine = self._mask([number for number, cells in changes.items() if cells["action"] == FINE])
        self.is_kept_by_hand = self._mask([number for number, cells in changes.items() if cells["action"] == "keep"])
        self.is_kept: Mask = self.columns["reason"] == index.categories["reason"].number_of(None)

    def shown_under(self, show: str) -> Mask:
        masks = {
            "kept": self.is_kept,
            "rejected": ~self.is_kept,
            "corrected": self.is_corrected,
            "uncorrected": ~(self.is_corrected | self.is_fine),
            "fine": self.is_fine,
        }
        return masks[show].copy() if show else np.ones(len(self._index), bool)

    def choices(self) -> dict[str, list[tuple[str, int]]]:
        """For each filter, its values and how many entries have them, the commonest first."""
        counts: dict[str, Counter[str]] = {name: self._count(name) for name in ("split", "speaker", "reason")}
        counts["warning"] = Counter()
        for warnings, entries in self._count("warnings").items():
            counts["warning"].update(dict.fromkeys(warnings, entries))
        return {name: counter.most_common() for name, counter in counts.items()}

    def seconds_of(self, entries: Mask | Numbers) -> float:
        return float(np.nansum(self._index.measures["duration"][entries]))

    def size(self) -> str:
        size = f"{count(int(self.is_kept.sum()), 'clip')}, {length(self.seconds_of(self.is_kept))}"
        rejected = int((~self.is_kept).sum())
        return f"{size}, {rejected:,} rejected" if rejected else size

    @cached_property
    def texts(self) -> dict[int, str | None]:
        """`raw_texts`, normalized. The user's own steps are left out, since the page imports nobody's code."""
        clean = make_cleaner(self._applied.pipeline.text)
        changed = zip(self.raw_texts.items(), self._index.clips(list(self.raw_texts)), strict=True)
        return {number: raw and clean(raw, clip.language)[0] for (number, raw), clip in changed}

    @cached_property
    def search_texts(self) -> dict[int, bytes]:
        changed = zip(self.raw_texts.items(), self._index.clips(list(self.raw_texts)), strict=True)
        return {
            number: searchable(f"{clip.id} {clip.source} {raw or ''} {self.texts[number] or ''}")
            for (number, raw), clip in changed
        }

    def _foresee(self, number: int, now: Changes, then: Changes) -> None:
        categories = self._index.categories
        if now["text"] != then["text"]:
            self.raw_texts[number] = now["text"] or self._applied.original(number, "text", None)
        if now["speaker"] != then["speaker"]:
            speaker = comparable(now["speaker"]) or self._applied.original(number, "speaker", None)
            self.columns["speaker"][number] = categories["speaker"].number_of(speaker)
        if now["action"] != then["action"]:
            reason = DROPPED if now["action"] == "drop" else None
            if not now["action"]:
                rejection = self.rejections[number] = self._applied.rejection_by_settings(number)
                reason = rejection.reason if rejection else None
            self.columns["reason"][number] = categories["reason"].number_of(reason)

    def _mask(self, numbers: list[int]) -> Mask:
        mask = np.zeros(len(self._index), bool)
        mask[numbers] = True
        return mask

    def _count(self, name: str) -> Counter[Any]:
        values = self._index.categories[name].values()
        entries: NDArray[np.intp] = np.bincount(self.columns[name], minlength=len(values))
        return Counter({value: n for value, n in zip(values, entries.tolist(), strict=True) if value and n})
