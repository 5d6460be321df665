"""Read batches ahead of the training step, in workers or in a thread."""

import copy
import gc
import os
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch.utils.data import DataLoader, Sampler

from dataprep.loading.order.schedule import Pick
from dataprep.loading.reading.batches import Batches
from dataprep.loading.reading.buffers import to_float

_WORKER_OPTIONS = (
    "num_workers",
    "collate_fn",
    "pin_memory",
    "pin_memory_device",
    "timeout",
    "worker_init_fn",
    "multiprocessing_context",
    "generator",
    "prefetch_factor",
)

# A child that is forked in the middle of a read would inherit the decoder's locks, held for ever.
_reading = threading.RLock()
os.register_at_fork(
    before=_reading.acquire,
    after_in_parent=_reading.release,
    after_in_child=_reading._at_fork_reinit,  # type: ignore[attr-defined]
)
# A worker must not collect inherited garbage: a library's destructor would wait for threads that the child lacks.
os.register_at_fork(after_in_child=gc.freeze)


class Reader:
    """Reads given batches with a loader's workers, or with a thread if it has none."""

    def __init__(self, loader: DataLoader[Any], batches: Batches, persistent: bool = False) -> None:
        self._has_workers = loader.num_workers > 0
        self._batches = copy.copy(batches)
        # Half as many bytes then pass between the processes. Only this class asks for it, as only it converts back.
        self._batches.send_int16 = self._has_workers and batches.is_plain and not loader.pin_memory
        self._picks = _NextPicks()
        options = {name: getattr(loader, name) for name in _WORKER_OPTIONS}
        self._loader = DataLoader(self._batches, batch_sampler=self._picks, persistent_workers=persistent, **options)

    def read(self, picks: Iterator[list[Pick]]) -> Generator[Any, None, None]:
        self._picks.picks = picks
        batches: Iterator[Any] = iter(self._loader)
        if self._batches.send_int16:
            as_floats = (batch | {"audio": to_float(batch["audio"])} for batch in batches)
            yield from _read_ahead(as_floats, lock=nullcontext())
        elif self._has_workers or self._batches.runs_users_code:
            # A user's code stays out of the thread, where it would share the training step's random numbers.
            yield from batches
        else:
            yield from _read_ahead(batches, lock=_reading)


class _NextPicks(Sampler[list[Pick]]):
    """A DataLoader keeps its sampler for life, so each pass puts its batches into this one."""

    picks: Iterator[list[Pick]]

    def __iter__(self) -> Iterator[list[Pick]]:
        return self.picks


def _read_ahead(batches: Iterator[Any], lock: AbstractContextManager[Any]) -> Iterator[Any]:
    """Get the next batch during the training step. Reading releases the GIL, so a thread is enough."""

    def read() -> Any:
        with lock:
            return next(batches, None)

    with ThreadPoolExecutor(max_workers=1) as thread:
        ahead = thread.submit(read)
        while (batch := ahead.result()) is not None:
            ahead = thread.submit(read)
            yield batch
