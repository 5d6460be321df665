"""Attach a debugger to a running job."""

import socket

from dataprep.errors import install_hint
from dataprep.logs import log, rank_from_environment


def wait_for_debugger(port: int = 5678, host: str = "127.0.0.1") -> None:
    """Block until a debugger, such as VS Code's, attaches to this process. It needs the `debug` extra.

    Args:
        port: Each process listens on this port plus its rank.
        host: Whoever connects can run any code as you, so keep to loopback and reach it through an SSH tunnel.

    Example:
        >>> training.wait_for_debugger(port=5678)  # doctest: +SKIP
    """
    try:
        import debugpy
    except ImportError as error:
        raise ImportError(f"wait_for_debugger needs debugpy. {install_hint('debug')}") from error
    rank = rank_from_environment() or 0
    host, port = debugpy.listen((host, port + rank))
    log.warning("waiting for a debugger at %s:%d on %s", host, port, socket.gethostname())
    debugpy.wait_for_client()
