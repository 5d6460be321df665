"""What a stand-in does: wait, and give an answer that costs the CPU as much afterwards as a true one."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

_FOLDER = Path(os.environ["STAND_IN_FOLDER"])
_SPEED = float(os.environ["STAND_IN_SPEED"])  # times real time
_TOKENS_A_SECOND = 3
_TEXT = " Every morning she walked down to the harbour, and counted those boats which had come back."


def wait(seconds_of_audio: float) -> None:
    with (_FOLDER / f"batches-{os.environ['CUDA_VISIBLE_DEVICES']}").open("a") as log:
        print(os.getpid(), seconds_of_audio, file=log)
    time.sleep(seconds_of_audio / _SPEED)


def logits_for(samples: np.ndarray, hear) -> np.ndarray:
    """The true ones, which `hear` gives the first time. Clips that differ in their first sample alone share them."""
    path = _FOLDER / f"{xxh3_64_hexdigest(samples[1:])}.npy"
    if not path.exists():
        own = path.with_stem(str(os.getpid()))
        np.save(own, hear(samples))
        own.rename(path)
    return _load(path)


_load = cache(np.load)


def text_for(seconds: float, encode, end: int) -> list[int]:
    return [*encode(_TEXT)[: 1 + int(seconds * _TOKENS_A_SECOND)], end]
