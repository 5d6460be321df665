"""Take each converted clip through a `Pass`, in workers and in batches."""

from abc import abstractmethod
from pathlib import Path

from dataprep.dataset.manifest import Row
from dataprep.execution.journal import ResultFile, Results
from dataprep.execution.tasks import Result, Task
from dataprep.stages.clip import ClipReader
from dataprep.stages.devices import ModelHost
from dataprep.stages.item_stage import ItemStage
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.stages.rows import rows_of

_MODEL_COST_A_SECOND = 250_000  # microseconds
_PLAIN_COST_A_SECOND = 200
_MOST_SECONDS_AT_ONCE = 600  # or a batch of whole recordings would not fit in memory


class ClipStage(ItemStage[Row]):
    input_type = Row
    unit = "clip"

    def __init__(self, overview: Overview, out: Path, *, rate: int | None, host: ModelHost | None) -> None:
        self.host = host
        self.reader = ClipReader(overview.request.recipe, out, overview.columns, rate)
        self._cost_a_second = _MODEL_COST_A_SECOND if host else _PLAIN_COST_A_SECOND
        self.group_cost = self._cost_a_second * _MOST_SECONDS_AT_ONCE

    @abstractmethod
    def key_of(self, row: Row) -> str | None:
        """None skips the clip. `row.checksum` stands for the samples."""

    @abstractmethod
    def record(self, item: Item, row: Row, key: str, results: Results) -> None:
        """Write the clip's result into its row."""

    def tasks(self, item: Item) -> list[Task[Row]]:
        return [Task(key, round(row.duration * self._cost_a_second), row.id, row) for row, key in self._keyed(item)]

    def apply(self, item: Item, results: Results) -> None:
        for row, key in self._keyed(item):
            self.record(item, row, key, results)

    def apply_to_all(self, items: list[Item], journaled: ResultFile) -> None:
        """A key may need the clip's cleaned text, so each is made only once."""
        keyed = [(item, row, key) for item in items for row, key in self._keyed(item)]
        results = journaled.find(self.keys_to_read([key for _, _, key in keyed]))
        for item, row, key in keyed:
            self.record(item, row, key, results)

    def run(self, task: Task[Row]) -> Result:
        return self.run_group([task])[0]

    def _keyed(self, item: Item) -> list[tuple[Row, str]]:
        return [(row, key) for row in sound_rows(item) if (key := self.key_of(row))]


def sound_rows(item: Item) -> list[Row]:
    """Those on which no pass has failed."""
    rows = rows_of(item)
    return [row for row in rows if row.id not in item.failures] if item.failures else rows
