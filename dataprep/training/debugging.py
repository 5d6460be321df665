"""Attach a debugger to a running job."""

import socket

from dataprep.errors import install_hint
from dataprep.logs import log, rank_from_environment


def wait_for_debugger(port: int = 5678, host: str = "127.0.0.1") -> None:
    """Listen on `port` plus this process's rank, and block until a debugger attaches.

    Whoever connects can run any code as you, so keep to loopback and reach it through an SSH tunnel.
    """
    try:
        import debugpy
    except ImportError as error:
        raise ImportError(f"wait_for_debugger needs debugpy. {install_hint('debug')}") from error
    host, port = debugpy.listen((host, port + (rank_from_environment() or 0)))
    log.warning("waiting for a debugger at %s:%d on %s", host, port, socket.gethostname())
    debugpy.wait_for_client()
