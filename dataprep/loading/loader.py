"""The DataLoader that make_loader returns: its passes and its state."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NoReturn

from torch.utils.data import DataLoader

from dataprep.errors import UsageError
from dataprep.loading.dataset import Item
from dataprep.loading.order.position import EpochPass
from dataprep.loading.order.samplers import AlreadyDistributed, ScheduleSampler
from dataprep.loading.reading.batches import NOT_A_DATASET, Batches
from dataprep.loading.reading.reader import Reader


class AudioLoader(DataLoader[Item]):
    """A DataLoader that knows its epoch and its place in it. Make one with `make_loader`.

    Each pass over it is the next epoch, unless `set_epoch` or `load_state_dict` says otherwise.
    """

    dataset: Batches

    def __init__(self, dataset: Batches, **options: Any) -> None:
        # These are DataLoader's own arguments, because Lightning calls the class with them again to predict.
        super().__init__(dataset, **options)
        # DataLoader takes no sampler beside a batch sampler, and refuses one that is set later.
        object.__setattr__(self, "sampler", AlreadyDistributed(dataset.schedule))
        self._schedule = dataset.schedule
        self._idle_reader: Reader | None = None

    @property
    def epoch(self) -> int:
        """The epoch of the latest pass, or the next one if that pass was finished. Start a resumed loop here."""
        return self._schedule.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass, and with it the order, the crops and the augmentation.

        Args:
            epoch: Counted from 0. After `load_state_dict`, naming the saved epoch keeps the saved place.

        Example:
            >>> for epoch in range(loader.epoch, 3):
            ...     loader.set_epoch(epoch)
            ...     batches = list(loader)
            >>> loader.epoch
            3
        """
        self._schedule.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Return the place after the last batch that you took, however many were read ahead. It suits every rank.

        Example:
            >>> torch.save({"model": model.state_dict(), "loader": loader.state_dict()}, "run.pt")
        """
        return self._schedule.state()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Make the next pass carry on from a saved place.

        Args:
            state: From `state_dict` of a loader with the same data, batching and number of ranks.

        Example:
            >>> torch.save({"loader": loader.state_dict()}, "run.pt")
            >>> loader.load_state_dict(torch.load("run.pt")["loader"])
        """
        self._schedule.load_state(state)

    def __getitems__(self, positions: list[int]) -> NoReturn:
        raise UsageError(NOT_A_DATASET)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if not isinstance(self.batch_sampler, ScheduleSampler):
            return super().__iter__()  # a framework has wrapped the sampler, and expects it to be used
        planned = self._schedule.position.planned
        return self._run_pass(chosen=planned if planned and planned.chosen else None)

    def _run_pass(self, chosen: EpochPass | None) -> Iterator[Any]:
        """Nothing starts before the first batch is asked for, since Lightning calls `iter` before `set_epoch`."""
        schedule = self._schedule
        rank = schedule.ranks.rank()
        world_size = schedule.ranks.world_size()
        running = schedule.begin(world_size, chosen)
        picks = schedule.batches(running, ranks=[rank], world_size=world_size)
        steps = len(schedule.steps(world_size))
        try:
            with self._reader() as reader, closing(reader.read(picks)) as batches:
                for batch in batches:
                    schedule.position.hand_out_batch(running, steps)
                    yield batch
        finally:
            schedule.position.end(running)

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        """A pass has its reader to itself, so that a peek cannot take the workers of a running epoch."""
        reader = self._idle_reader or Reader(self, self.dataset, persistent=self.persistent_workers)
        self._idle_reader = None
        try:
            yield reader
        finally:
            if self.persistent_workers:
                self._idle_reader = reader
