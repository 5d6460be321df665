"""From a prepared dataset to batches of tensors."""

from dataprep.errors import require_torch

require_torch("Loading a dataset")
