"""Which shard does what. It depends on the plan alone, not on what is done, so tasks that start hours apart agree."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

_LARGE_FOR_EACH_SHARD = 16


class Portion(NamedTuple):
    """Work that one shard must do whole: a recording, or those of a pack."""

    cost: int
    has_turn: bool = False
    items: int = 1


def assign_shards(portions: Callable[[], Iterable[Portion]], shards: int) -> Iterator[tuple[Portion, int]]:
    """Each portion with its shard. `portions` goes through the plan anew on each call, so little of it is held.

    Those that have a turn are cut into one stretch for each shard, so that few shards read each archive. Then the
    largest of the others, and at last the rest, each go to the shard that has the least so far.
    """
    in_turn = 0
    large: list[tuple[int, int]] = []  # the cost, and the number negated
    for number, portion in enumerate(portions()):
        if portion.has_turn:
            in_turn += portion.cost
        elif len(large) < _LARGE_FOR_EACH_SHARD * shards:
            heapq.heappush(large, (portion.cost, -number))
        elif portion.cost > large[0][0]:
            heapq.heapreplace(large, (portion.cost, -number))

    taken = [0] * shards
    if in_turn:
        stretches = _Stretches(in_turn, shards)
        for portion in portions():
            if portion.has_turn:
                taken[stretches.give(portion.cost)] += portion.cost
    loads = _Loads(taken)
    owners_of_large = {-negated: loads.give(cost) for cost, negated in sorted(large, reverse=True)}

    stretches = _Stretches(in_turn, shards)
    for number, portion in enumerate(portions()):
        if number in owners_of_large:
            yield portion, owners_of_large[number]
        else:
            yield portion, (stretches if portion.has_turn else loads).give(portion.cost)


class _Stretches:
    def __init__(self, total: int, shards: int) -> None:
        self._total = total
        self._shards = shards
        self._given = 0

    def give(self, cost: int) -> int:
        middle = self._given + cost // 2
        self._given += cost
        return middle * self._shards // (self._total + 1)


class _Loads:
    def __init__(self, taken: list[int]) -> None:
        self._heap = sorted((load, shard) for shard, load in enumerate(taken))

    def give(self, cost: int) -> int:
        load, shard = self._heap[0]
        heapq.heapreplace(self._heap, (load + cost, shard))
        return shard
