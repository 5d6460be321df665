"""The helpers that audio training scripts share. Nothing else in dataprep imports this."""

from dataprep.errors import require_torch

require_torch("dataprep.training")

from dataprep.logs import setup_logging
from dataprep.training.checkpoints import load_checkpoint, save_checkpoint
from dataprep.training.debugging import wait_for_debugger
from dataprep.training.gradients import clip_gradients, discriminator_weights, grad_norm, grad_norms, retain_grads
from dataprep.training.history import History
from dataprep.training.parameters import (
    count_parameters,
    freeze,
    parameter_table,
    remove_weight_norm,
    unfreeze,
    weight_decay_groups,
)
from dataprep.training.schedules import NoamLR, gradual_schedule, noam_rate
from dataprep.training.statistics import ActivationStats

__all__ = [
    "ActivationStats",
    "History",
    "NoamLR",
    "clip_gradients",
    "count_parameters",
    "discriminator_weights",
    "freeze",
    "grad_norm",
    "grad_norms",
    "gradual_schedule",
    "load_checkpoint",
    "noam_rate",
    "parameter_table",
    "remove_weight_norm",
    "retain_grads",
    "save_checkpoint",
    "setup_logging",
    "unfreeze",
    "wait_for_debugger",
    "weight_decay_groups",
]
