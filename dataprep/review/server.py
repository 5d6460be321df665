"""Serve the review page on loopback."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from werkzeug.serving import BaseWSGIServer, make_server

from dataprep.dataset.manifest import CORRECTIONS, MANIFEST, find_manifest
from dataprep.errors import UsageError
from dataprep.plan.state import last_run
from dataprep.review.app import ReviewApp

_LOOPBACK = "127.0.0.1"


@contextmanager
def review_server(out: Path, port: int = 0) -> Iterator[tuple[BaseWSGIServer, str]]:
    """A server that is ready for `serve_forever`, and the address of its page. Port 0 takes any free one."""
    manifest = find_manifest(out)
    if manifest.name != MANIFEST:
        raise UsageError(f"review works on a whole dataset, not on {manifest.name}. Give its folder.")
    out = manifest.parent.resolve()
    token = secrets.token_urlsafe(18)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # it would log every request, with the token
    with _listen(port) as listener:
        port = listener.getsockname()[1]
        app = ReviewApp(out, token, find_corrections=lambda: _corrections_path(out))
        with make_server(_LOOPBACK, port, app, threaded=True, fd=listener.fileno()) as server:
            yield server, f"http://{_LOOPBACK}:{port}/{token}/"


def _corrections_path(out: Path) -> Path:
    """The table that `dataprep update` will apply."""
    with suppress(PermissionError):  # someone else's dataset can still be heard
        if run := last_run(out):
            return run.request.corrections_path(out)
    return out / CORRECTIONS


def _listen(port: int) -> socket.socket:
    """Werkzeug could open the socket too, but it ends the process when the port is taken."""
    if not 0 <= port <= 65535:
        raise UsageError(f"--port cannot be {port}. Give a number up to 65535, or leave it out.")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise UsageError(f"port {port} cannot be used: {cause}. Choose another, or leave --port out.") from None
