"""Learning-rate and curriculum schedules."""

from collections.abc import Sequence

from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


def noam_rate(lr: float, step: int, warmup_steps: int) -> float:
    """Return a learning rate that rises linearly, and then falls with the inverse square root of the step.

    Args:
        lr: The highest rate.
        step: The number of updates so far. Step 0 has the rate of step 1.
        warmup_steps: The step at which the rate is highest.

    Example:
        >>> training.noam_rate(1.0, step=16, warmup_steps=4)
        0.5
    """
    if warmup_steps <= 0:
        raise ValueError(f"warmup_steps must be above 0, not {warmup_steps}")
    step = max(step, 1)
    return float(lr * warmup_steps**0.5 * min(step * warmup_steps**-1.5, step**-0.5))


class NoamLR(LRScheduler):
    """Sets each of an optimizer's groups to its `noam_rate`. Call `step` after each update.

    Args:
        optimizer: Each group's own learning rate is its highest.
        warmup_steps: The step at which the rates are highest.
        last_epoch: The last step that was taken, as in PyTorch's schedulers.

    Example:
        >>> schedule = training.NoamLR(optimizer, warmup_steps=4000)
    """

    def __init__(self, optimizer: Optimizer, warmup_steps: int, last_epoch: int = -1) -> None:
        self.warmup_steps = warmup_steps
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float | Tensor]:
        factor = noam_rate(1.0, step=self.last_epoch, warmup_steps=self.warmup_steps)
        return [lr * factor for lr in self.base_lrs]


def gradual_schedule(step: int, stages: Sequence[Sequence[int]], world_size: int = 1) -> tuple[int, int]:
    """Return the reduction factor and the batch size for a step of gradual training, as Tacotron uses it.

    Args:
        step: The number of updates so far.
        stages: Rows of (start, reduction factor, batch size). The last one that has started counts.
        world_size: The number of ranks. A row has started once `step * world_size` reaches its start.

    Example:
        >>> training.gradual_schedule(1500, [(0, 7, 64), (1000, 5, 32)])
        (5, 32)
    """
    begun = [stage for stage in stages if stage[0] <= step * world_size]
    if not begun:
        raise ValueError(f"no stage has started by step {step}. Begin with a row whose start is 0.")
    _, reduction_factor, batch_size = begun[-1]
    return reduction_factor, batch_size
