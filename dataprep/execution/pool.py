"""Feed tasks to worker processes, and carry on when one of them dies."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataprep.errors import DataprepError
from dataprep.execution import watchdog, worker
from dataprep.execution.gpu_queue import Device
from dataprep.execution.journal import as_lines
from dataprep.execution.processes import Processes
from dataprep.execution.queue import LONG_COST, Bundle, TaskQueue, encode_tasks
from dataprep.execution.tasks import Work
from dataprep.execution.worker import BatchResult, Fault
from dataprep.spill.records import encode_block

_BATCH_BUNDLES = 1024
_WHOLE_LANE_COST = 60_000_000  # this much work is lost if its worker is stopped
_TRIES = 3

Batch = list[Bundle]


@dataclass
class _Suspect:
    """A task that was under way when a worker died. Its bundle now runs alone."""

    key: str
    bundle: Bundle


class Pool:
    def __init__(
        self, work: Work[Any], queue: TaskQueue, scratch: Path, *, workers: int, threads: int, device: Device = "cpu"
    ) -> None:
        self._work = work
        self._queue = queue
        self._scratch = scratch
        self._workers = workers
        self._setup = worker.Setup(work, str(scratch), device, threads, watchdog.HANG_CPU_SECONDS)
        self._whole_lanes = self._lanes_for_one_worker(queue.costs_by_lane)
        self._suspects: deque[_Suspect] = deque()
        self._deaths: Counter[str] = Counter()  # by the key of a suspect's bundle
        self._deaths_while_idle = 0
        self._running: dict[Future[BatchResult], Batch] = {}
        self._processes: Processes | None = None

    def results(self) -> Iterator[tuple[Batch, BatchResult]]:
        """Finished tasks as they come. An empty batch comes a few times a second, so the caller stays responsive."""
        while self._queue or self._suspects or self._running:
            try:
                self._fill()
                finished, _ = wait(self._running, timeout=0.2, return_when=FIRST_COMPLETED)
                for future in finished:
                    yield self._collect(future)
                if not finished:
                    yield [], BatchResult()
            except BrokenExecutor:
                yield from self._recover()

    def cost_under_way(self) -> int:
        """How much is done of the long tasks that have not finished."""
        shares = worker.read_progress(self._scratch)
        bundles = (bundle for batch in self._running.values() for bundle in batch) if shares else ()
        return round(sum(bundle.cost * shares.get(bundle.key, 0) for bundle in bundles))

    def close(self) -> None:
        if self._processes is not None:
            self._processes.close(kill=bool(self._running))
            self._processes = None

    def _lanes_for_one_worker(self, costs: Counter[str]) -> set[str]:
        """Workers that share a lane must each read all of it, so a lane is shared only if it is large."""
        most = min(_WHOLE_LANE_COST, costs.total() // (4 * self._workers))
        return {lane for lane, cost in costs.items() if cost <= most}

    def _collect(self, future: Future[BatchResult]) -> tuple[Batch, BatchResult]:
        result = future.result()
        batch = self._running.pop(future)
        self._queue.put_back(batch[result.handled :])
        self._deaths_while_idle = 0
        if self._suspects and batch[0] is self._suspects[0].bundle:
            self._suspects.popleft()
        return batch[: result.handled], result

    def _fill(self) -> None:
        if self._suspects and not self._running:
            self._submit([self._suspects[0].bundle])
        while self._queue and not self._suspects and len(self._running) < 2 * self._workers:
            self._submit(self._next_batch())

    def _next_batch(self) -> Batch:
        queue = self._queue
        # Batches shrink towards the end, so that the workers finish together.
        most = min(_BATCH_BUNDLES, len(queue) // (4 * self._workers) + 1)
        batch: Batch = []
        cost = 0
        for _ in range(len(queue)):
            batch.append(queue.take())
            cost += batch[-1].cost
            is_full = len(batch) >= most or cost >= LONG_COST
            if is_full and (len(batch) % self._work.group_size == 0 or cost >= self._work.group_cost):
                break
        lane = batch[-1].lane
        while lane in self._whole_lanes and queue and queue.first().lane == lane:
            batch.append(queue.take())
        return batch

    def _submit(self, batch: Batch) -> None:
        if self._processes is None:
            self._processes = Processes(self._workers, worker.start, self._setup)
        # The rest of a batch might go to a worker that is past it, and would have to start its archive again.
        must_finish = batch[-1].lane is not None
        encoded = encode_block([bundle.tasks for bundle in batch])
        try:
            future = self._processes.submit(worker.run_batch, encoded, must_finish)
        except BrokenExecutor:
            self._running[Future()] = batch  # to be taken back with the rest
            raise
        self._running[future] = batch

    def _recover(self) -> Iterator[tuple[Batch, BatchResult]]:
        self.close()
        lost = [bundle for batch in self._running.values() for bundle in batch]
        self._running = {}
        notes = worker.take_notes(self._scratch)
        if not self._suspects:
            self._find_suspects(lost, notes)
        elif verdict := self._judge(self._suspects[0], notes):
            yield [self._suspects.popleft().bundle], verdict

    def _find_suspects(self, lost: Batch, notes: dict[str, bool]) -> None:
        crashed = {key for key, has_crashed in notes.items() if has_crashed}
        blamed = crashed or set(notes)
        innocent = []
        rest_of_group = 0  # a note names only the first task of its group
        for bundle in lost:
            if keys := [task.key for task in self._queue.tasks_of(bundle) if task.key in blamed]:
                self._suspects.append(_Suspect(keys[0], bundle))
                rest_of_group = self._work.group_size - 1
            elif rest_of_group:
                self._suspects.append(_Suspect(bundle.key, bundle))
                rest_of_group -= 1
            else:
                innocent.append(bundle)
        self._queue.put_back(innocent)
        if not blamed:
            self._deaths_while_idle += 1
        if self._deaths_while_idle >= _TRIES:
            raise DataprepError("the workers keep dying as they start. Check the memory limit, or lower --jobs.")

    def _judge(self, suspect: _Suspect, notes: dict[str, bool]) -> BatchResult | None:
        """What becomes of a suspect whose worker died while its bundle ran alone. None means another try."""
        bundle = suspect.bundle
        tasks = self._queue.tasks_of(bundle)
        task = next(task for task in tasks if task.key == suspect.key)
        crashed = next((other.key for other in tasks if notes.get(other.key)), None)
        if crashed is None:
            self._deaths[bundle.key] += 1
            if self._deaths[bundle.key] < _TRIES:
                return None
            cause = "its worker was killed again and again, probably for lack of memory"
            return BatchResult(faults=[Fault(task.name, cause)])
        if crashed != suspect.key:
            suspect.key = crashed
            return None
        result = self._work.result_of_crash(task)
        if result is None:
            return BatchResult(faults=[Fault(task.name, "it crashed its worker twice")])
        if task.bundle is None:
            return BatchResult(lines=as_lines([(task.key, result)]))
        task.verdict = result
        bundle.tasks = encode_tasks(tasks)
        self._suspects.popleft()
        self._queue.put_back([bundle])
        return None
