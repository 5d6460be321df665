"""Save and restore all that a run needs to carry on exactly."""

import pickle
import random
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from dataprep.errors import DataprepError
from dataprep.files import StrPath, atomic_write

_FORMAT_VERSION = 1
_LOAD_ERRORS = (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError, OSError)


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


def save_checkpoint(path: StrPath, /, step: int = 0, **parts: Stateful) -> None:
    """Write the named parts, the step, and the random state of Python, NumPy and torch.

    Args:
        path: The file to write. An earlier one is replaced only once the new one is whole.
        step: A number for `load_checkpoint` to return.
        **parts: Anything with a `state_dict`, such as models, optimizers and loaders, under names of your choice.

    Example:
        >>> training.save_checkpoint("run.pt", step=100, model=model, optimizer=optimizer, loader=loader)
    """
    for name, part in parts.items():
        if not hasattr(part, "state_dict"):
            raise TypeError(
                f"{name} has no state_dict, so it cannot be saved. Pass models, optimizers, loaders and the like."
            )
    states = {name: part.state_dict() for name, part in parts.items()}
    checkpoint = {"format_version": _FORMAT_VERSION, "step": int(step), "parts": states, "random": _random_state()}
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        torch.save(checkpoint, file)
        file.flush()
        # Find out now whether it can be loaded, not when resuming. With mmap, this reads no tensor.
        try:
            torch.load(file.name, map_location="cpu", weights_only=True, mmap=True)
        except pickle.UnpicklingError as error:
            raise DataprepError(
                f"{path} was not written: a state_dict holds an object that weights_only would refuse to load. "
                "Keep to tensors, Python numbers, strings, lists and dicts."
            ) from error


def load_checkpoint(path: StrPath, /, **parts: Stateful) -> int:
    """Restore the named parts and the random state, and return the saved step.

    Args:
        path: A file that `save_checkpoint` wrote.
        **parts: The objects to restore, under the names that they were saved with. The file may hold more parts.

    Example:
        >>> training.save_checkpoint("run.pt", step=100, model=model, optimizer=optimizer, loader=loader)
        >>> training.load_checkpoint("run.pt", model=model, optimizer=optimizer, loader=loader)
        100
    """
    checkpoint = _read_checkpoint(path)
    states = checkpoint["parts"]
    if missing := sorted(parts.keys() - states.keys()):
        raise DataprepError(f"{path} has no part named {', '.join(missing)}. It has: {', '.join(states)}.")
    for name, part in parts.items():
        try:
            part.load_state_dict(states[name])
        except (RuntimeError, ValueError) as error:
            raise DataprepError(f"the part {name} in {path} does not fit: {error}") from error
    _set_random_state(checkpoint["random"])
    return int(checkpoint["step"])


def _read_checkpoint(path: StrPath) -> dict[str, Any]:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError:
        raise
    except _LOAD_ERRORS as error:
        raise DataprepError(
            f"{path} is damaged, or holds more than tensors and plain values. Use another checkpoint."
        ) from error
    if not isinstance(checkpoint, dict) or "format_version" not in checkpoint or "parts" not in checkpoint:
        raise DataprepError(f"{path} was not written by save_checkpoint. Read it with torch.load.")
    if checkpoint["format_version"] > _FORMAT_VERSION:
        raise DataprepError(
            f"{path} is in format {checkpoint['format_version']}, which is newer than this dataprep. Upgrade it."
        )
    return checkpoint


def _random_state() -> dict[str, Any]:
    numpy: Any = np.random.get_state()
    return {
        "python": random.getstate(),
        "numpy": (numpy[0], numpy[1].tolist(), *numpy[2:]),  # weights_only loads no arrays
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,  # type: ignore[no-untyped-call]
    }


def _set_random_state(state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    if state["cuda"] is not None and torch.cuda.is_available():
        torch.cuda.set_rng_state(state["cuda"])
