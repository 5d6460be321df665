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
    if not gradients:
        return 0.0
    device = gradients[0].device
    norms = torch.stack([_norm(gradient, p).to(device) for gradient in gradients])
    return float(torch.linalg.vector_norm(norms.cpu().double(), p))


def _parameters(model_or_parameters: nn.Module | Tensor | Iterable[Tensor]) -> list[Tensor]:
    if isinstance(model_or_parameters, nn.Module):
        return list(model_or_parameters.parameters())
    if isinstance(model_or_parameters, Tensor):
        return [model_or_parameters]
    return list(dict.fromkeys(model_or_parameters))  # each one once


def grad_norm(model: nn.Module | Iterable[Tensor], p: float = 2) -> float:
    """Return the norm of all gradients, taken as one vector and computed in at least float32.

    Args:
        model: A model, or parameters. Those without a gradient count as zero.
        p: The order of the norm.

    Example:
        >>> model(audio).mean().backward()
        >>> norm = training.grad_norm(model)
    """
    gradients = [parameter.grad for parameter in _parameters(model) if parameter.grad is not None]
    return _total_norm(gradients, float(p))


def grad_norms(model: nn.Module, p: float = 2, per_element: bool = False) -> dict[str, float]:
    """Return the norm of each parameter's gradient, by the parameter's name.

    Args:
        model: Its parameters without a gradient are left out.
        p: The order of the norm.
        per_element: Divide each norm by the parameter's number of elements.

    Example:
        >>> model(audio).mean().backward()
        >>> list(training.grad_norms(model))
        ['encoder.weight', 'encoder.bias', 'decoder.weight', 'decoder.bias']
    """
    norms = {}
    for name, parameter in model.named_parameters():
        if parameter.grad is not None:
            divisor = max(parameter.numel(), 1) if per_element else 1
            norms[name] = float(_norm(parameter.grad, float(p))) / divisor
    return norms


def tensors_in(output: Any) -> Iterator[Tensor]:
    """The tensors in a module's output, however it nests them."""
    if isinstance(output, Tensor):
        yield output
    elif isinstance(output, Mapping):
        yield from tensors_in(list(output.values()))
    elif isinstance(output, list | tuple):
        for item in output:
            yield from tensors_in(item)


@contextmanager
def retain_grads(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collect each submodule's latest output by name, so that it has a `.grad` after `backward`.

    PyTorch keeps the gradients of parameters, but drops those of intermediate outputs unless it is asked.

    Args:
        model: If one of its modules returns several tensors, the first that needs a gradient is kept.

    Example:
        >>> with training.retain_grads(model) as outputs:
        ...     model(audio).sum().backward()
        >>> outputs["encoder"].grad.shape == outputs["encoder"].shape
        True
    """
    outputs: dict[str, Tensor] = {}
    names = {module: name for name, module in model.named_modules()}

    def keep(module: nn.Module, inputs: Any, output: Any) -> None:
        for tensor in tensors_in(output):
            if tensor.requires_grad:
                tensor.retain_grad()
                outputs[names[module]] = tensor
                return

    handles = [module.register_forward_hook(keep) for module in names]
    try:
        yield outputs
    finally:
        for handle in handles:
            handle.remove()


def clip_gradients(
    model_or_parameters: nn.Module | Tensor | Iterable[Tensor], max_norm: float, exclude: Part | Iterable[Part] = ()
) -> tuple[float, bool]:
    """Scale the gradients down to a norm of at most `max_norm`. With a GradScaler, call its `unscale_` first.

    Args:
        model_or_parameters: Whose gradients to clip.
        max_norm: The limit for all of them, taken as one vector.
        exclude: Modules, tensors or names whose gradients are neither counted nor scaled.

    Returns:
        The norm before clipping, and whether to skip the optimizer's step. That is true if any gradient is NaN or
        infinite, even an excluded one. No gradient is changed then.

    Example:
        >>> model(audio).mean().backward()
        >>> norm, skip = training.clip_gradients(model, max_norm=1.0)
        >>> if not skip:
        ...     optimizer.step()
    """
    if not max_norm > 0:
        raise ValueError(f"max_norm must be above 0, not {max_norm}. Use math.inf to measure without clipping.")
    model = model_or_parameters if isinstance(model_or_parameters, nn.Module) else None
    excluded = parameters_of(exclude, model)
    clipped: list[Tensor] = []
    unclipped: list[Tensor] = []
    for parameter in _parameters(model_or_parameters):
        if parameter.grad is None:
            continue
        if parameter in excluded:
            unclipped.append(parameter.grad)
        else:
            clipped.append(parameter.grad)
    norm = _total_norm(clipped, p=2)
    skip = not math.isfinite(norm + _total_norm(unclipped, p=2))
    if not skip and norm > max_norm:
        for gradient in clipped:
            gradient.detach().mul_(max_norm / norm)
    return norm, skip


def discriminator_weights(
    real: Sequence[Sequence[Tensor]], generated: Sequence[Sequence[Tensor]], alpha: float
) -> list[Tensor]:
    """Weigh a generator's loss by how clearly each discriminator tells real from generated.

    Each weight is exp(alpha * (real[-1] - generated[-1])), without a gradient. The exponent is capped at 40, so that
    the weights and a loss made with them stay finite in float32.

    Args:
        real: For each discriminator, its list of outputs on real audio, with the verdict last.
        generated: The same, on generated audio.
        alpha: How fast a weight grows with the difference.

    Example:
        >>> real, generated = [[torch.ones(2)]], [[torch.zeros(2)]]  # each discriminator's outputs, the scores last
        >>> training.discriminator_weights(real, generated, alpha=0.1)
        [tensor([1.1052, 1.1052])]
    """
    weights = []
    for real_outputs, generated_outputs in zip(real, generated, strict=True):
        dtype = torch.promote_types(real_outputs[-1].dtype, torch.float32)
        gap = real_outputs[-1].detach().to(dtype) - generated_outputs[-1].detach().to(dtype)
        weights.append((alpha * gap).clamp(max=40).exp())
    return weights
