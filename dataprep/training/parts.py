"""Naming parts of a model."""

from collections.abc import Iterable

from torch import Tensor, nn

Part = str | nn.Module | Tensor


def names_part(name: str, part: str) -> bool:
    """`stop` is a part of `decoder.stop.weight`, but not of `decoder.stopnet.weight`."""
    return f".{part}." in f".{name}."


def parameters_of(parts: Part | Iterable[Part], model: nn.Module | None) -> set[Tensor]:
    """The parameters in some modules, tensors or named parts. A name that fits nothing is a mistake."""
    found: set[Tensor] = set()
    for part in [parts] if isinstance(parts, str | nn.Module | Tensor) else parts:
        if not isinstance(part, str):
            found.update(part.parameters() if isinstance(part, nn.Module) else [part])
            continue
        if model is None:
            raise ValueError(f"bare parameters have no names such as {part!r}. Pass the model, or the part itself.")
        named = [tensor for name, tensor in model.named_parameters(remove_duplicate=False) if names_part(name, part)]
        if not named:
            raise ValueError(f"the model has no parameters in a part named {part!r}. See parameter_table(model, None).")
        found.update(named)
    return found
