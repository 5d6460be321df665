"""The mean and deviation of modules' outputs."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from dataprep.training.gradients import tensors_in

Choice = str | type[nn.Module]


class ActivationStats:
    """Within `with`, gathers the outputs of modules chosen by type or by the end of their name; by default, the leaves.

    Of a tuple, the first floating-point tensor counts. Sums stay on the device until `collect`.
    """

    def __init__(self, model: nn.Module, modules: Choice | Iterable[Choice] | None = None) -> None:
        named = dict(model.named_modules())
        self._modules = {
            name: module
            for name, module in named.items()
            if modules is None and not any(True for _ in module.children())
        }
        for choice in [modules] if isinstance(modules, str | type) else modules or ():
            chosen = {name: module for name, module in named.items() if _is_chosen(name, module, choice)}
            if not chosen:
                raise ValueError(
                    f"the model has no module {choice!r}. Give a name from model.named_modules(), or a type."
                )
            self._modules |= chosen
        self._moments: dict[str, tuple[int, Tensor, Tensor]] = {}  # count, mean and variance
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
        count = tensor.numel()
        variance, mean = torch.var_mean(tensor.detach().float(), correction=0)
        if name in self._moments:  # pooled so, a large mean does not swamp a small deviation as sums of squares would
            earlier, earlier_mean, earlier_variance = self._moments[name]
            share, gap = count / (count + earlier), mean - earlier_mean
            variance = earlier_variance + share * (variance - earlier_variance) + share * (1 - share) * gap**2
            count, mean = count + earlier, earlier_mean + share * gap
        self._moments[name] = count, mean, variance

    def collect(self) -> dict[str, dict[str, float]]:
        """`{name: {"mean": ..., "std": ...}}` over all outputs since the last call, which are then forgotten."""
        moments, self._moments = self._moments, {}
        return {
            name: {"mean": float(mean), "std": float(variance.sqrt())} for name, (_, mean, variance) in moments.items()
        }


def _is_chosen(name: str, module: nn.Module, choice: Choice) -> bool:
    return f".{name}".endswith(f".{choice}") if isinstance(choice, str) else isinstance(module, choice)
