"""The tasks that are yet to be run. They wait on disk, in the order in which workers should get them."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import attrgetter
from types import GenericAlias
from typing import Any, cast

import msgspec

from dataprep.execution.tasks import Task, Work, Workload
from dataprep.spill.records import RecordFile, decoder_for, encode_record
from dataprep.spill.sorter import Sorter

LONG_COST = 250_000
_READ_AHEAD = 64  # bundles


class Bundle(msgspec.Struct, gc=False, array_like=True):
    """What a worker does as a whole: one task, or all those that have one `bundle` number."""

    key: str  # of its first task
    size: int  # in tasks
    cost: int
    lane: str | None  # see `Work.lane_of`
    tasks: msgspec.Raw  # a list, which stays encoded on its way through the parent


def task_list_type(work: Work[Any]) -> Any:
    """What a bundle's tasks are decoded as."""
    return GenericAlias(list, cast(Any, Task)[work.input_type])


def encode_tasks(tasks: list[Task[Any]]) -> msgspec.Raw:
    return msgspec.Raw(encode_record(tasks))


class TaskQueue:
    """Add all tasks before taking any."""

    def __init__(self, work: Work[Any], tasks: Iterable[Task[Any]] = ()) -> None:
        self._work = work
        self._decoder = decoder_for(task_list_type(work))
        self.tasks = 0
        self.cost = 0
        self.costs_by_lane = Counter[str]()
        self._waiting = 0  # bundles
        self._has_earlier_results = False
        # Long tasks go first, so that none is left to run alone at the end.
        self._long = Sorter(Bundle)
        self._short = RecordFile(Bundle)
        self._in_lanes = RecordFile(Bundle)
        self._unread: Iterator[Bundle] | None = None
        self._front: deque[Bundle] = deque()
        self.extend(tasks)

    def extend(self, tasks: Iterable[Task[Any]]) -> None:
        """The tasks of a bundle must come in one call."""
        tasks = list(tasks)
        self.tasks += len(tasks)
        self._has_earlier_results |= any(task.earlier is not None for task in tasks)
        short = []
        for bundle in self._bundles(tasks):
            self._waiting += 1
            self.cost += bundle.cost
            if bundle.lane is not None:
                self._in_lanes.append(bundle)
                self.costs_by_lane[bundle.lane] += bundle.cost
            elif bundle.cost >= LONG_COST:
                self._long.add(-(bundle.cost // LONG_COST), bundle)
            else:
                short.append(bundle)
        self._short.extend(short)

    def _bundles(self, tasks: list[Task[Any]]) -> Iterator[Bundle]:
        lane_of = self._work.lane_of
        for number, consecutive in groupby(tasks, key=attrgetter("bundle")):
            if number is None:
                for task in consecutive:
                    yield Bundle(task.key, 1, task.cost, lane_of(task), encode_tasks([task]))
            else:
                members = list(consecutive)
                first = members[0]
                cost = sum(task.cost for task in members)
                yield Bundle(first.key, len(members), cost, lane_of(first), encode_tasks(members))

    def workload(self) -> Workload:
        bundles = self._all() if self._has_earlier_results else ()
        tasks = (task for bundle in bundles for task in self.tasks_of(bundle))
        return Workload(self.tasks, bundles=len(self), redone=(task for task in tasks if task.earlier is not None))

    def tasks_of(self, bundle: Bundle) -> list[Task[Any]]:
        tasks: list[Task[Any]] = self._decoder.decode(bundle.tasks)
        return tasks

    def __len__(self) -> int:
        """How many bundles are waiting."""
        return self._waiting

    def first(self) -> Bundle:
        if not self._front:
            self._unread = self._unread or self._all()
            self._front.extend(islice(self._unread, _READ_AHEAD))
        return self._front[0]

    def take(self) -> Bundle:
        if not self._front:
            self.first()
        self._waiting -= 1
        return self._front.popleft()

    def put_back(self, bundles: list[Bundle]) -> None:
        self._front.extendleft(reversed(bundles))
        self._waiting += len(bundles)

    def _all(self) -> Iterator[Bundle]:
        return chain(self._long, self._short, self._in_lanes)
