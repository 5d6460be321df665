"""The loose files of a local folder."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import BinaryIO

from dataprep.files import StrPath, open_range, printable
from dataprep.sources.entries import START_BYTES, Entry, Unreadable

_64_BITS = range(-(2**63), 2**64)


def make_entry(name: str, status: os.stat_result) -> Entry:
    return named_entry(name, status.st_size, _mtime(status))


def named_entry(name: str, size: int, mtime: int) -> Entry:
    shown = printable(name)
    raw_name = None if shown == name else os.fsencode(name)
    return Entry(shown, size, mtime, raw_name)


def _mtime(status: os.stat_result) -> int:
    """In nanoseconds, within 64 bits. Windows dates a file 1601 when it does not know better, which is beyond them."""
    mtime = status.st_mtime_ns
    return mtime if mtime in _64_BITS else mtime // 10**9


@dataclass(frozen=True)
class Folder:
    root: str

    @property
    def name(self) -> str:
        return os.path.basename(self.root)

    def path(self, entry: Entry) -> str:
        return os.path.join(self.root, entry.true_name)

    def open(self, entry: Entry, scratch: str | None = None) -> BinaryIO:
        """Only a remote folder needs `scratch`."""
        return open(self.path(entry), "rb")

    def read_whole(self, entry: Entry) -> bytes | None:
        """With half the system calls that a file object makes. None if its size is not as it was listed."""
        descriptor = os.open(f"{self.root}/{entry.true_name}", os.O_RDONLY)
        try:
            data = os.read(descriptor, entry.size + 1)
        finally:
            os.close(descriptor)
        return data if len(data) == entry.size else None

    def open_start(self, entry: Entry) -> BinaryIO:
        return self.open(entry)

    def first_bytes(self, entry: Entry) -> bytes:
        with self.open(entry) as file:
            return file.read(START_BYTES)

    def open_archive(self, entry: Entry) -> BinaryIO:
        with open(self.path(entry), "rb", buffering=0) as file:
            return open_range(file, start=0, size=entry.size)

    def look_up(self, entry: Entry) -> Entry | None:
        """The file as it is now."""
        return self.find(self.path(entry))

    def has_changed(self, entry: Entry) -> bool:
        """Whether the file differs from what was listed. Raises OSError if it is gone."""
        status = os.stat(self.path(entry))
        return (status.st_size, _mtime(status)) != (entry.size, entry.mtime)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(os.path.join(self.root, path))

    def find(self, path: str) -> Entry | None:
        """The file at a path, which may be absolute or lead out of the folder. Links are left as they are."""
        path = os.path.join(self.root, path)
        if not os.path.isfile(path):
            return None
        return make_entry(os.path.relpath(path, self.root), os.stat(path))

    def find_local(self, path: str) -> Entry | None:
        return self.find(path)

    def find_real(self, path: str) -> Entry | None:
        """As `find`, but the entry is named by the real folder that holds it."""
        folder, name = os.path.split(os.path.join(self.root, path))
        return self.find(os.path.join(os.path.realpath(folder), name))

    def walk(
        self, skip: Callable[[str], bool], *, out: StrPath | None = None, start: str = ""
    ) -> Iterator[Entry | Unreadable]:
        """List the files, as `find_names` does, and examine each."""
        found = self.find_names(skip, out=out, start=start)
        return (self.examine(name) if isinstance(name, str) else name for name in found)

    def examine(self, name: str) -> Entry | Unreadable:
        path = f"{self.root}/{name}"
        try:
            status = os.stat(path)
        except OSError as error:
            if os.path.islink(path):
                target = printable(os.readlink(path))
                return Unreadable(printable(name), f"it is a link to {target}, which is not there; mend the link")
            return Unreadable(printable(name), f"it cannot be examined ({error.strerror}); check it and its folder")
        if not stat.S_ISREG(status.st_mode):
            return Unreadable(printable(name), "it is a pipe, socket or device, not a file; remove it")
        if not status.st_mode & stat.S_IROTH and not os.access(path, os.R_OK):
            return Unreadable(printable(name), "there is no permission to read it; grant it")
        return make_entry(name, status)

    def find_names(
        self, skip: Callable[[str], bool], *, out: StrPath | None = None, start: str = ""
    ) -> Iterator[str | Unreadable]:
        """Name the files. Links are followed, but no folder is entered twice, and its real name is preferred.

        `skip` is asked about each name, and a folder's ends with a slash. The folder `out` is never entered.
        `start` is the folder to list, if not all of the source.
        """
        # A link to a folder above the root is a loop too, and would bring in the root's neighbours.
        closed: list[StrPath] = [*Path(self.root).parents]
        if start:
            closed.append(self.root)
        if out and os.path.exists(out):
            closed.append(out)
        seen = set(map(_identity, closed))
        folders = deque([start])
        while folders:
            folder = folders.pop()
            try:
                files, below = _children(os.path.join(self.root, folder), seen)
            except PermissionError:
                yield Unreadable(printable(folder or "./"), "there is no permission to list this folder; grant it")
                continue
            yield from filterfalse(skip, (folder + file for file in files))
            for child in below:
                name = f"{folder}{child.name}/"
                if skip(name):
                    continue
                if child.is_symlink():
                    folders.appendleft(name)  # last, so that the folder's real name comes first
                else:
                    folders.append(name)


def _identity(path: StrPath) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _children(folder: str, seen: set[tuple[int, int]]) -> tuple[list[str], list[os.DirEntry[str]]]:
    """The files and the folders in a folder, both sorted. There are none if it was listed under another name."""
    files: list[str] = []
    folders = []
    identity = _identity(folder)
    if identity not in seen:
        seen.add(identity)
        for child in os.scandir(folder):
            if _is_folder(child):
                folders.append(child)
            else:
                files.append(child.name)
    return sorted(files), sorted(folders, key=lambda child: child.name)


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:  # a link that leads to itself
        return False
