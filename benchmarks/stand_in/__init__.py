"""GPUs that only wait, for the benchmarks and the tests."""

import math
import os
from pathlib import Path


def environment(folder: Path, gpus: int, speed: float = math.inf) -> dict[str, str]:
    """Each GPU hears `speed` times real time, and lists its batches in `folder`, in the file batches-NUMBER."""
    folder.mkdir(exist_ok=True)
    paths = {name: [str(Path(__file__).parent), os.environ.get(name, "")] for name in ("PATH", "PYTHONPATH")}
    return {name: os.pathsep.join(filter(None, parts)) for name, parts in paths.items()} | {
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(gpus))),
        "STAND_IN_FOLDER": str(folder),
        "STAND_IN_SPEED": str(speed),
    }
