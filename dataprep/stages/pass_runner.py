"""Load a named pass and run it: in a worker, or in the process of a GPU."""

import errno
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from dataprep.audio.records import Audio
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError, PlanOutdated
from dataprep.execution.networks import Network, NetworkFailed
from dataprep.stages.clip import OF_THE_SAMPLES, Clip, ClipReader, DamagedClip
from dataprep.stages.declaration import declare, describe_error, in_folder
from dataprep.stages.interface import AnyPass, Pass
from dataprep.stages.overview import Declaration
from dataprep.stages.values import PassError, Values
from dataprep.wording import count

MakePass = Callable[[], AnyPass]
Given = tuple[Row, Audio | None]  # with its audio, if that has been read
Returned = tuple[list[Any], list[str]]  # the values, and the fields that were read though they are not in `needs`


class PassRunner(Network[Given, Returned]):
    def __init__(
        self, declaration: Declaration, make: MakePass, reader: ClipReader, out: Path, folder: str, device: str
    ) -> None:
        self.batch_size = declaration.batch_size
        self._declaration = declaration
        self._reader = reader
        self._values = Values(declaration, out)
        self._folder = folder
        with in_folder(folder):
            loaded = load_pass(declaration, make, device)
        assert isinstance(loaded, Pass)
        self._pass = loaded

    def size_of(self, one: Given) -> int:
        """On a GPU, no clip over a second is padded to more than twice its length."""
        row, audio = one
        return 1 if audio is None else 1 << math.ceil(math.log2(max(1, row.duration)))

    def run(self, batch: list[Given]) -> list[Returned]:
        try:
            with in_folder(self._folder):
                return self._run([Clip(row, self._reader, audio) for row, audio in batch])
        except (Exception, SystemExit) as error:
            if _is_beyond_the_clip(error):
                raise
            raise NetworkFailed(f"raised {describe_error(error)}") from None

    def _run(self, clips: list[Clip]) -> list[Returned]:
        returned: Any = self._pass.run(list(clips))
        what = type(returned).__name__
        if isinstance(returned, Iterable) and not isinstance(returned, Mapping):
            # Each is stored as it comes, since a generator may fill one buffer again and again.
            found = iter(returned)
            results = [self._checked(clip, one) for clip, one in zip(clips, found, strict=False)]
            number = len(results) + sum(1 for _ in found)
            if number == len(clips):
                return results
            what = count(number, "result")
        raise PassError(
            f"for a batch of {len(clips)} that begins with the clip {clips[0]._row.id}, the pass "
            f"{self._declaration.use} returned {what}, and not a list with a dict for each clip"
        )

    def _checked(self, clip: Clip, found: Any) -> Returned:
        values = self._values.checked(found, clip._row)
        return values, sorted(clip.fields.read.difference(OF_THE_SAMPLES, self._declaration.needs))


def load_pass(declaration: Declaration, make: MakePass, device: str) -> AnyPass:
    made = make()
    if declare(declaration.step, made).version != declaration.version:
        raise PlanOutdated(f"the pass {declaration.use} was edited after the work was planned. Run the command again.")
    try:
        made.load(device)
    except (Exception, SystemExit) as error:
        raise PassError(f"the pass {declaration.use} raised {describe_error(error)} in `load`. Correct it.") from None
    return made


def _is_beyond_the_clip(error: BaseException) -> bool:
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return is_full or isinstance(error, DataprepError | DamagedClip | MemoryError)
