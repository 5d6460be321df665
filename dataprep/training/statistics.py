"""The mean and deviation of modules' outputs."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from dataprep.training.gradients import tensors_in

Choice = str | type[nn.Module]


class _Moments(NamedTuple):
    size: int
    mean: Tensor
    variance: Tensor


class ActivationStats:
    """Measures the outputs of a model's modules while a `with` block runs. Only `collect` waits for the device.

    If a module returns several tensors, the first floating-point one counts.

    Args:
        model: Any module.
        modules: The modules to watch, by type or by the end of their name. By default, all that have no submodules.

    Example:
        >>> with training.ActivationStats(model, ["encoder", torch.nn.Conv1d]) as activations:
        ...     output = model(audio)
        >>> list(activations.collect())
        ['encoder', 'decoder']
    """

    def __init__(self, model: nn.Module, modules: Choice | Iterable[Choice] | None = None) -> None:
        self._modules = _chosen_modules(model, modules)
        self._moments: dict[str, _Moments] = {}
        self._handles: list[RemovableHandle] = []

    def __enter__(self) -> Self:
        if self._handles:
            raise RuntimeError("this ActivationStats is already in use")
        self._handles = [
            module.register_forward_hook(partial(self._add, name)) for name, module in self._modules.items()
        ]
        return self

    def __exit__(self, *error: object) -> None:
        while self._handles:
            self._handles.pop().remove()

    def _add(self, name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        tensor = next((tensor for tensor in tensors_in(output) if tensor.is_floating_point()), None)
        if tensor is None or not tensor.numel():
            return
        variance, mean = torch.var_mean(tensor.detach().float(), correction=0)
        moments = _Moments(size=tensor.numel(), mean=mean, variance=variance)
        if name in self._moments:
            moments = _pooled(self._moments[name], moments)
        self._moments[name] = moments

    def collect(self) -> dict[str, dict[str, float]]:
        """Return each module's mean and standard deviation over its outputs since the last call, and start afresh.

        Example:
            >>> with training.ActivationStats(model, "encoder") as activations:
            ...     output = model(audio)
            >>> list(activations.collect()["encoder"])
            ['mean', 'std']
        """
        statistics = {
            name: {"mean": float(moments.mean), "std": float(moments.variance.sqrt())}
            for name, moments in self._moments.items()
        }
        self._moments = {}
        return statistics


def _pooled(old: _Moments, new: _Moments) -> _Moments:
    """This avoids sums of squares, in which a large mean would swamp a small deviation."""
    size = old.size + new.size
    share = new.size / size
    gap = new.mean - old.mean
    variance = old.variance + share * (new.variance - old.variance) + share * (1 - share) * gap**2
    return _Moments(size=size, mean=old.mean + share * gap, variance=variance)


def _chosen_modules(model: nn.Module, choices: Choice | Iterable[Choice] | None) -> dict[str, nn.Module]:
    named = dict(model.named_modules())
    if choices is None:
        return {name: module for name, module in named.items() if not list(module.children())}
    if isinstance(choices, str | type):
        choices = [choices]
    chosen = {}
    for choice in choices:
        matches = {name: module for name, module in named.items() if _is_chosen(name, module, choice)}
        if not matches:
            raise ValueError(f"the model has no module {choice!r}. Give a name from model.named_modules(), or a type.")
        chosen.update(matches)
    return chosen


def _is_chosen(name: str, module: nn.Module, choice: Choice) -> bool:
    if isinstance(choice, str):
        return f".{name}".endswith(f".{choice}")
    return isinstance(module, choice)
