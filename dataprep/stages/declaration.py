"""Find the pass that a `[[passes]]` table names, and check what it declares before any work."""

import inspect
import math
import os
import re
import sys
import traceback
from collections.abc import Mapping
from contextlib import AbstractContextManager, chdir, nullcontext
from types import ModuleType, NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import msgspec
from msgspec.structs import replace

from dataprep.audio.records import MAX_RATE, MIN_RATE
from dataprep.dataset.columns import Column, Columns
from dataprep.errors import DataprepError, UsageError, suggestion
from dataprep.execution.tasks import make_key
from dataprep.settings.schema import Step
from dataprep.settings.step_modules import import_step_module
from dataprep.settings.steps import check_arguments
from dataprep.stages.interface import AnyPass, Array, CorpusPass, Pass
from dataprep.stages.overview import Declaration
from dataprep.stages.source_code import read_source

_PLAIN_TYPES = (float, int, str, bool)
_NOT_THE_AUTHORS = re.compile("/(site-packages|dataprep/stages)/")
_COLUMN_NAME = re.compile(r"[^\W\d]\w{0,99}")

_being_imported: list[str] = []


def make_pass(step: Step, folders: list[str], built_in: Mapping[str, str], *, from_file: bool = False) -> AnyPass:
    """`built_in` has the "module:Class" of each pass that is known by a name alone."""
    arguments = dict(step)
    use = arguments.pop("use", None)
    if not isinstance(use, str):
        raise UsageError('a pass has no name. Add one, as in use = "my_module:MyPass".')
    kind = _find_class(use, folders, built_in, from_file)
    check_arguments(f"the pass {use}", kind, arguments, leading=0)
    try:
        with in_folder(folders[-1]):
            return kind(**arguments)
    except (Exception, SystemExit) as error:
        if use in built_in and isinstance(error, DataprepError):  # it is about a setting, and not the user's code
            raise
        raise UsageError(f"the pass {use} raised {describe_error(error)} as it was made. Correct it.") from error


def in_folder(folder: str) -> AbstractContextManager[None]:
    """A pass runs where `prepare` was given, so that its relative paths mean the same in every later update."""
    return chdir(folder) if folder != os.getcwd() and os.path.isdir(folder) else nullcontext()


def _find_class(use: str, folders: list[str], built_in: Mapping[str, str], from_file: bool) -> type[AnyPass]:
    module_name, colon, attribute = built_in.get(use, use).partition(":")
    if not colon:
        others = f"{suggestion(use, built_in)} " if built_in else ""
        raise UsageError(f"there is no pass {use!r}. {others}Name your own as my_module:MyPass.")
    module = _import(use, module_name, folders, from_file=from_file and use not in built_in)
    kind = getattr(module, attribute, None)
    if kind is None:
        raise UsageError(
            f"the pass {use} is not in {getattr(module, '__file__', module_name)}. Check the name of the class. "
            "If that is not your file, rename yours: an installed module comes first."
        )
    if not (isinstance(kind, type) and issubclass(kind, Pass | CorpusPass)):
        raise UsageError(f"{use} is not a pass. Make it a subclass of dataprep.Pass.")
    if inspect.isabstract(kind):
        raise UsageError(f"the pass {use} has no method `run`. Add one that takes clips and returns a dict for each.")
    return kind


def _import(use: str, name: str, folders: list[str], *, from_file: bool) -> ModuleType:
    if _being_imported:
        raise UsageError(f'importing {_being_imported[0]} starts a run. Put that under `if __name__ == "__main__":`.')
    _being_imported.append(name)
    try:
        with in_folder(folders[-1]):
            return import_step_module(name, folders, from_file=from_file)[0]
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        remedy = (
            "Leave out the .py." if name.endswith(".py") else "Keep its module beside the pipeline file, or install it."
        )
        raise UsageError(f"the pass {use} cannot be loaded: {error!r}. {remedy}") from error
    finally:
        _being_imported.pop()


def declare(step: Step, made: AnyPass) -> Declaration:
    use = step["use"]
    needs = [made.needs] if isinstance(made.needs, str) else made.needs
    batch_size = made.batch_size if isinstance(made, Pass) else 1
    _require(isinstance(needs, list | tuple) and all(isinstance(name, str) for name in needs), use, "needs", needs)
    _require(isinstance(batch_size, int) and batch_size > 0, use, "batch_size", batch_size)
    rate = made.sample_rate
    _require(rate is None or (isinstance(rate, int) and MIN_RATE <= rate <= MAX_RATE), use, "sample_rate", rate)
    source = read_source(type(made))
    # An inherited one would hide each edit of the subclass.
    stated = (vars(type(made)) | getattr(made, "__dict__", {})).get("cache_version")
    code = source.checksum if stated is None else str(stated)
    columns = _columns(use, made.columns, tuple(needs))
    # What is only shown, such as a unit, is left out, so that a release may add to it.
    shapes = {name: (column.type, column.per_second) for name, column in columns.items()}
    version = make_key(code, msgspec.json.encode(step, order="sorted").decode(), shapes, needs, rate)
    return Declaration(
        step=step,
        version=version,
        columns={name: replace(column, made_by=f"{use}@{version[:8]}") for name, column in columns.items()},
        needs=list(needs),
        sample_rate=rate,
        batch_size=batch_size,
        runs_model=type(made).load is not AnyPass.load,
        is_corpus_wide=isinstance(made, CorpusPass),
        libraries=sorted(source.imports - {"dataprep", *sys.stdlib_module_names}),
    )


def _require(is_right: bool, use: str, name: str, value: object) -> None:
    examples = {"needs": '["text"]', "batch_size": "16", "sample_rate": "16000", "columns": '{"score": float}'}
    if not is_right:
        raise UsageError(f"the pass {use} cannot have {name} = {value!r}. Write it as in {name} = {examples[name]}.")


def _columns(use: str, declared: Any, needs: tuple[str, ...]) -> Columns:
    _require(isinstance(declared, Mapping) and bool(declared), use, "columns", declared)
    columns = {}
    for name, kind in declared.items():
        if not (isinstance(name, str) and _COLUMN_NAME.fullmatch(name)):
            raise UsageError(f"the pass {use} cannot name a column {name!r}. Use letters, digits and underscores.")
        column = _column(kind)
        if column is None:
            raise UsageError(
                f"the column {name} of the pass {use} cannot be of the type {kind!r}. Use float, int, str, bool, "
                "list, a list of one of those such as list[str], dataprep.Array() or dataprep.Array(per_second=50)."
            )
        columns[name] = replace(column, needs=needs)
    return columns


def _column(kind: Any) -> Column | None:
    if get_origin(kind) in (Union, UnionType) and len(others := set(get_args(kind)) - {NoneType}) == 1:
        return _column(others.pop())  # any value may be None
    if isinstance(kind, Column):
        return kind
    if kind is Array or isinstance(kind, Array):
        rate = kind.per_second
        if rate is None:
            return Column("array")
        return Column("array", float(rate)) if isinstance(rate, int | float) and 0 < rate < math.inf else None
    if kind in (*_PLAIN_TYPES, list):
        return Column(kind.__name__)
    if get_origin(kind) is list:
        item = get_args(kind)[0]
        name: Any = f"list[{item.__name__}]" if item in _PLAIN_TYPES else "list"
        return Column(name)
    return None


def describe_error(error: BaseException) -> str:
    """With the last place that is in no installed library, which is the one that its author can change."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not _NOT_THE_AUTHORS.search(frame.filename)]
    place = (own or frames)[-1]
    return f"{error!r} at {place.filename}:{place.lineno}"
