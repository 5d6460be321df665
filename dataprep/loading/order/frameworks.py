"""Find out what a training framework is doing with the loader.

Accelerate wraps our batch sampler without telling it, and then keeps every Nth batch. Trainer, when it resumes, wraps
the same sampler and keeps all of them. Lightning and Accelerate call `set_epoch` just as a user does. Only the call
stack tells these apart, so this module reads it. It imports none of the frameworks.
"""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any

from dataprep.errors import UsageError

_ACCELERATE = ("accelerate.data_loader",)
_LIGHTNING = ("lightning.", "pytorch_lightning.", "lightning_fabric.")


def accelerate_processes() -> int | None:
    """Among how many processes Accelerate shares the batches that it is asking for. None if it is not the caller."""
    processes = None
    for frame in _calling_frames(_ACCELERATE):
        caller: Any = frame.f_locals.get("self")
        kind = type(caller).__name__
        if kind == "BatchSamplerShard":
            processes = caller.num_processes
        elif kind in ("DataLoaderShard", "DataLoaderDispatcher"):
            _refuse_what_cannot_work(caller, dispatches=kind == "DataLoaderDispatcher")
            return processes or 1  # without the wrapper above, every process is meant to get the same batches
    return processes


def excuse_from_evening_out() -> None:
    """Tell the wrapper that Accelerate is putting around our sampler that each rank has as many batches already.

    Up to 1.13 it otherwise refuses batches of varying size, because it could not fill up a last step.
    """
    for frame in _calling_frames(_ACCELERATE):
        if frame.f_code.co_qualname == "BatchSamplerShard.__init__":
            frame.f_locals["self"].even_batches = False


def _refuse_what_cannot_work(loader: Any, *, dispatches: bool) -> None:
    if dispatches and loader.state.num_processes > 1:
        raise UsageError(
            "Accelerate cannot read these batches in one process and send them to the others, as they differ "
            "in size. Set dispatch_batches=False in its DataLoaderConfiguration."
        )
    if getattr(loader, "use_stateful_dataloader", False):
        raise UsageError(
            "Accelerate's stateful loader would lose track of the epoch. Set use_stateful_dataloader=False in its "
            "DataLoaderConfiguration, and resume with set_epoch and skip_first_batches."
        )


def is_counting_epochs() -> bool:
    """Whether `set_epoch` was called by a framework with its own count, and not on behalf of the user."""
    in_accelerate = any(frame.f_code.co_name == "__iter__" for frame in _calling_frames(_ACCELERATE))
    in_lightning = any(frame.f_code.co_name == "_set_sampler_epoch" for frame in _calling_frames(_LIGHTNING))
    return in_accelerate or in_lightning


def lightning_epoch_length() -> float | None:
    """How many batches the calling Lightning Trainer takes in an epoch, after `limit_train_batches`."""
    for frame in _calling_frames(_LIGHTNING):
        if frame.f_code.co_qualname.startswith("_FitLoop."):
            return float(frame.f_locals["self"].trainer.num_training_batches)
        if frame.f_code.co_name != "_set_sampler_epoch":
            break  # this is another loop, such as validation
    return None


def _calling_frames(modules: tuple[str, ...]) -> Iterator[FrameType]:
    """The frames of the stack that run code of the given modules, the innermost first."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(modules):
            yield frame
        frame = frame.f_back
