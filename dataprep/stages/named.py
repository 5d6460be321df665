"""The stage of a pass that the pipeline names in `[[passes]]`.

A result is cached by the clip's samples and the fields that the pass needs. If the pass has read any other field, the
result is that one clip's, and holds only while those fields stay as they are.
"""

import errno
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from xxhash import xxh32_hexdigest

from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError, PlanOutdated
from dataprep.execution.journal import Results
from dataprep.execution.tasks import KEY_LENGTH, Result, Task, Workplace, make_key
from dataprep.stages.clip import OF_THE_SAMPLES, Clip, DamagedClip
from dataprep.stages.clip_stage import ClipStage
from dataprep.stages.declaration import declare, describe_error, in_folder
from dataprep.stages.devices import ModelHost
from dataprep.stages.interface import AnyPass, Pass
from dataprep.stages.items import Item
from dataprep.stages.overview import Declaration, Overview
from dataprep.stages.values import PassError, Values
from dataprep.wording import count

MakePass = Callable[[], AnyPass]

_MOST_FAILURES_AT_FIRST = 32


class Found(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    values: list[Any]
    read: list[str] = []  # the fields that it read without saying so
    read_key: str = ""  # stands for their values
    failure: str = ""
    plan: str = ""  # a failure holds for one plan, so that the next run tries again


decode_found = msgspec.json.Decoder(Found).decode
_encode = msgspec.json.Encoder().encode


class NamedStage(ClipStage):
    def __init__(self, declaration: Declaration, make: MakePass, overview: Overview, out: Path, device: str) -> None:
        super().__init__(overview, out, rate=declaration.sample_rate, host=host_of(declaration, out, device))
        self.name = declaration.stage_name
        self.doing = f"Running {declaration.use} on"
        self.done = f"run through {declaration.use}"
        self.group_size = declaration.batch_size
        self._declaration = declaration
        self._make = make
        self._plan = overview.id
        self._folder = overview.request.recipe.folders()[-1]
        self._values = Values(declaration, out)
        self._can_apply_in_workers = overview.request.recipe.pipeline.cut.method == "none"
        self._first_failures: int | None = 0  # None once it is known to work on some clip

    def key_of(self, row: Row) -> str:
        """Its start stands for what is declared, and its last eight digits for the clip's name."""
        needs = self._declaration.needs
        declared = make_key(self._declaration.version, row.checksum, needs and self.reader.identities(row, needs))
        return declared[:-8] + xxh32_hexdigest(f"{row.id}\0{row.source}".encode())

    def keys_to_read(self, task_keys: Collection[str]) -> Collection[str]:
        return {*task_keys, *map(_shared, task_keys)}

    def is_pending(self, task: Task[Row], results: Results) -> bool:
        return self._found(task.input, task.key, results) is None

    def can_apply_in_workers(self) -> bool:
        return self._can_apply_in_workers

    def record(self, item: Item, row: Row, key: str, results: Results) -> None:
        found = self._found(row, key, results)
        if found is None:
            raise DataprepError(f"the arrays of {row.id} were deleted during the run. Run the same command again.")
        if found.failure:
            item.failures = {**(item.failures or {}), row.id: f"the pass {self._declaration.use} {found.failure}"}
        else:
            self._values.write_into(row, found.values)

    def _found(self, row: Row, key: str, results: Results) -> Found | None:
        for result in filter(None, (results.get(_shared(key)), results.get(key))):
            try:
                found = decode_found(result)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            if found.failure:
                return found if found.plan == self._plan else None
            is_current = not found.read or found.read_key == self._read_key(row, found.read)
            if is_current and self._values.are_stored(found.values):
                return found
        return None

    def _read_key(self, row: Row, names: list[str]) -> str:
        return make_key(self.reader.identities(row, names))

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        with in_folder(self._folder):
            loaded = load_pass(self._declaration, self._make, self.host)
        assert isinstance(loaded, Pass)
        self._pass = loaded

    def run_group(self, tasks: list[Task[Row]]) -> list[Result]:
        """If this raises, the worker tries each clip alone."""
        try:
            with in_folder(self._folder):
                results = self._run(tasks)
        except (Exception, SystemExit) as error:
            if len(tasks) > 1 or _is_beyond_the_clip(error):
                raise
            return [self._failure(tasks[0], f"raised {describe_error(error)}")]
        self._first_failures = None
        return results

    def _run(self, tasks: list[Task[Row]]) -> list[Result]:
        clips = [Clip(task.input, self.reader) for task in tasks]
        returned: Any = self._pass.run(list(clips))
        what = type(returned).__name__
        if isinstance(returned, Iterable) and not isinstance(returned, Mapping):
            # Each is stored as it comes, since a generator may fill one buffer again and again.
            found = iter(returned)
            results = [self._result(*each) for each in zip(tasks, clips, found, strict=False)]
            number = len(results) + sum(1 for _ in found)
            if number == len(tasks):
                return results
            what = count(number, "result")
        raise PassError(
            f"for a batch of {len(clips)} that begins with the clip {tasks[0].name}, the pass "
            f"{self._declaration.use} returned {what}, and not a list with a dict for each clip"
        )

    def _result(self, task: Task[Row], clip: Clip, returned: Any) -> Result:
        values = self._values.checked(returned, task.input)
        if read := sorted(clip.fields.read.difference(OF_THE_SAMPLES, self._declaration.needs)):
            return Result(_encode(Found(values, read, self._read_key(task.input, read))))
        return Result(_encode(Found(values)), key=_shared(task.key))

    def _failure(self, task: Task[Row], failure: str) -> Result:
        if task.earlier is not None:
            self._first_failures = None
        elif self._first_failures is not None:
            self._first_failures += 1
            if self._first_failures > _MOST_FAILURES_AT_FIRST:
                raise PassError(
                    f"the pass {self._declaration.use} has failed on every clip so far. On {task.name}, it {failure}. "
                    "Correct the pass. If only these clips are at fault, run again to go on without them."
                )
        return Result(_encode(Found([], failure=failure, plan=self._plan)))

    def result_of_crash(self, task: Task[Row]) -> bytes:
        return _encode(Found([], failure="crashed its worker twice", plan=self._plan))


def _shared(key: str) -> str:
    """The key of a result that holds for any clip with these samples and needed fields."""
    return key[:-8].ljust(KEY_LENGTH, "0")


def _is_beyond_the_clip(error: BaseException) -> bool:
    is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return is_full or isinstance(error, DataprepError | DamagedClip | MemoryError)


def host_of(declaration: Declaration, out: Path, device: str) -> ModelHost | None:
    if not declaration.runs_model:
        return None
    return ModelHost(device, out, identity=declaration.version, libraries=declaration.libraries)


def load_pass(declaration: Declaration, make: MakePass, host: ModelHost | None) -> AnyPass:
    made = make()
    if declare(declaration.step, made).version != declaration.version:
        raise PlanOutdated(f"the pass {declaration.use} was edited after the work was planned. Run the command again.")
    try:
        made.load(host.device if host else "cpu")
    except (Exception, SystemExit) as error:
        raise PassError(f"the pass {declaration.use} raised {describe_error(error)} in `load`. Correct it.") from None
    return made
