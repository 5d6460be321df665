"""The two samplers that a loader shows to the frameworks that rebuild it."""

from collections.abc import Iterator
from typing import NoReturn

from torch.utils.data import DistributedSampler, Sampler

from dataprep.errors import UsageError
from dataprep.loading.order import frameworks
from dataprep.loading.order.schedule import Pick, Schedule


class ScheduleSampler(Sampler[list[Pick]]):
    """`loader.batch_sampler`. It yields this rank's batches.

    Accelerate keeps only every Nth batch of a sampler. So for Accelerate it yields the batches of all ranks in turn.
    """

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule

    def set_epoch(self, epoch: int) -> None:
        self._schedule.set_epoch(epoch)

    @property
    def batch_size(self) -> NoReturn:
        """There is none. Asking for it is the only sign that Accelerate gives of wrapping the sampler."""
        frameworks.excuse_from_evening_out()
        raise AttributeError("the batches differ in size, so there is no batch_size")

    def __len__(self) -> int:
        world_size, for_all_ranks = self._audience()
        steps = len(self._schedule.steps(world_size))
        return steps * world_size if for_all_ranks else steps

    def __iter__(self) -> Iterator[list[Pick]]:
        # A DataLoader with workers asks for two iterators and uses one. As a generator, only that one starts a pass.
        world_size, for_all_ranks = self._audience()
        ranks = list(range(world_size)) if for_all_ranks else [self._schedule.ranks.rank()]
        started = self._schedule.begin(world_size)
        started.rebuilt = True
        yield from self._schedule.batches(started, ranks=ranks, world_size=world_size)

    def _audience(self) -> tuple[int, bool]:
        """The number of ranks, and whether the caller wants the batches of all of them."""
        ranks = self._schedule.ranks
        processes = frameworks.accelerate_processes()
        if processes is None:
            return ranks.world_size(), False
        if processes == 1 and ranks.given_world_size is not None:
            return ranks.given_world_size, False  # Accelerate keeps every batch, and the user shares them out
        if ranks.given_world_size not in (None, 1, processes):
            raise UsageError(
                f"the loader has world_size {ranks.given_world_size}, but Accelerate shares its batches among "
                f"{processes} processes. Leave out rank and world_size."
            )
        return processes, True


class AlreadyDistributed(DistributedSampler[int]):
    """`loader.sampler`. Lightning leaves a loader alone if this is a DistributedSampler, and tells it each epoch."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule  # the base class's __init__ would need a process group

    def set_epoch(self, epoch: int) -> None:
        self._schedule.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self._schedule.mix.lengths)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))  # as in any DataLoader with a batch sampler, this is not the order of reading
