"""How each kind of store is listed and read. fsspec connects to all of them."""

import html
import os
import posixpath
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from dataprep.sources.archives.base import MAX_FOLDERS
from dataprep.sources.entries import version_of
from dataprep.sources.remote.urls import unescaped

# What each kind of store calls an object's version, the most exact first.
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "LastModified", "last_modified", "Last-Modified", "mtime")
_PATIENCE = 60  # in seconds, with a server that says nothing


class ObjectState(NamedTuple):
    size: int
    version: int


Listed = Iterator[tuple[str, ObjectState | None]]  # None where the listing does not tell


class Store:
    """Any store of objects, such as S3. Names are relative to the URL `root`."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._connection: tuple[Any, str] | None = None

    def list_all(self) -> Listed:
        fs, top = self.connect()
        for path, info in fs.find(top, detail=True).items():
            if info.get("type") != "directory" and path.startswith(top + "/") and not path.endswith("/"):
                yield path.removeprefix(top + "/"), _state(info)

    def state(self, name: str) -> ObjectState | None:
        info = self.fs.info(self.path(name))
        return _state(info) if info.get("type") != "directory" else None

    def read(self, name: str, start: int, end: int) -> bytes:
        data: bytes = self.fs.cat_file(self.path(name), start=start, end=end)
        return data

    def turn(self) -> AbstractContextManager[object]:
        """Is held during each request."""
        return nullcontext()

    def disconnect(self) -> None:
        """Is called after a failure, and at the end."""

    def options(self) -> dict[str, Any]:
        return {"use_listings_cache": False}

    def connect(self) -> tuple[Any, str]:
        """The file system, and the root's path in it."""
        if self._connection is None:
            import fsspec

            # fsspec would share one instance, with its listings and credentials, among all runs of this process.
            fs, top = fsspec.core.url_to_fs(self.root, skip_instance_cache=True, **self.options())
            self._connection = fs, top.rstrip("/")
        return self._connection

    @property
    def fs(self) -> Any:
        return self.connect()[0]

    def path(self, name: str) -> str:
        return f"{self.connect()[1]}/{name}"


class WebServer(Store):
    """Its folders are pages of links. fsspec would keep them escaped, and follow those that sort or lead up."""

    def list_all(self) -> Listed:
        return self._list("")

    def path(self, name: str) -> str:
        return super().path(quote(os.fsencode(name)))

    def _list(self, folder: str) -> Listed:
        page = self.path(folder)
        here = unescaped(urlsplit(page).path)
        links = (urlsplit(html.unescape(link)).path for link in self.fs.ls(page, detail=False))
        paths = {unescaped(urljoin("/", link)) for link in links}
        for path in sorted(paths):
            name = folder + path.removeprefix(here)
            if not path.startswith(here) or path == here or {".", ".."} & set(name.split("/")):
                continue
            if not name.endswith("/"):
                yield name, None
            elif name.count("/") <= MAX_FOLDERS:
                with suppress(FileNotFoundError):  # a dead link
                    yield from self._list(name)


class _OneConnection(Store):
    """Threads take turns with it, since servers allow a user few. A forked worker opens its own."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._lock = threading.RLock()
        self._process = os.getpid()

    def turn(self) -> AbstractContextManager[object]:
        if self._process != os.getpid():
            self._connection, self._lock, self._process = None, threading.RLock(), os.getpid()
        return self._lock

    def path(self, name: str) -> str:
        return f"{unescaped(self.connect()[1])}/{name}"


class SftpServer(_OneConnection):
    def options(self) -> dict[str, Any]:
        return {"timeout": _PATIENCE}

    def list_all(self) -> Listed:
        return self._list("", above=())

    def read(self, name: str, start: int, end: int) -> bytes:
        self.fs.ftp.get_channel().settimeout(_PATIENCE)
        with self.fs.ftp.open(self.path(name)) as file:
            return b"".join(file.readv([(start, end - start)]))  # which asks for all its packets at once

    def disconnect(self) -> None:
        if self._connection is not None:
            self.fs.client.close()
            self._connection = None

    def _list(self, folder: str, above: tuple[str, ...]) -> Listed:
        real = self.fs.ftp.normalize(self.path(folder))
        if any(f"{path}/".startswith(f"{real.rstrip('/')}/") for path in above):  # a link that makes a loop
            return
        for info in self.fs.ls(self.path(folder), detail=True):
            name = folder + posixpath.basename(info["name"])
            with suppress(FileNotFoundError):  # a dead link
                if info["type"] == "link":
                    info = self.fs.info(self.path(name))
                if info["type"] == "directory":
                    yield from self._list(name + "/", (*above, real))
                else:
                    yield name, _state(info)


class FtpServer(_OneConnection):
    """fsspec lists a whole folder to learn of one file, and may hang when it reads a part. So ftplib is asked."""

    def options(self) -> dict[str, Any]:
        return {"use_listings_cache": False, "timeout": _PATIENCE}

    def list_all(self) -> Listed:
        return self._list("")

    def state(self, name: str) -> ObjectState | None:
        from ftplib import error_perm  # slow to import

        ftp, path = self.fs.ftp, self.path(name)
        ftp.voidcmd("TYPE I")
        try:
            size = ftp.size(path)
        except error_perm:
            return None
        return ObjectState(size, version_of(ftp.voidcmd(f"MDTM {path}")[4:]))

    def read(self, name: str, start: int, end: int) -> bytes:
        from ftplib import error_temp

        ftp = self.fs.ftp
        ftp.voidcmd("TYPE I")
        with ftp.transfercmd(f"RETR {self.path(name)}", start or None) as transfer, transfer.makefile("rb") as file:
            data: bytes = file.read(end - start)
        with suppress(error_temp):  # it complains if the rest of the file was not wanted
            ftp.voidresp()
        return data

    def disconnect(self) -> None:
        if self._connection is not None:
            self.fs.ftp.close()
            self._connection = None

    def _list(self, folder: str) -> Listed:
        for info in self.fs.ls(self.path(folder), detail=True):
            name = folder + posixpath.basename(info["name"])
            if info["type"] != "directory":
                yield name, None
            elif name.count("/") < MAX_FOLDERS:
                yield from self._list(name + "/")


_BY_SCHEME = {"http": WebServer, "https": WebServer, "sftp": SftpServer, "ssh": SftpServer, "ftp": FtpServer}


def store_at(root: str) -> Store:
    return _BY_SCHEME.get(root.partition(":")[0], Store)(root)


def _state(info: dict[str, Any]) -> ObjectState | None:
    if info.get("size") is None:
        return None
    version = next((str(info[key]).strip('"') for key in _VERSION_KEYS if info.get(key)), "")
    return ObjectState(int(info["size"]), version_of(version))
