"""What the pool and the journal need to know of a pass. They know nothing else about it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec
import xxhash

from dataprep.execution.gpu_queue import Device
from dataprep.execution.gpus import Gpu
from dataprep.execution.watchdog import Watchdog
from dataprep.wording import count

KEY_LENGTH = 32

Input = TypeVar("Input")


class Task(msgspec.Struct, Generic[Input], gc=False, array_like=True):
    """One piece of work, whose result is cached under its key."""

    key: str  # from `make_key`
    cost: int  # roughly the microseconds that it takes
    name: str  # what a message calls it
    input: Input
    earlier: bytes | None = None  # a result in the journal that was not good enough
    bundle: int | None = None  # consecutive tasks with one number run in one worker, and succeed or fail together
    verdict: bytes | None = None  # the result of a bundled task that crashed, which is not run again


def make_key(*values: Any) -> str:
    """A task's key. Give every value that its result depends on."""
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(values))


class Result(NamedTuple):
    data: bytes  # one line of JSON
    is_reused: bool = False  # the earlier result turned out to be right
    key: str | None = None  # where it is to be cached under another key than its task's


class Workload(NamedTuple):
    """What a pass is about to do."""

    tasks: int
    bundles: int
    redone: Iterator[Task[Any]]  # those that have an earlier result


@dataclass(frozen=True)
class Workplace:
    """What a worker process offers to a pass."""

    scratch: str  # a folder of its own, on the dataset's file system
    device: Device  # for `load_on`
    threads: int  # more than 1 where there are fewer workers than CPUs
    watchdog: Watchdog
    report_progress: Callable[[float], None]  # takes the share of a long task that is done


class Work(ABC, Generic[Input]):
    """One kind of work. The object is copied to each worker, so load anything large in `start`."""

    name: str  # of its folder in the journal
    input_type: ClassVar[Any]
    # For messages, as in "Converting 3 recordings" and "3 recordings converted".
    doing: str
    done: str
    unit: str

    group_size = 1  # how many tasks `run_group` is given at once
    group_cost = math.inf  # and how much they may cost together
    gpus: list[Gpu] | None = None  # of work that runs a model, once it has got ready

    def is_done(self, task: Task[Input], result: bytes) -> bool:
        """Whether a result from the journal still holds. Raising msgspec.DecodeError means no."""
        msgspec.json.decode(result, type=msgspec.Raw)
        return True

    def lane_of(self, task: Task[Input]) -> str | None:
        """Tasks that are quick only in the order in which they were planned, as those of a compressed archive are."""
        return None

    def get_ready(self, jobs: int) -> int:
        """Runs once in the parent, if there is work to do. Returns how many workers to start at most."""
        return jobs

    def announce(self, workload: Workload) -> str:
        return f"{self.doing} {count(workload.tasks, self.unit)}"

    def start(self, workplace: Workplace) -> None:
        """Runs once in each worker, before its first task."""
        self.workplace = workplace

    @abstractmethod
    def run(self, task: Task[Input]) -> Result:
        """Do one task, in a worker. A result is cached, so it must tell of the data alone.

        A DataprepError stops the run. Any other exception fails this task, which the next run tries again.
        """

    def run_group(self, tasks: list[Task[Input]]) -> list[Result]:
        """If this raises, each task is run again alone, so that one bad task costs no other."""
        return [self.run(task) for task in tasks]

    def begin_bundle(self) -> None:
        """Runs in a worker, before the tasks of a bundle. An earlier bundle may have been left unfinished."""

    def finish_bundle(self, tasks: list[Task[Input]], results: list[bytes]) -> list[bytes]:
        """Runs once all tasks of the bundle have succeeded. Returns their results as they are to be cached."""
        return results

    def result_of_crash(self, task: Task[Input]) -> bytes | None:
        """What to cache for a task that crashed or hung its worker twice. With None, the task fails."""
        return None
