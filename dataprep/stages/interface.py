"""What the author of a pass writes against."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dataprep.stages.clip import Clip


@dataclass(frozen=True)
class Array:
    """The type of a column whose values are NumPy arrays or tensors.

    Args:
        per_second: The frames in a second, if the first axis is time. The loader then crops it with the audio.

    Example:
        >>> columns = {"codes": dataprep.Array(per_second=50), "embedding": dataprep.Array()}
    """

    per_second: float | None = None


class AnyPass:
    """What both kinds of pass declare. `Pass` explains each."""

    columns: Mapping[str, Any] = {}
    needs: Sequence[str] = ()
    sample_rate: int | None = None
    cache_version: int | str | None = None

    def load(self, device: str) -> None:
        """Load the model onto `device`: "cpu" in each worker, or "cuda" in one process for each GPU."""


class Pass(AnyPass, ABC):
    """Something that is found out about each clip. Name your subclass in a `[[passes]]` table of a pipeline.

    The table's other keys are given to `__init__`, which should be quick. Load a model in `load`.

    Attributes:
        columns: The type of each value that `run` gives: float, int, str, bool, a list of those, or an `Array`.
        needs: The fields that a result depends on, beside the samples.
        sample_rate: The rate at which it is given the audio. The default is the dataset's.
        batch_size: The most clips that `run` is given at once.
        cache_version: If this is set, only a change to it or to the arguments runs the pass again.

    Example:
        >>> class Peak(dataprep.Pass):
        ...     columns = {"peak": float}
        ...     def run(self, clips):
        ...         return [{"peak": abs(clip.audio.samples).max()} for clip in clips]
    """

    batch_size: int = 16

    @abstractmethod
    def run(self, clips: list[Clip]) -> list[dict[str, Any]]:
        """For each clip, in their order, a value or None for each column."""


class CorpusPass(AnyPass, ABC):
    """A pass that must see all clips to tell anything of one, as clustering does. It may read only what it `needs`."""

    @abstractmethod
    def run(self, clips: Collection[Clip]) -> Iterable[dict[str, Any]]:
        """As in `Pass`. The clips are sorted by id, and come from disk each time that they are gone through."""
