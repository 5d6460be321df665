"""Start worker processes that leave signals to their parent, and die with it."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from dataprep.errors import DataprepError
from dataprep.execution.cpus import ONE_THREAD

T = TypeVar("T")


class Processes:
    """joblib's executor is used directly: joblib.Parallel gives up on all its work when one worker dies."""

    def __init__(self, workers: int, start: Callable[[Any], None], setup: Any) -> None:
        """Each worker first calls `start(setup)`."""
        from joblib.externals.loky import ProcessPoolExecutor

        self._executor = ProcessPoolExecutor(
            workers,
            context=multiprocessing.get_context("fork") if can_fork() else None,
            initializer=_start_worker,
            initargs=(os.getpid(), start, setup),
            env=ONE_THREAD,
        )

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        # multiprocessing forbids its own workers to have children, for fear of orphans. Ours die with their parent.
        process = multiprocessing.current_process()
        was_daemon = process.daemon
        process.daemon = False
        try:
            future: Future[T] = self._executor.submit(function, *arguments)
        except OSError as error:
            for child in self._executor._processes.values():  # else Python would wait for them as it exits
                child.kill()
            raise DataprepError(f"the workers cannot be started: {error.strerror}. Lower --jobs.") from None
        finally:
            process.daemon = was_daemon
        return future

    def close(self, *, kill: bool) -> None:
        self._executor.shutdown(kill_workers=kill)


def can_fork() -> bool:
    """Forking spares each worker its imports, but is safe only with one thread, as the command line has."""
    if multiprocessing.current_process().name != "MainProcess":  # joblib does not fork from its own workers
        return False
    if "torch" in sys.modules or threading.active_count() > 1:
        return False
    with suppress(OSError):
        for _ in range(20):
            if len(os.listdir("/proc/self/task")) == 1:
                return True
            time.sleep(0.001)  # a thread that Python has just joined takes a moment to end
    return False


def _start_worker(parent: int, start: Callable[[Any], None], setup: Any) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent saves progress, and then ends us
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    start(setup)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def keep_freed_memory() -> None:
    """By default glibc returns each large array to the kernel, and the next one pays for fresh pages."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt"):
        trim_threshold, mmap_threshold = -1, -3
        libc.mallopt(trim_threshold, 128 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def allow_growth() -> None:
    """In a worker that loads models as it needs them. joblib would take that for a leak, and start a new worker."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
