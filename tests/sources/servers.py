"""Real servers on loopback. Each serves a folder, and yields its URL and what a client needs in its environment."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


@contextmanager
def http(folder, handler=SimpleHTTPRequestHandler):
    """Python's own, which knows no ranges."""
    pytest.importorskip("aiohttp")

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", {}
        server.shutdown()


@contextmanager
def ftp(folder):
    pytest.importorskip("pyftpdlib")
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    class Handler(FTPHandler):
        authorizer = DummyAuthorizer()
        auth_failed_timeout = 0

    Handler.authorizer.add_anonymous(str(folder))
    server = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop())
    server.max_cons_per_ip = 4
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(timeout=0.05, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield f"ftp://127.0.0.1:{server.address[1]}", {}
    stop.set()
    thread.join()


@contextmanager
def sftp(folder):
    paramiko = pytest.importorskip("paramiko")
    key = paramiko.ECDSAKey.generate()
    key_file = folder.parent / "key"
    key.write_private_key_file(str(key_file))

    class Login(paramiko.ServerInterface):
        def get_allowed_auths(self, username):
            return "publickey"

        def check_auth_publickey(self, username, offered):
            return paramiko.AUTH_SUCCESSFUL if (username, offered) == ("reader", key) else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, number):
            return paramiko.OPEN_SUCCEEDED

    class Files(paramiko.SFTPServerInterface):
        def canonicalize(self, path):
            return os.path.realpath(path)

        def stat(self, path):
            return (
                paramiko.SFTPAttributes.from_stat(os.stat(path)) if os.path.exists(path) else paramiko.SFTP_NO_SUCH_FILE
            )

        def list_folder(self, path):
            if not os.path.isdir(path):
                return paramiko.SFTP_NO_SUCH_FILE
            return [paramiko.SFTPAttributes.from_stat(os.lstat(child), child.name) for child in os.scandir(path)]

        def open(self, path, flags, attributes):
            handle = paramiko.SFTPHandle(flags)
            handle.readfile = open(path, "rb")  # noqa: SIM115, as the handle closes it
            return handle

    transports = []

    def serve():
        with suppress(OSError):
            while True:
                transports.append(transport := paramiko.Transport(listener.accept()[0]))
                transport.add_server_key(key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Files)
                transport.start_server(threading.Event(), Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        # With these, the client reads none of the user's own keys.
        environment = {"FSSPEC_SFTP_KEY_FILENAME": str(key_file), "HOME": str(folder.parent), "SSH_AUTH_SOCK": ""}
        yield f"sftp://reader@127.0.0.1:{listener.getsockname()[1]}{folder}", environment
        listener.shutdown(socket.SHUT_RDWR)
    for transport in transports:
        transport.close()
