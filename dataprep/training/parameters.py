"""Counting, freezing and grouping a model's parameters."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd
from torch import nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import _WeightNorm
from torch.nn.utils.weight_norm import WeightNorm

from dataprep.training.parts import Part, parameters_of

_WITHOUT_DECAY = (nn.Embedding, nn.EmbeddingBag, nn.RNNBase, nn.RNNCellBase)


def count_parameters(model: nn.Module, trainable_only: bool = False) -> int:
    """Return the number of values in a model's parameters. Tied weights count once.

    Args:
        model: Any module.
        trainable_only: Leave out the frozen parameters.

    Example:
        >>> training.count_parameters(torch.nn.Linear(3, 2), trainable_only=True)
        8
    """
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad or not trainable_only)


def parameter_table(model: nn.Module, depth: int | None = 1) -> pd.DataFrame:
    """Return a table of the total, trainable and frozen parameters of each module.

    Tied weights are listed where they first appear, so the rows add up to `count_parameters`.

    Args:
        model: Any module.
        depth: How many levels of submodules get rows of their own. With None, each tensor gets a row instead, with
            its name, shape and size, and whether it is trainable.

    Example:
        >>> list(training.parameter_table(model).columns)
        ['module', 'total', 'trainable', 'frozen']
    """
    if depth is None:
        tensors = [
            (name, tuple(tensor.shape), tensor.numel(), tensor.requires_grad)
            for name, tensor in model.named_parameters()
        ]
        return pd.DataFrame(tensors, columns=["name", "shape", "size", "trainable"])
    total: Counter[str] = Counter()
    frozen: Counter[str] = Counter()
    for name, tensor in model.named_parameters():
        path = name.split(".")[:-1]
        module = ".".join(path[:depth]) or "(root)"
        total[module] += tensor.numel()
        if not tensor.requires_grad:
            frozen[module] += tensor.numel()
    rows = [(module, size, size - frozen[module], frozen[module]) for module, size in total.items()]
    return pd.DataFrame(rows, columns=["module", "total", "trainable", "frozen"])


def freeze(model: nn.Module) -> None:
    """Stop training a module. Its gradients are dropped, or an optimizer would go on applying them.

    Args:
        model: A model, or a part of one.

    Example:
        >>> training.freeze(model.encoder)
    """
    model.requires_grad_(False)
    model.zero_grad(set_to_none=True)


def unfreeze(model: nn.Module) -> None:
    """Train a module again. Gradients that it still has are dropped.

    Args:
        model: A model, or a part of one. Its integer parameters stay frozen.

    Example:
        >>> training.unfreeze(model.encoder)
    """
    for parameter in model.parameters():
        parameter.requires_grad_(parameter.is_floating_point() or parameter.is_complex())
    model.zero_grad(set_to_none=True)


def remove_weight_norm(model: nn.Module) -> int:
    """Fold weight normalization into plain weights, for inference. Return how many weights were folded.

    Args:
        model: It is changed in place, its root included. It may use PyTorch's old hook or the parametrization.

    Example:
        >>> vocoder = torch.nn.utils.parametrizations.weight_norm(torch.nn.Conv1d(1, 4, 3))
        >>> training.remove_weight_norm(vocoder)
        1
    """
    removed = 0
    for name, module in list(model.named_modules()):
        removed += _remove_hooks(module)
        removed += _remove_parametrizations(module, module_name=name)
    return removed


def _remove_hooks(module: nn.Module) -> int:
    hooks = [hook for hook in module._forward_pre_hooks.values() if isinstance(hook, WeightNorm)]
    for hook in hooks:
        nn.utils.remove_weight_norm(module, hook.name)
    return len(hooks)


def _remove_parametrizations(module: nn.Module, module_name: str) -> int:
    chains: Any = module.parametrizations if parametrize.is_parametrized(module) else {}
    normalized = {name: chain for name, chain in chains.items() if any(isinstance(link, _WeightNorm) for link in chain)}
    for name, chain in normalized.items():
        if len(chain) > 1:
            raise ValueError(
                f"{module_name}.{name} has other parametrizations on top of weight norm. Remove them first."
            )
        _fold(module, name, trainable=any(original.requires_grad for original in chain.parameters()))
    return len(normalized)


def _fold(module: nn.Module, name: str, trainable: bool) -> None:
    # A deep copy, such as an EMA model, shares its generated class with the original, and removal edits that class.
    shared = type(module)
    module.__class__ = type(shared.__name__, shared.__bases__, dict(vars(shared)))
    weight = getattr(module, name).detach()
    parametrize.remove_parametrizations(module, name)
    # For frozen weights, or under no_grad, PyTorch would leave a buffer.
    delattr(module, name)
    module.register_parameter(name, nn.Parameter(weight, trainable))


def weight_decay_groups(
    model: nn.Module, weight_decay: float, skip: Part | Iterable[Part] = ()
) -> list[dict[str, Any]]:
    """Return two parameter groups for an optimizer: the first with weight decay, and the second without.

    Tensors of at most one dimension, embeddings and recurrent layers get no decay. Frozen parameters are left out.

    Args:
        model: Any module.
        weight_decay: The decay of the first group.
        skip: More modules, tensors or names that get no decay.

    Example:
        >>> optimizer = torch.optim.AdamW(training.weight_decay_groups(model, 0.01), lr=1e-3)
    """
    exempt_modules = [module for module in model.modules() if isinstance(module, _WITHOUT_DECAY)]
    exempt = parameters_of(skip, model) | parameters_of(exempt_modules, model)
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    exempt.update(parameter for parameter in trainable if parameter.ndim <= 1)
    return [
        {"params": [parameter for parameter in trainable if parameter not in exempt], "weight_decay": weight_decay},
        {"params": [parameter for parameter in trainable if parameter in exempt], "weight_decay": 0.0},
    ]
