"""Conversion into packs. Each recording is still one task, but the tasks of a pack are a bundle."""

from collections.abc import Iterable
from itertools import groupby

import msgspec
import xxhash
from msgspec.structs import replace

from dataprep.corpus.records import Recording
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Result, Task, Workload
from dataprep.passes.convert.destination import Destination
from dataprep.passes.convert.run import Convert
from dataprep.passes.packs.tar import PackWriter, pack_size
from dataprep.stages.outcome import Outcome
from dataprep.wording import count

Tasks = list[Task[Recording]]


class ConvertIntoPacks(Convert):
    def pending(self, tasks: Iterable[Task[Recording]], results: Results) -> Tasks:
        """A pack is written whole or not at all, so one recording that is not in it makes all of them pending."""
        pending = []
        for _, bundle in groupby(tasks, key=lambda task: task.bundle):
            members = list(bundle)
            if not self._is_packed(members, results):
                pending += members
        return pending

    def _is_packed(self, tasks: Tasks, results: Results) -> bool:
        membership = _membership(tasks)
        pieces = []
        for task in tasks:
            outcome = self.decode_if_whole(results.get(task.key))
            if outcome is None or outcome.pack != membership or not self.is_current(task, outcome):
                return False
            pieces += outcome.pieces
        if not pieces:
            return True
        last = pieces[-1]
        is_one_file = all(piece.path == last.path for piece in pieces)
        return is_one_file and self.store.file_size(last.path) == pack_size(last.place)

    def announce(self, workload: Workload) -> str:
        return f"{super().announce(workload)} into {count(workload.bundles, 'pack')}"

    def make_destination(self) -> Destination:
        self._writer = PackWriter(self.store, scratch=self.workplace.scratch, format=self.pipeline.audio.format)
        return self._writer

    def begin_bundle(self) -> None:
        self._writer.begin()

    def run(self, task: Task[Recording]) -> Result:
        result = super().run(task)
        self._writer.end_recording()
        return result

    def is_in_place(self, outcome: Outcome) -> bool:
        return False  # even if it is in a pack, that is not the one being written

    def finish_bundle(self, tasks: Tasks, results: list[bytes]) -> list[bytes]:
        path = self._writer.finish() or ""
        membership = _membership(tasks)
        finished = []
        for outcome in map(self.decode, results):
            pieces = [replace(piece, path=path) for piece in outcome.pieces]
            finished.append(msgspec.json.encode(replace(outcome, pieces=pieces, pack=membership)))
        return finished


def _membership(tasks: Tasks) -> str:
    """Stands for the recordings of a pack, and their order."""
    return xxhash.xxh3_64_hexdigest("".join(task.key for task in tasks).encode())
