"""Writing files so that a crash never leaves half of one."""

import ctypes
import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: Path, temporary: Path | None = None) -> Iterator[BinaryIO]:
    """Write to a temporary file, and rename it to `path` once it is whole and on disk."""
    temporary = temporary or path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def sync_file_system(folder: Path) -> None:
    """Put all that was written to the folder's file system on disk, which is far cheaper than a sync for each file."""
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "syncfs"):
        os.sync()
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if libc.syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)


@contextmanager
def taking_turns(lock: Path) -> Iterator[bool]:
    """Wait for other holders of the lock, and say whether it is held. It is released when its holder dies."""
    with lock.open("ab") as file:
        held = False
        with suppress(OSError):  # some cluster file systems are mounted without locks
            fcntl.flock(file, fcntl.LOCK_EX)
            held = True
        yield held


def printable(name: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which JSON cannot hold."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
