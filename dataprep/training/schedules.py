"""Learning-rate and curriculum schedules."""

from collections.abc import Sequence

from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


def noam_rate(lr: float, step: int, warmup_steps: int) -> float:
    """Rises linearly to `lr` at `warmup_steps`, then falls with the inverse square root of the step."""
    if warmup_steps <= 0:
        raise ValueError(f"warmup_steps must be above 0, not {warmup_steps}")
    step = max(step, 1)
    return float(lr * warmup_steps**0.5 * min(step * warmup_steps**-1.5, step**-0.5))


class NoamLR(LRScheduler):
    """`noam_rate` for each of an optimizer's groups. Call `step` after each update."""

    def __init__(self, optimizer: Optimizer, warmup_steps: int, last_epoch: int = -1) -> None:
        self.warmup_steps = warmup_steps
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float | Tensor]:
        return [lr * noam_rate(1.0, self.last_epoch, self.warmup_steps) for lr in self.base_lrs]


def gradual_schedule(step: int, stages: Sequence[Sequence[int]], world_size: int = 1) -> tuple[int, int]:
    """The (reduction factor, batch size) of the last row (start, factor, size) that starts by step * world_size."""
    begun = [stage for stage in stages if stage[0] <= step * world_size]
    if not begun:
        raise ValueError(f"no stage has started by step {step}. Begin with a row whose start is 0.")
    _, reduction_factor, batch_size = begun[-1]
    return reduction_factor, batch_size
