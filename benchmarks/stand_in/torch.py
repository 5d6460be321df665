"""As much of PyTorch as it takes to find the GPUs."""

import os
from types import SimpleNamespace

cuda = SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")),
    get_device_name=lambda number: "Stand-in",
)
