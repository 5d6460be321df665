"""Counting, freezing and grouping a model's parameters."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from torch import nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import _WeightNorm
from torch.nn.utils.weight_norm import WeightNorm

from dataprep.training.parts import Part, parameters_of

_UNDECAYED = (nn.Embedding, nn.EmbeddingBag, nn.RNNBase, nn.RNNCellBase)


def count_parameters(model: nn.Module, trainable_only: bool = False) -> int:
    """Tied weights count once."""
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad or not trainable_only)


def parameter_table(model: nn.Module, depth: int | None = 1) -> pd.DataFrame:
    """Total, trainable and frozen for each module down to `depth`; with None, name, shape and size for each tensor.

    Tied weights are listed where they first appear, so the rows add up to `count_parameters`.
    """
    if depth is None:
        tensors = [
            (name, tuple(tensor.shape), tensor.numel(), tensor.requires_grad)
            for name, tensor in model.named_parameters()
        ]
        return pd.DataFrame(tensors, columns=["name", "shape", "size", "trainable"])
    modules: dict[str, list[int]] = {}
    for name, tensor in model.named_parameters():
        counts = modules.setdefault(".".join(name.split(".")[:-1][:depth]) or "(root)", [0, 0])
        counts[not tensor.requires_grad] += tensor.numel()
    rows = [(name, trainable + frozen, trainable, frozen) for name, (trainable, frozen) in modules.items()]
    return pd.DataFrame(rows, columns=["module", "total", "trainable", "frozen"])


def freeze(model: nn.Module) -> None:
    """Stop training a module. Its gradients are dropped, or an optimizer would go on applying them."""
    model.requires_grad_(False)
    model.zero_grad(set_to_none=True)


def unfreeze(model: nn.Module) -> None:
    for parameter in model.parameters():
        parameter.requires_grad_(parameter.is_floating_point() or parameter.is_complex())
    model.zero_grad(set_to_none=True)


def remove_weight_norm(model: nn.Module) -> int:
    """Fold weight normalization of either kind into plain weights, in the root too. Returns how many were folded."""
    removed = 0
    for module_name, module in list(model.named_modules()):
        for hook in [hook for hook in module._forward_pre_hooks.values() if isinstance(hook, WeightNorm)]:
            nn.utils.remove_weight_norm(module, hook.name)
            removed += 1
        chains: Any = module.parametrizations if parametrize.is_parametrized(module) else {}
        for name, chain in list(chains.items()):
            if any(isinstance(link, _WeightNorm) for link in chain):
                if len(chain) > 1:
                    raise ValueError(
                        f"{module_name}.{name} has other parametrizations on top of weight norm. Remove them first."
                    )
                _fold(module, name, trainable=any(original.requires_grad for original in chain.parameters()))
                removed += 1
    return removed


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
    """Two groups for an optimizer, the first with decay. Frozen parameters are in neither.

    Spared are tensors of at most one dimension, embeddings, recurrent layers, and the parts in `skip`.
    """
    spared = parameters_of(skip, model) | parameters_of(
        (m for m in model.modules() if isinstance(m, _UNDECAYED)), model
    )
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    spared.update(parameter for parameter in trainable if parameter.ndim <= 1)
    return [
        {"params": [parameter for parameter in trainable if parameter not in spared], "weight_decay": weight_decay},
        {"params": [parameter for parameter in trainable if parameter in spared], "weight_decay": 0.0},
    ]
