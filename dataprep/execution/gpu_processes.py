"""One process for each GPU runs the networks, while the workers prepare and finish their batches.

All listen on one socket, so a request goes to whichever is free first.
"""

import os
import pickle
import select
import socket
import tempfile
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any, NamedTuple

from dataprep.errors import DataprepError, raised_at
from dataprep.execution.gpu_queue import Device, GpuQueue, Request
from dataprep.execution.gpus import Gpu, describe
from dataprep.execution.networks import Network, NetworkFailed
from dataprep.execution.processes import Processes, keep_freed_memory


class GpuProcesses:
    """Without GPUs it starts nothing, and the `device` is the CPU."""

    def __init__(self, gpus: list[Gpu], workers: int) -> None:
        self.device: Device = "cpu"
        self._opened = ExitStack()
        self._serving: dict[Gpu, tuple[Processes, Future[None]]] = {}
        if not gpus:
            return
        # Only this user may enter the folder, which matters since requests are pickles.
        self.device = GpuQueue(self._opened.enter_context(tempfile.TemporaryDirectory(prefix="dataprep-")) + "/gpus")
        self._socket = self._opened.enter_context(socket.socket(socket.AF_UNIX))
        try:
            self._socket.bind(self.device.address)
        except OSError as error:
            raise DataprepError(f"{self.device.address} cannot be made: {error}. Set TMPDIR=/tmp.") from None
        self._socket.listen(workers)
        # A GPU serves half of its share of the workers at once, so that the other half prepare its next batch.
        self._most_requests = max(1, workers // (2 * len(gpus)))
        for gpu in gpus:
            self._start(gpu)

    def restart_the_dead(self) -> None:
        for gpu, (process, serving) in self._serving.items():
            if serving.done():
                with suppress(BrokenExecutor):
                    serving.result()
                process.close(kill=True)
                self._start(gpu)

    def close(self) -> None:
        for process, _ in self._serving.values():
            process.close(kill=True)
        self._opened.close()

    def _start(self, gpu: Gpu) -> None:
        process = Processes(1, _start, _Server(gpu, self._socket, self._most_requests))
        self._serving[gpu] = process, process.submit(_serve)


class _Waiting(NamedTuple):
    line: socket.socket
    request: Request


class _Server:
    def __init__(self, gpu: Gpu, listener: socket.socket, most_requests: int) -> None:
        self._gpu = gpu
        self._listener = listener
        self._most_requests = most_requests
        self._networks: dict[str, Network[Any, Any]] = {}

    def serve(self) -> None:
        self._gpu.hide_the_others()
        self._listener.setblocking(False)
        while select.select([self._listener], [], []):
            by_network: dict[str, list[_Waiting]] = {}
            for waiting in islice(self._accept(), self._most_requests):
                together = by_network.setdefault(waiting.request.key, [])
                together.append(waiting)
                network = self._networks.get(waiting.request.key)
                if network is None or sum(len(one.request.inputs) for one in together) >= network.batch_size:
                    break
            for together in by_network.values():
                self._answer(together)

    def _accept(self) -> Iterator[_Waiting]:
        """The requests that are waiting. Another GPU may be first to take one, and a worker may have died."""
        with suppress(BlockingIOError, ConnectionError, EOFError, pickle.UnpicklingError):
            while True:
                line, _ = self._listener.accept()
                line.setblocking(True)
                with line.makefile("rb") as requests:
                    request = pickle.load(requests)
                yield _Waiting(line, request)

    def _answer(self, together: list[_Waiting]) -> None:
        outputs = self._run(together[0].request, [one for _, request in together for one in request.inputs])
        if isinstance(outputs, list):
            remaining = iter(outputs)
            for line, request in together:
                _send(line, list(islice(remaining, len(request.inputs))))
            return
        is_broken = "CUDA error" in str(outputs)  # every later call in this process would fail too
        if len(together) == 1:
            _send(together[0].line, outputs)
        elif not is_broken:
            for alone in together:
                self._answer([alone])
        if is_broken:
            os._exit(1)

    def _run(self, request: Request, inputs: list[Any]) -> list[Any] | Exception:
        try:
            if request.key not in self._networks:
                self._networks[request.key] = self._load(request)
            return self._networks[request.key](inputs)
        except (DataprepError, NetworkFailed, MemoryError, OSError) as error:
            return error.with_traceback(None)
        except Exception as error:  # which may not survive pickling
            return NetworkFailed(f"raised {raised_at(error)}")

    def _load(self, request: Request) -> Network[Any, Any]:
        try:
            network: Network[Any, Any] = pickle.loads(request.load)("cuda")
        except DataprepError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".") or repr(error)
            raise DataprepError(
                f"the model cannot be loaded on {describe([self._gpu])}: {cause}. Choose another with --device."
            ) from None
        return network


def _send(line: socket.socket, answer: list[Any] | Exception) -> None:
    with line, suppress(ConnectionError):
        line.sendall(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))


_server: _Server


def _start(server: _Server) -> None:
    global _server
    keep_freed_memory()
    _server = server


def _serve() -> None:
    _server.serve()
