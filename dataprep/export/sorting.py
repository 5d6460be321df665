"""Sorting more lines than should be held in memory."""

import heapq
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

_RUN_BYTES = 32 << 20


def sorted_lines(lines: Iterable[bytes], scratch: Path) -> Iterator[bytes]:
    """In byte order, which is the C locale's. Each line ends with its only newline."""
    with ExitStack() as files:
        runs: list[Iterable[bytes]] = []
        held, size = [], 0
        for line in lines:
            held.append(line)
            size += len(line)
            if size > _RUN_BYTES:
                run = files.enter_context(tempfile.TemporaryFile(dir=scratch))
                run.writelines(sorted(held))
                run.seek(0)
                runs.append(run)
                held, size = [], 0
        yield from heapq.merge(*runs, sorted(held))
