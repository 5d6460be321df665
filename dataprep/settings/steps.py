"""Find the function that a step names, and check its arguments before any work."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_type_hints

import msgspec

from dataprep.errors import DataprepError, UsageError, suggestion
from dataprep.settings.schema import Step
from dataprep.settings.step_modules import import_step_module


@dataclass(frozen=True)
class BoundStep:
    name: str
    function: Callable[..., Any]
    arguments: dict[str, Any]
    returns: type
    version: str = ""  # a hash of the file that holds a user's step, so that an edit redoes its results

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


class StepError(DataprepError):
    """A bug in a step, which stops the run."""


def bind(
    step: Step,
    *,
    built_in: Mapping[str, Callable[..., Any]],
    returns: type,
    folders: Sequence[str],
    from_file: bool = False,
) -> BoundStep:
    """`folders` and `from_file` are for a user's own step, as in `import_step_module`."""
    arguments = dict(step)
    name = arguments.pop("use", None)
    if not isinstance(name, str):
        raise UsageError('a step has no name. Add one, as in use = "my_module:my_function".')
    if name in built_in:
        function, version = built_in[name], ""
    elif ":" in name:
        function, version = _import(name, folders, from_file)
    else:
        others = suggestion(name, built_in) if built_in else ""
        raise UsageError(f"there is no step {name!r}. {others} Name your own as my_module:my_function.")
    check_arguments(f"the step {name}", function, arguments, leading=1)
    return BoundStep(name, function, arguments, returns, version)


def _import(name: str, folders: Sequence[str], from_file: bool) -> tuple[Callable[..., Any], str]:
    module_name, _, attribute = name.partition(":")
    try:
        module, version = import_step_module(module_name, folders, from_file=from_file)
        function = getattr(module, attribute)
    except Exception as error:
        raise UsageError(
            f"the step {name} cannot be loaded: {error!r}. Keep its module beside the pipeline file, or install it."
        ) from error
    if not callable(function):
        raise UsageError(f"the step {name} is not a function. Name one that takes and returns one value.")
    return function, version


def check_arguments(name: str, function: Callable[..., Any], arguments: dict[str, Any], *, leading: int) -> None:
    """`function` may be a class. We give it `leading` arguments of our own before these."""
    signature = inspect.signature(function)
    try:
        signature.bind(*[None] * leading, **arguments)
    except TypeError as error:
        accepted = list(signature.parameters)[leading:]
        unknown = next((key for key in arguments if key not in accepted), None)
        hint = suggestion(unknown, accepted) if unknown and accepted else ""
        raise UsageError(f"{name} cannot be called so: {error}. {hint}") from None
    annotated = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
    for key, value in arguments.items():
        with suppress(KeyError, NameError, TypeError):  # no annotation, or one that TOML cannot express
            try:
                msgspec.convert(value, get_type_hints(annotated, include_extras=True)[key])
            except msgspec.ValidationError as error:
                raise UsageError(f"{key} = {value!r} in {name} is wrong: {error}.") from None
