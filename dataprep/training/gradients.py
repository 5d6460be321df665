"""Measuring and clipping gradients."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from dataprep.training.parts import Part, parameters_of


def _norm(gradient: Tensor, p: float) -> Tensor:
    values = gradient.coalesce().values() if gradient.is_sparse else gradient.detach()
    if not values.numel():
        return torch.zeros((), device=values.device)
    # The square of a half-precision 300 is already infinite.
    norm: Tensor = torch.linalg.vector_norm(values, p, dtype=torch.promote_types(values.dtype, torch.float32))
    return norm


def _total_norm(gradients: Sequence[Tensor], p: float) -> float:
    norms = [_norm(gradient, p).to(gradients[0].device) for gradient in gradients]
    return float(torch.linalg.vector_norm(torch.stack(norms).cpu().double(), p)) if norms else 0.0


def _parameters(model_or_parameters: nn.Module | Tensor | Iterable[Tensor]) -> list[Tensor]:
    if isinstance(model_or_parameters, nn.Module):
        return list(model_or_parameters.parameters())
    return (
        [model_or_parameters] if isinstance(model_or_parameters, Tensor) else list(dict.fromkeys(model_or_parameters))
    )


def grad_norm(model: nn.Module | Iterable[Tensor], p: float = 2) -> float:
    """The p-norm of all gradients as one vector. Parameters without one count as zero."""
    return _total_norm([tensor.grad for tensor in _parameters(model) if tensor.grad is not None], float(p))


def grad_norms(model: nn.Module, p: float = 2, per_element: bool = False) -> dict[str, float]:
    """The norm of each parameter that has a gradient, divided by its size if `per_element`."""
    return {
        name: float(_norm(tensor.grad, float(p))) / (max(tensor.numel(), 1) if per_element else 1)
        for name, tensor in model.named_parameters()
        if tensor.grad is not None
    }


def tensors_in(output: Any) -> Iterator[Tensor]:
    if isinstance(output, Tensor):
        yield output
    elif isinstance(output, Mapping | list | tuple):
        for item in output.values() if isinstance(output, Mapping) else output:
            yield from tensors_in(item)


@contextmanager
def retain_grads(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collect each submodule's latest output by name, so that it has a `.grad` after `backward`.

    Parameters keep their gradients anyway: it is intermediate outputs that lose them. Of several, the first is kept.
    """
    outputs: dict[str, Tensor] = {}
    names = {module: name for name, module in model.named_modules()}

    def keep(module: nn.Module, inputs: Any, output: Any) -> None:
        if (tensor := next((tensor for tensor in tensors_in(output) if tensor.requires_grad), None)) is not None:
            tensor.retain_grad()
            outputs[names[module]] = tensor

    handles = [module.register_forward_hook(keep) for module in names]
    try:
        yield outputs
    finally:
        for handle in handles:
            handle.remove()


def clip_gradients(
    model_or_parameters: nn.Module | Tensor | Iterable[Tensor], max_norm: float, exclude: Part | Iterable[Part] = ()
) -> tuple[float, bool]:
    """Scale gradients to at most `max_norm`, and return their norm before that and whether to skip the step.

    If any gradient is NaN or infinite, even an excluded one, the step is to be skipped and nothing is touched.
    With a GradScaler, call `scaler.unscale_(optimizer)` first.
    """
    if not max_norm > 0:
        raise ValueError(f"max_norm must be above 0, not {max_norm}. Use math.inf to measure without clipping.")
    excluded = parameters_of(exclude, model_or_parameters if isinstance(model_or_parameters, nn.Module) else None)
    clipped: list[Tensor] = []
    spared: list[Tensor] = []
    for parameter in _parameters(model_or_parameters):
        if parameter.grad is not None:
            (spared if parameter in excluded else clipped).append(parameter.grad)
    norm = _total_norm(clipped, 2)
    skip = not math.isfinite(norm + _total_norm(spared, 2))
    if not skip and norm > max_norm:
        for gradient in clipped:
            gradient.detach().mul_(max_norm / norm)
    return norm, skip


def discriminator_weights(
    real: Sequence[Sequence[Tensor]], generated: Sequence[Sequence[Tensor]], alpha: float
) -> list[Tensor]:
    """For each discriminator's list of outputs, exp(alpha * (real[-1] - generated[-1])), as a constant.

    The exponent is capped at 40, so that the weights and a loss made with them stay finite in float32.
    """
    weights = []
    for real_outputs, generated_outputs in zip(real, generated, strict=True):
        dtype = torch.promote_types(real_outputs[-1].dtype, torch.float32)
        gap = real_outputs[-1].detach().to(dtype) - generated_outputs[-1].detach().to(dtype)
        weights.append((alpha * gap).clamp(max=40).exp())
    return weights
