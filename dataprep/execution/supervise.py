"""Run a pass's tasks, saving their results as they come and when told to stop."""

import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dataprep.errors import DataprepError, Stopped
from dataprep.execution.cpus import available_cpus, workers_within_file_limit
from dataprep.execution.gpu_processes import GpuProcesses
from dataprep.execution.gpus import describe
from dataprep.execution.journal import Journal, ResultFile
from dataprep.execution.pool import Pool
from dataprep.execution.progress import Progress
from dataprep.execution.queue import TaskQueue
from dataprep.execution.scratch import show_life
from dataprep.execution.tasks import Work
from dataprep.execution.worker import Fault
from dataprep.logs import log
from dataprep.spill.records import Block
from dataprep.wording import count

_SAVE_SECONDS = 10


class TasksFailed(DataprepError):
    """Some tasks failed through no fault of their data, so nothing was recorded about them."""

    def __init__(self, failures: str) -> None:
        remedy = "The rest is saved. Run the same command again, or leave files out with --set corpus.exclude=PATTERN."
        super().__init__(f"{failures}\n{remedy}")
        self.failures = failures


def run_tasks(
    work: Work[Any], queue: TaskQueue, *, journal: Journal, results: ResultFile, scratch: Path, jobs: int | None
) -> int:
    """Add each task's result to `journal` and `results`. Returns how many earlier results turned out to be right."""
    if not queue:
        return 0
    show_life(scratch)
    cpus = jobs or available_cpus()
    workers = workers_within_file_limit(work.get_ready(min(cpus, len(queue))))
    where = "" if work.gpus is None else f", on {describe(work.gpus)}"
    log.info("%s with %s%s", work.announce(queue.workload()), count(workers, "worker"), where)
    threads = max(1, cpus // workers)
    show_life(scratch)
    reused = 0
    faults: list[Fault] = []
    with (
        _noting_signals() as signals,
        closing(_Saver(journal, scratch)) as saver,
        closing(GpuProcesses(work.gpus or [], workers)) as gpus,
        closing(Pool(work, queue, scratch, workers=workers, threads=threads, device=gpus.device)) as pool,
        closing(Progress(work.unit, tasks=queue.tasks, cost=queue.cost)) as progress,
    ):
        for finished, batch in pool.results():
            gpus.restart_the_dead()
            reused += batch.reused
            faults += batch.faults
            progress.advance(finished, cost_under_way=0 if finished else pool.cost_under_way())
            # Near the end, syncing often leaves little for the last sync to wait for.
            is_near_end = progress.seconds_left() <= 2 * _SAVE_SECONDS
            saver.add(batch.lines, interval=1 if is_near_end else _SAVE_SECONDS)
            results.add(batch.lines)
            if batch.fatal:
                raise batch.fatal
            if signals:
                break
    if signals:
        raise Stopped(signals[0])
    if faults:
        listed = "".join(f"\n  {fault.name}: {fault.cause}" for fault in sorted(faults)[:10])
        raise TasksFailed(
            f"{count(len(faults), work.unit)} could not be {work.done}, so no manifest was published:{listed}"
        )
    return reused


class _Saver:
    """Writes the journal from a thread, so that workers are fed while the disk syncs."""

    def __init__(self, journal: Journal, scratch: Path) -> None:
        self._journal = journal
        self._scratch = scratch
        self._unsaved: list[Block] = []
        self._thread = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        self._last_save = time.monotonic()

    def add(self, lines: Block, interval: float) -> None:
        if lines:
            self._unsaved.append(lines)
        is_free = self._saving is None or self._saving.done()
        if is_free and time.monotonic() - self._last_save > interval:
            self._save()

    def _save(self) -> None:
        if self._saving is not None:
            self._saving.result()
        show_life(self._scratch)
        if self._unsaved:
            self._saving = self._thread.submit(self._journal.add, self._unsaved, self._scratch)
        self._unsaved = []
        self._last_save = time.monotonic()

    def close(self) -> None:
        with self._thread:
            self._save()
            if self._saving is not None:
                self._saving.result()


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Note SIGINT and SIGTERM instead of raising at some arbitrary point."""
    received: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {stop: signal.signal(stop, lambda number, frame: received.append(number)) for stop in stops}
    try:
        yield received
    finally:
        for stop, handler in previous.items():
            signal.signal(stop, handler)
