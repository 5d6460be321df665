"""Give merged clips the columns that passes added in their own datasets."""

from collections import Counter

from dataprep.dataset.columns import Columns
from dataprep.execution.journal import Results
from dataprep.stages.items import Item
from dataprep.stages.merged import carry_columns
from dataprep.stages.rows import rows_of
from dataprep.stages.stage import Stage
from dataprep.wording import count, some


class CarryColumns(Stage):
    name = "carry"

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._lost = Counter[str]()
        self._changed = 0

    def apply(self, item: Item, results: Results) -> None:
        if earlier := item.recording.earlier:
            for row in rows_of(item):
                carry_columns(row, earlier.row, self._columns)
                self._lost.update(name for name in self._columns if earlier.row.has(name) and not row.has(name))
                self._changed += any(map(row.has, self._columns)) and row.checksum != earlier.row.checksum

    def notes(self) -> list[str]:
        notes = []
        if self._changed:
            clips = count(self._changed, "clip")
            notes.append(f"The passes' columns of {clips} describe the audio as it was before this conversion.")
        if self._lost:
            clips = count(max(self._lost.values()), "clip")
            notes.append(
                f"This pipeline has cut, trimmed or changed up to {clips}, which lose {some(sorted(self._lost))}."
            )
        return [f"{note} To make them anew, name their pass in this pipeline too." for note in notes]
