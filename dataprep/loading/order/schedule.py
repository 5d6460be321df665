"""The order of a loader's batches and its place in them.

Frameworks throw a loader away, and make their own from its dataset and its batch sampler. Both of those hold the
loader's one Schedule, so that nothing is lost.
"""

import warnings
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from dataprep.errors import UsageError
from dataprep.loading.order import frameworks
from dataprep.loading.order.balance import Balance
from dataprep.loading.order.mixing import Ints, Mix
from dataprep.loading.order.position import EpochPass, Position
from dataprep.loading.order.ranks import Ranks, agree_on_seed
from dataprep.loading.order.steps import Batching, Steps
from dataprep.loading.seeds import random_seed

# Version 2 added `rounded_shares` and `stretches`.
_STATE_VERSION = 2


class Pick(NamedTuple):
    """A clip to read. The epoch and the seed travel with it, so that they reach workers that are already running."""

    clip: int
    epoch: int
    seed: int


class Schedule:
    """`lengths`, `fingerprints` and `weights` have one entry for each dataset. A `balance` replaces `weights`."""

    def __init__(
        self,
        *,
        lengths: list[Ints],
        fingerprints: list[str],
        weights: list[float] | None,
        balance: Balance | None,
        batching: Batching,
        seed: int | None,
        ranks: Ranks,
    ) -> None:
        self.batching = batching
        self.ranks = ranks
        self.position = Position()
        self._given_seed = seed
        self._seed = random_seed() if seed is None else seed
        self._seed_is_shared = seed is not None
        self._lengths = lengths
        self._fingerprints = fingerprints
        self._weights = weights
        self._balance = balance
        self._world_size_of_state: int | None = None
        self._use_mix(rounded_shares=False)

    def _use_mix(self, *, rounded_shares: bool) -> None:
        self._rounded_shares = rounded_shares
        if self._balance:
            self.mix = Mix(self._lengths, self._balance.weights, groups=self._balance.groups)
        else:
            self.mix = Mix(self._lengths, self._weights, rounded_shares)
        self._steps_by_world_size: dict[int, Steps] = {}

    def steps(self, world_size: int) -> Steps:
        if world_size not in self._steps_by_world_size:
            self._steps_by_world_size[world_size] = Steps(self.mix, self.batching, world_size)
        return self._steps_by_world_size[world_size]

    def epoch(self) -> int:
        current = self.position.current
        if current is self.position.planned and current.chosen:
            return current.epoch
        is_finished = current.batches >= len(self.steps(self._world_size_in_use()))
        return current.epoch + 1 if is_finished else current.epoch

    def _world_size_in_use(self) -> int:
        return self._world_size_of_state or self.ranks.world_size()

    def set_epoch(self, epoch: int) -> None:
        if frameworks.is_counting_epochs():
            self.position.framework_starts_epoch(int(epoch), frameworks.lightning_epoch_length())
        else:
            self.position.set_epoch(int(epoch))

    def begin(self, world_size: int, chosen: EpochPass | None = None) -> EpochPass:
        """Start a pass, now that the number of ranks is certain."""
        resumes = (chosen or self.position.current).batches > 0
        if resumes and self._world_size_of_state not in (None, world_size):
            raise _does_not_fit(f"world_size {self._world_size_of_state}, not {world_size}")
        self._world_size_of_state = None
        return self.position.begin(len(self.steps(world_size)), chosen)

    def shared_seed(self, world_size: int) -> int:
        """With seed=None, each process has drawn its own seed, and they settle on one here."""
        if world_size > 1 and not self._seed_is_shared:
            self._seed = agree_on_seed(self._seed)
            self._seed_is_shared = True
        return self._seed

    def batches(self, started: EpochPass, *, ranks: list[int], world_size: int) -> Iterator[list[Pick]]:
        """The rest of a pass. At each step, it has one batch for each of `ranks`."""
        epoch = started.epoch
        seed = self.shared_seed(world_size)
        steps = self.steps(world_size).of_epoch(epoch, seed=seed, first_step=started.batches)
        return ([Pick(clip, epoch, seed) for clip in step[rank].tolist()] for step in steps for rank in ranks)

    def state(self) -> dict[str, Any]:
        current = self.position.current
        if current.rebuilt:
            raise UsageError(
                "this loader does not know its place, because a framework has rebuilt it and runs the copy. "
                "Save the epoch and the step yourself. To resume, call set_epoch and accelerator.skip_first_batches."
            )
        world_size = self._world_size_in_use()
        return {
            "version": _STATE_VERSION,
            "epoch": current.epoch,
            "batches": current.batches,
            "seed": self.shared_seed(world_size),
            "world_size": world_size,
            "rounded_shares": self._rounded_shares,
            **self._settings(),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        if state.get("version") not in (1, _STATE_VERSION):
            raise UsageError("this is not a loader's state, or it is from a newer dataprep. If so, upgrade dataprep.")
        if state["version"] == 1:
            state = {**state, "rounded_shares": self._weights is not None, "stretches": []}
        self._check_fit(state)

        self._seed = int(state["seed"])
        self._seed_is_shared = True
        self._world_size_of_state = int(state["world_size"])
        if state["rounded_shares"] != self._rounded_shares:
            self._use_mix(rounded_shares=state["rounded_shares"])
            self._report_datasets_never_drawn()
        self.position.resume(int(state["epoch"]), int(state["batches"]))

    def _settings(self) -> dict[str, Any]:
        stretches = list(self.batching.stretches)  # as it comes back from JSON
        weights = self._balance.description if self._balance else self._weights
        return {"data": self._fingerprints, "weights": weights, **asdict(self.batching), "stretches": stretches}

    def _check_fit(self, state: dict[str, Any]) -> None:
        expected = self._settings()
        if self._given_seed is not None:
            expected["seed"] = self._given_seed
        if not self.ranks.expects_group_of(state["world_size"]):
            expected["world_size"] = self.ranks.world_size()
        causes = {"data": "another dataset, or other filters", "stretches": "other changes of speed"}
        for key, value in expected.items():
            if state[key] != value:
                raise _does_not_fit(causes.get(key, f"{key} {state[key]}, not {value}"))

    def _report_datasets_never_drawn(self) -> None:
        for weight, share in zip(self._weights or [], self.mix.shares, strict=False):
            if weight and not share:
                warnings.warn(
                    f"This state comes from a run that rounded the weight {weight} to no clips, and it goes on so. "
                    "To draw that dataset at its rate, start at an epoch with set_epoch instead of loading the state.",
                    stacklevel=4,
                )


def _does_not_fit(cause: str) -> UsageError:
    return UsageError(
        f"this state was saved with {cause}, so its place means nothing here. "
        "Make the loader as before, or start at an epoch with set_epoch."
    )
