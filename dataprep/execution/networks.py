"""What a device runs, and the batches in which it does so."""

import math
import re
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

# As PyTorch, cuBLAS, JAX and ONNX Runtime say it.
_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED|RESOURCE_EXHAUSTED|Failed to allocate memory")


class NetworkFailed(Exception):
    """Says what a network did, as in "raised ValueError() at model.py:12"."""


class Network(ABC, Generic[In, Out]):
    """A loaded model. On a GPU, its inputs and outputs are pickled on their way from and to the workers."""

    batch_size = 1  # the most inputs at once
    room = math.inf  # and the most that their sizes may add up to

    def size_of(self, one: In) -> int:
        """How much memory an input takes, in any unit. Those of a batch have one size."""
        return 1

    @abstractmethod
    def run(self, batch: list[In]) -> list[Out]: ...

    def __call__(self, inputs: list[In]) -> list[Out]:
        """Run any number of inputs. A batch for which the memory is too small is halved, as are all later ones."""
        places_by_size: dict[int, list[int]] = {}
        for place, one in enumerate(inputs):
            places_by_size.setdefault(self.size_of(one), []).append(place)
        outputs: dict[int, Out] = {}
        for size, waiting in places_by_size.items():
            while waiting:
                places = waiting[: max(1, int(min(self.batch_size, self.room / size)))]
                try:
                    outputs.update(zip(places, self.run([inputs[place] for place in places]), strict=True))
                    del waiting[: len(places)]
                except Exception as error:
                    if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
                        raise
                    if len(places) == 1:
                        raise MemoryError from None
                    self.room = size * (len(places) // 2)
        return [outputs[place] for place in range(len(inputs))]
