"""The plan as a file that array tasks share: a line for the overview, one for the rejections, and one for each item."""

import os
import random
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from dataprep.dataset.manifest import Rejection
from dataprep.dataset.rejections import Rejections
from dataprep.errors import PlanOutdated
from dataprep.files import atomic_write
from dataprep.plan.shards import Portion, assign_shards
from dataprep.sources.entries import turn_of
from dataprep.spill.records import BLOCK_BYTES, Block, RecordFile, count_lines, decoder_for, encode_record, lines_of
from dataprep.stages.items import Item, in_bundles
from dataprep.stages.overview import Overview, Plan

T = TypeVar("T")


class DamagedPlan(PlanOutdated):
    def __init__(self, path: str) -> None:
        super().__init__(f"the plan {path} is damaged or cut off. Run `dataprep update OUT` to make a new one.")


class Heading(msgspec.Struct, array_like=True, gc=False):
    """The start of an item, which is quicker to read."""

    key: str
    cost: int


def save_plan(plan: Plan, path: Path, scratch: Path) -> None:
    with atomic_write(path, scratch / "plan") as file:
        file.write(encode_record(plan.overview) + b"\n[")
        for number, block in enumerate(plan.rejections.blocks()):
            file.write((b"," if number else b"") + b",".join(lines_of(block)))
        file.write(b"]\n")
        file.writelines(plan.items.blocks())


class StoredPlan:
    """Reads an open plan again for each question, so that an array task holds only its own share."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.overview = self._decode(file.readline(), Overview)
        self._rejections_start = file.tell()
        while (part := file.readline(BLOCK_BYTES)) and not part.endswith(b"\n"):
            pass  # the rejections may be millions
        self._items_start = file.tell()
        self.length = sum(count_lines(block) for block in self._blocks())
        file.seek(-1, os.SEEK_END)
        if not part or file.read() != b"\n" or self.overview.recordings not in (None, self.length):
            raise DamagedPlan(file.name)

    def items(self) -> Iterator[Item]:
        return (self._decode(line, Item) for line in self._lines())

    def owners(self, shards: int) -> Iterator[int]:
        """The shard of each item."""
        for portion, shard in assign_shards(self._portions, shards):
            yield from repeat(shard, portion.items)

    def share(self, shard: int, shards: int) -> Plan:
        lines = (line for owner, line in zip(self.owners(shards), self._lines(), strict=True) if owner == shard)
        return Plan(self.overview, Rejections(), RecordFile(Item, (self._decode(line, Item) for line in lines)))

    def sample(self, size: int) -> list[Item]:
        chosen = set(random.Random(0).sample(range(self.length), size))
        return [self._decode(line, Item) for number, line in enumerate(self._lines()) if number in chosen]

    def rejections(self) -> Rejections:
        self._file.seek(self._rejections_start)
        encoded = self._decode(self._file.readline(), list[msgspec.Raw])
        return Rejections(self._decode(rejection, Rejection) for rejection in encoded)

    def whole(self) -> Plan:
        return Plan(self.overview, self.rejections(), RecordFile(Item, self.items()))

    def _portions(self) -> Iterator[Portion]:
        if not (self.overview.is_packed or self.overview.has_turns):
            return (Portion(self._decode(line, Heading).cost) for line in self._lines())
        return map(_portion_of, in_bundles(self.items()))

    def _blocks(self) -> Iterator[Block]:
        """Each reader keeps its own position, since several may be at work."""
        position = self._items_start
        while True:
            self._file.seek(position)
            block = self._file.read(BLOCK_BYTES) + self._file.readline()
            if not block:
                return
            position += len(block)
            yield block

    def _lines(self) -> Iterator[bytes]:
        return (line for block in self._blocks() for line in lines_of(block))

    def _decode(self, line: bytes | msgspec.Raw, kind: type[T]) -> T:
        try:
            return decoder_for(kind).decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise DamagedPlan(self._file.name) from None


def _portion_of(bundle: list[Item]) -> Portion:
    has_turn = turn_of(bundle[0].recording.file) is not None
    return Portion(sum(item.cost for item in bundle), has_turn, items=len(bundle))
