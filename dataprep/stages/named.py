"""The stage of a pass that the pipeline names in `[[passes]]`.

A result is cached by the clip's samples and the fields that the pass needs. If the pass has read any other field, the
result is that one clip's, and holds only while those fields stay as they are.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
from xxhash import xxh32_hexdigest

from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.execution.gpu_queue import load_on
from dataprep.execution.journal import Results
from dataprep.execution.networks import NetworkFailed
from dataprep.execution.tasks import KEY_LENGTH, Result, Task, Workplace, make_key
from dataprep.stages.clip_stage import ClipStage
from dataprep.stages.devices import ModelHost
from dataprep.stages.items import Item
from dataprep.stages.overview import Declaration, Overview
from dataprep.stages.pass_runner import MakePass, PassRunner
from dataprep.stages.values import PassError, Values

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
        self._out = out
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
        arguments = self._declaration, self._make, self.reader, self._out, self._folder
        self._run = load_on(workplace.device, PassRunner, *arguments, key=self._declaration.version)

    def run_group(self, tasks: list[Task[Row]]) -> list[Result]:
        """If this raises, the worker tries each clip alone."""
        # A GPU should not wait for files. On a CPU, a clip is read only if the pass asks for it.
        clips = [(task.input, self.reader.audio(task.input) if self.gpus else None) for task in tasks]
        try:
            found = self._run(clips)
        except NetworkFailed as error:
            if len(tasks) > 1:
                raise
            return [self._failure(tasks[0], str(error))]
        self._first_failures = None
        return [self._result(task, *one) for task, one in zip(tasks, found, strict=True)]

    def _result(self, task: Task[Row], values: list[Any], read: list[str]) -> Result:
        if read:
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


def host_of(declaration: Declaration, out: Path, device: str) -> ModelHost | None:
    if not declaration.runs_model:
        return None
    return ModelHost(device, out, identity=declaration.version, libraries=declaration.libraries)
