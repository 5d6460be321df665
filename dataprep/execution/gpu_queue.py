"""How a worker has a network run: in its own process, or in that of whichever GPU is free."""

import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from dataprep.errors import DataprepError
from dataprep.execution.networks import In, Network, NetworkFailed, Out

_MOST_CRASHES_IN_A_ROW = 16


class GpuQueue(NamedTuple):
    """The socket on which all GPUs' processes listen."""

    address: str


Device = str | GpuQueue  # "cpu" and "cuda" stand for this process
Runner = Callable[[list[In]], list[Out]]


class Request(NamedTuple):
    key: str  # stands for the network
    load: bytes  # a pickled function that takes the device
    inputs: list[Any]


def load_on(device: Device, load: Callable[..., Network[In, Out]], *arguments: Any, key: str = "") -> Runner[In, Out]:
    """`load(*arguments, device)` runs once in each process that runs the network.

    Give a `key` where the arguments do not print alike in every worker.
    """
    if isinstance(device, str):
        return load(*arguments, device)
    key = f"{load.__module__}.{load.__name__}{key or arguments}"
    return _Remote(device, Request(key, pickle.dumps(partial(load, *arguments)), inputs=[]))


class _Remote:
    def __init__(self, queue: GpuQueue, request: Request) -> None:
        self._address = queue.address
        self._request = request
        self._crashes = 0

    def __call__(self, inputs: list[Any]) -> list[Any]:
        if not inputs:
            return []
        for _ in range(2):  # another worker's inputs may have caused a crash
            answer = self._ask(pickle.dumps(self._request._replace(inputs=inputs), pickle.HIGHEST_PROTOCOL))
            self._crashes = self._crashes + 1 if answer is None else 0
            if isinstance(answer, Exception):
                raise answer
            if answer is not None:
                return answer
            if self._crashes >= _MOST_CRASHES_IN_A_ROW:
                raise DataprepError("the GPU's process keeps dying. Check the memory limit, or use --device cpu.")
        raise NetworkFailed("crashed the GPU's process twice")

    def _ask(self, request: bytes) -> list[Any] | Exception | None:
        """None if the process died."""
        with socket.socket(socket.AF_UNIX) as line, suppress(EOFError, ConnectionError, pickle.UnpicklingError):
            line.connect(self._address)
            line.sendall(request)
            with line.makefile("rb") as answers:
                answer: list[Any] | Exception = pickle.load(answers)
            return answer
        return None
