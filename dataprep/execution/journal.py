"""The results of finished tasks, in files that never change, since appends, locks and SQLite are unsafe on NFS."""

import secrets
import time
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import STATE
from dataprep.execution.tasks import KEY_LENGTH
from dataprep.files import atomic_write
from dataprep.spill.file import SpillFile
from dataprep.spill.hashes import HashIndex, are_among, distinct, hash_texts
from dataprep.spill.records import BLOCK_BYTES, Block, lines_of

Results = dict[str, bytes]  # by key, still encoded


def as_lines(results: Iterable[tuple[str, bytes]]) -> Block:
    """Each line is a key, followed by its result."""
    return b"".join(b"%s%s\n" % (key.encode(), result) for key, result in results)


class ResultFile:
    """Results that wait on disk, with 32 bytes of memory for each."""

    def __init__(self) -> None:
        self._file = SpillFile()
        self._line_starts = array("q", [0])
        self._key_hashes = array("Q")
        self._index: HashIndex | None = None

    def add(self, block: Block) -> None:
        """A later result replaces an earlier one."""
        lines = lines_of(block)
        self._key_hashes += _key_hashes(lines)
        self._line_starts.extend(accumulate([len(line) + 1 for line in lines], initial=self._line_starts.pop()))
        self._file.write(block)
        self._index = None

    def make_index(self) -> HashIndex:
        """Call this before forking, so that the workers share one."""
        self._index = self._index or HashIndex(self._key_hashes)
        return self._index

    def find(self, keys: Collection[str]) -> Results:
        """Those of these keys that have a result."""
        if not self._key_hashes or not keys:
            return {}
        found: Results = {}
        for first, stop in _stretches(self.make_index().last_places(hash_texts(keys))):
            start = self._line_starts[first]
            found.update(_entries(self._file.read(start, self._line_starts[stop] - start)))
        return found


def _stretches(numbers: NDArray[np.intp]) -> Iterator[tuple[int, int]]:
    """The ranges that rising numbers make up. Tasks that are planned together mostly finish together."""
    if not len(numbers):
        return iter(())
    before_gaps = np.flatnonzero(np.diff(numbers) > 1)
    firsts = [numbers[0], *numbers[before_gaps + 1].tolist()]
    stops = [*(numbers[before_gaps] + 1).tolist(), numbers[-1] + 1]
    return zip(firsts, stops, strict=True)


def _entries(block: Block) -> list[tuple[str, bytes]]:
    return [(line[:KEY_LENGTH].decode(errors="replace"), line[KEY_LENGTH:]) for line in lines_of(block)]


def _key_hashes(lines: list[bytes]) -> "array[int]":
    return array("Q", [xxh3_64_intdigest(line[:KEY_LENGTH]) for line in lines])


class Journal:
    """The results of one pass."""

    def __init__(self, out: Path, pass_name: str) -> None:
        self._out = out
        top = out / STATE / "journal"
        self._folder = top if pass_name == "convert" else top / pass_name  # as format 1 has it

    def chunks(self) -> list[Path]:
        return sorted(self._folder.glob("*.chunk"))

    def entries(self) -> Iterator[tuple[str, bytes]]:
        """Oldest first, so that a task's latest result wins."""
        for block in self._blocks():
            yield from _entries(block)

    def read(self, keys: Iterable[str] | None = None) -> ResultFile:
        """The results with these keys, or all of them. The keys are not gone through if there is no result."""
        results = ResultFile()
        wanted = None
        for block in self._blocks():
            if keys is not None:
                wanted = distinct(hash_texts(keys)) if wanted is None else wanted
                lines = lines_of(block)
                block = b"".join(line + b"\n" for line in compress(lines, are_among(_key_hashes(lines), wanted)))
            results.add(block)
        return results

    def add(self, blocks: Iterable[Block], scratch: Path) -> None:
        """Each block comes from `as_lines`."""
        ClipStore(self._out).sync()  # what the journal vouches for must be on disk before the journal is
        self._folder.mkdir(exist_ok=True)
        name = f"{time.time_ns():020d}-{secrets.token_hex(4)}.chunk"
        with atomic_write(self._folder / name, scratch / name) as chunk:
            chunk.writelines(blocks)

    def _blocks(self) -> Iterator[Block]:
        for path in self.chunks():
            with suppress(FileNotFoundError), path.open("rb") as chunk:
                while block := chunk.read(BLOCK_BYTES) + chunk.readline():
                    yield block[: block.rfind(b"\n") + 1]  # a half-copied chunk ends in the middle of a line
