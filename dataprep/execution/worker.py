"""What runs in a worker process, and how it leaves word of a task that kills it."""

import errno
import faulthandler
import gc
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dataprep.errors import DataprepError, raised_at
from dataprep.execution.gpu_queue import Device
from dataprep.execution.journal import as_lines
from dataprep.execution.processes import keep_freed_memory
from dataprep.execution.queue import task_list_type
from dataprep.execution.tasks import KEY_LENGTH, Task, Work, Workplace
from dataprep.execution.watchdog import Watchdog
from dataprep.spill.records import Block, decode_block

_BATCH_SECONDS = 1.0  # results reach the journal only when their batch returns
_PROGRESS_SECONDS = 0.2
_FATAL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
_IDLE = b" " * KEY_LENGTH


class Fault(NamedTuple):
    """A task that failed through no fault of its data, so nothing is cached."""

    name: str
    cause: str


@dataclass
class BatchResult:
    lines: Block = b""  # for the journal
    reused: int = 0
    faults: list[Fault] = field(default_factory=list)
    handled: int = 0  # how many bundles from the front of the batch
    fatal: Exception | None = None


@dataclass
class _Done(BatchResult):
    """A result that is still being added to."""

    results: list[tuple[str, bytes]] = field(default_factory=list)


@dataclass(frozen=True)
class Setup:
    """What the parent tells each worker."""

    work: Work[Any]
    scratch: str
    device: Device
    threads: int
    hang_seconds: float


class _Worker:
    def __init__(self, setup: Setup) -> None:
        self._work = setup.work
        self._folder = f"{setup.scratch}/worker-{os.getpid()}"
        os.mkdir(self._folder)
        # The note holds the key of the task under way. A crash or a hang adds its traceback.
        self._note = os.open(f"{self._folder}/note", os.O_WRONLY | os.O_CREAT)
        os.write(self._note, _IDLE)
        faulthandler.enable(self._note)
        watchdog = Watchdog(self._note, setup.hang_seconds)
        self._workplace = Workplace(self._folder, setup.device, setup.threads, watchdog, self._report_progress)
        self._bundle_type = task_list_type(setup.work)
        self._is_started = False
        self._current_key = ""
        self._last_report = 0.0

    def run_batch(self, encoded: Block, must_finish: bool) -> BatchResult:
        """Do bundles from the front of a batch until the time is up, or all of them if it `must_finish`."""
        if not self._is_started:
            try:
                self._work.start(self._workplace)
            except (DataprepError, OSError) as error:
                return BatchResult(fatal=error)
            except Exception as error:
                return BatchResult(fatal=DataprepError(f"a worker could not start: {_describe_bug(error)}."))
            self._is_started = True
            gc.freeze()
        bundles: list[list[Task[Any]]] = decode_block(encoded, self._bundle_type)
        batch = _Done()
        deadline = time.monotonic() + _BATCH_SECONDS
        while batch.handled < len(bundles):
            if bundles[batch.handled][0].bundle is None:
                group = self._group_at(bundles, batch.handled)
                self._run_group(group, batch)
                batch.handled += len(group)
            else:
                self._run_bundle(bundles[batch.handled], batch)
                batch.handled += 1
            if batch.fatal or (time.monotonic() > deadline and not must_finish):
                break
        os.pwrite(self._note, _IDLE, 0)
        return BatchResult(as_lines(batch.results), batch.reused, batch.faults, batch.handled, batch.fatal)

    def _group_at(self, bundles: list[list[Task[Any]]], first: int) -> list[Task[Any]]:
        group: list[Task[Any]] = []
        cost = 0
        for [task] in bundles[first : first + self._work.group_size]:
            cost += task.cost
            if group and cost > self._work.group_cost:
                break
            group.append(task)
        return group

    def _run_group(self, tasks: list[Task[Any]], batch: _Done) -> None:
        self._current_key = tasks[0].key
        os.pwrite(self._note, self._current_key.encode(), 0)
        failures = batch if len(tasks) == 1 else _Done()
        with _noting_failure(tasks, failures):
            for task, result in zip(tasks, self._work.run_group(tasks), strict=True):
                batch.results.append((result.key or task.key, result.data))
                batch.reused += result.is_reused
        if failures is not batch:
            batch.fatal = failures.fatal
            for task in tasks if failures.faults else ():
                if not batch.fatal:
                    self._run_group([task], batch)

    def _run_bundle(self, tasks: list[Task[Any]], batch: _Done) -> None:
        own = _Done()
        with _noting_failure(tasks, own):
            self._work.begin_bundle()
            self._run_each(tasks, own)
            os.pwrite(self._note, _IDLE, 0)  # no task is to blame for what happens now
            if not (own.faults or own.fatal):
                results = self._work.finish_bundle(tasks, [result for _, result in own.results])
                batch.results += zip((task.key for task in tasks), results, strict=True)
                batch.reused += own.reused
        batch.faults += own.faults
        batch.fatal = own.fatal

    def _run_each(self, tasks: list[Task[Any]], batch: _Done) -> None:
        """It goes on after a fault, so that the user hears of all the faults at once."""
        total_cost = max(sum(task.cost for task in tasks), 1)
        cost_done = 0
        for task in tasks:
            if task.verdict is None:
                self._run_group([task], batch)
            else:
                batch.results.append((task.key, task.verdict))
            if batch.fatal:
                return
            cost_done += task.cost
            self._current_key = tasks[0].key  # a bundle's progress goes under its first task
            self._report_progress(cost_done / total_cost)

    def _report_progress(self, share: float) -> None:
        if time.monotonic() - self._last_report < _PROGRESS_SECONDS:
            return
        self._last_report = time.monotonic()
        with suppress(OSError):
            Path(self._folder, "progress").write_text(f"{self._current_key}{min(share, 1):.4f}")


@contextmanager
def _noting_failure(tasks: list[Task[Any]], batch: _Done) -> Iterator[None]:
    try:
        yield
    except DataprepError as error:
        batch.fatal = error
        return
    except OSError as error:
        cause = str(error)
        if error.errno in _FATAL_ERRORS:
            batch.fatal = error
    except MemoryError:
        cause = "there is not enough memory"
    except (Exception, SystemExit) as error:  # the parent would end too, and in silence
        cause = _describe_bug(error)
    else:
        return
    batch.faults += [Fault(task.name, cause) for task in tasks]


def _describe_bug(error: BaseException) -> str:
    return f"dataprep or a library failed with {raised_at(error)}; please report it"


_worker: _Worker


def start(setup: Setup) -> None:
    global _worker
    _silence_decoders()
    keep_freed_memory()
    _worker = _Worker(setup)


def run_batch(encoded: Block, must_finish: bool) -> BatchResult:
    return _worker.run_batch(encoded, must_finish)


def _silence_decoders() -> None:
    """libmpg123 writes straight to descriptor 2. What a user's step prints is still shown."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    if sys.stderr is not None:
        sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
        os.dup2(nowhere, 2)


def take_notes(scratch: Path) -> dict[str, bool]:
    """For workers that have ended: the key that each was on, and whether it crashed or hung rather than was killed."""
    notes = {}
    for path in scratch.glob("worker-*/note"):
        note = path.read_bytes()
        path.unlink()
        shutil.rmtree(path.parent, ignore_errors=True)  # it may hold half of a large pack
        if note[:KEY_LENGTH].strip():
            notes[note[:KEY_LENGTH].decode()] = len(note) > KEY_LENGTH
    return notes


def read_progress(scratch: Path) -> dict[str, float]:
    """The share that is done of each task that has reported one, by its key."""
    shares = {}
    for path in scratch.glob("worker-*/progress"):
        with suppress(OSError, ValueError):  # it may be in the middle of being written
            text = path.read_text()
            shares[text[:KEY_LENGTH]] = float(text[KEY_LENGTH:])
    return shares
