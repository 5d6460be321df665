"""Find the function that a step names, and check its arguments before any work."""

import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import xxhash

from dataprep.errors import DataprepError, UsageError, suggestion
from dataprep.settings.schema import Step


@dataclass(frozen=True)
class BoundStep:
    name: str
    function: Callable[..., Any]
    arguments: dict[str, Any]
    returns: type

    def __call__(self, value: Any) -> Any:
        try:
            result = self.function(value, **self.arguments)
        except MemoryError:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise StepError(f"the step {self.name} raised {error!r} at {place.filename}:{place.lineno}") from error
        if not isinstance(result, self.returns):
            raise StepError(f"the step {self.name} returned {type(result).__name__}, not {self.returns.__name__}")
        return result

    def version(self) -> str:
        """Changes when the user edits the file that holds their step, so that its results are redone."""
        if ":" not in self.name:
            return ""
        path = sys.modules[self.name.partition(":")[0]].__file__
        return xxhash.xxh3_64_hexdigest(Path(path).read_bytes()) if path else ""


class StepError(DataprepError):
    """A bug in a step, which stops the run."""


def bind(step: Step, built_in: Mapping[str, Callable[..., Any]], returns: type, folder: str) -> BoundStep:
    """`folder` holds the pipeline file: the user's modules are looked for there and in the current folder."""
    arguments = dict(step)
    name = arguments.pop("use", None)
    if not isinstance(name, str):
        raise UsageError('a step has no name. Add one, as in use = "my_module:my_function".')
    if ":" not in name and name not in built_in:
        others = suggestion(name, built_in) if built_in else ""
        raise UsageError(f"there is no step {name!r}. {others} Name your own as my_module:my_function.")
    function = built_in.get(name) or _import(name, folder)
    _check_arguments(name, function, arguments)
    return BoundStep(name, function, arguments, returns)


def _import(name: str, folder: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    sys.path.extend(place for place in (folder, os.getcwd()) if place not in sys.path)
    importlib.invalidate_caches()
    try:
        function: Callable[..., Any] = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise UsageError(
            f"the step {name} cannot be loaded: {error!r}. Keep its module beside the pipeline file, or install it."
        ) from error
    if not callable(function):
        raise UsageError(f"the step {name} is not a function. Name one that takes and returns one value.")
    return function


def _check_arguments(name: str, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(None, **arguments)
    except TypeError as error:
        accepted = list(signature.parameters)[1:]
        unknown = next((key for key in arguments if key not in accepted), None)
        hint = suggestion(unknown, accepted) if unknown and accepted else ""
        raise UsageError(f"the step {name} cannot be called so: {error}. {hint}") from None
    for key, value in arguments.items():
        with suppress(KeyError, NameError, TypeError):  # no annotation, or one that TOML cannot express
            try:
                msgspec.convert(value, get_type_hints(function, include_extras=True)[key])
            except msgspec.ValidationError as error:
                raise UsageError(f"{key} = {value!r} in the step {name} is wrong: {error}.") from None
