"""Which GPUs `--device` stands for."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from dataprep.errors import UsageError
from dataprep.wording import count


class Gpu(NamedTuple):
    number: int  # among the visible ones
    name: str  # empty without PyTorch

    def hide_the_others(self) -> None:
        """From this process, which has not used any yet. To every library, "cuda" is then this GPU."""
        variable, visible = _visible()
        os.environ[variable] = visible[self.number] if visible else str(self.number)


def numbers_in(device: str) -> list[int]:
    """Those of the GPUs that `--device` names, if it names any.

    >>> numbers_in("cuda:1,3"), numbers_in("cuda:1, cuda:0"), numbers_in("auto")
    ([1, 3], [0, 1], [])
    """
    if not re.fullmatch(r"auto|cpu|cuda(:\d+(, ?(cuda:)?\d+)*)?", device):
        raise UsageError(f"--device cannot be {device}. Give auto, cpu or cuda, or some GPUs as in cuda:1,3.")
    return sorted(set(map(int, re.findall(r"\d+", device))))


def choose_gpus(device: str) -> list[Gpu]:
    """None stands for the CPU. It may take seconds."""
    numbers = numbers_in(device)
    names = [] if device == "cpu" else _names_of_gpus(is_asked_for=device != "auto")
    if not names and device.startswith("cuda"):
        raise UsageError(f"--device {device}: PyTorch finds no GPU here. Use --device cpu, or a CUDA build of torch.")
    if numbers and numbers[-1] >= len(names):
        raise UsageError(
            f"--device {device}: this process sees {count(len(names), 'GPU')}, and they are counted from 0. "
            "Use --device cuda for all of them."
        )
    return [Gpu(number, names[number]) for number in numbers or range(len(names))]


def describe(gpus: list[Gpu]) -> str:
    """As the run names them.

    >>> describe([Gpu(1, "NVIDIA L4"), Gpu(3, "NVIDIA L4")]), describe([])
    ('cuda:1,3 (NVIDIA L4)', 'the CPU')
    """
    numbers, names = ",".join(str(gpu.number) for gpu in gpus), ", ".join(dict.fromkeys(gpu.name for gpu in gpus))
    return f"cuda:{numbers} ({names})".removesuffix(" ()") if gpus else "the CPU"


def _names_of_gpus(*, is_asked_for: bool) -> list[str]:
    # Importing torch takes seconds, so first look for any sign of a driver (NVIDIA's, WSL's or AMD's).
    if not shutil.which("nvidia-smi") and not any(Path("/dev", name).exists() for name in ("nvidiactl", "dxg", "kfd")):
        return []
    if find_spec("torch") is None:  # a user's pass may run on another library, of which we cannot tell
        return [""] * _count_without_torch() if is_asked_for else []
    import torch

    usable = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [torch.cuda.get_device_name(number) for number in range(usable)]


def _count_without_torch() -> int:
    if visible := _visible()[1]:
        return len(visible)
    if not shutil.which("nvidia-smi"):
        return 1
    listed = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, check=False).stdout
    return len(re.findall(rb"(?m)^GPU \d", listed))


def _visible() -> tuple[str, list[str]]:
    variable = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in os.environ else "CUDA_VISIBLE_DEVICES"
    return variable, re.findall(r"[^,\s]+", os.environ.get(variable, ""))
