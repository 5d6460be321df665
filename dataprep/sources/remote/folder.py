"""The objects under a URL, with the methods of a local `Folder`."""

import io
import os
import posixpath
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, cast

from dataprep.errors import UsageError
from dataprep.files import printable
from dataprep.sources.archives.index import Interests
from dataprep.sources.archives.kinds import is_archive, is_parquet
from dataprep.sources.cache import Cache
from dataprep.sources.entries import START_BYTES, Entry
from dataprep.sources.folder import Folder, make_entry, named_entry
from dataprep.sources.remote.client import Client
from dataprep.sources.remote.copies import Copies
from dataprep.sources.remote.file import LARGEST_FETCH, SMALLEST_FETCH, RemoteFile
from dataprep.sources.remote.stores import ObjectState
from dataprep.sources.remote.urls import last_name
from dataprep.sources.spool import spool

_LOCAL = Folder("/")  # an entry named ../x is the local file /x


class RemoteFolder:
    def __init__(self, root: str, cache: Cache) -> None:
        self.root = root
        self._client = Client(root)
        self._copies = Copies(cache)
        self._listed: dict[str, Entry] = {}
        self._folders: set[str] = set()

    @property
    def name(self) -> str:
        return printable(last_name(self.root))

    def path(self, entry: Entry) -> str:
        return f"{self.root}/{entry.name}"

    def list_files(self, start: str = "") -> Iterator[Entry]:
        """The store is asked once."""
        if not self._listed:
            entries = (named_entry(name, *state) for name, state in sorted(self._client.list_all().items()))
            self._listed = {entry.name: entry for entry in entries}
            self._folders = {name.rpartition("/")[0] + "/" for name in self._listed}
        if not self._listed:
            raise UsageError(f"there are no files under {self.root}/. Give the URL of a folder or an archive.")
        return (entry for name, entry in self._listed.items() if name.startswith(start))

    def fetch_transcripts(self, entries: list[Entry], interests: Interests) -> None:
        """Of other kinds of file that are not audio, only the first is looked into."""
        wanted = []
        kinds = set()
        for entry in entries:
            kind = posixpath.splitext(entry.name)[1].lower()
            is_text = interests.is_text(entry.name, b"")
            if not interests.is_audio(entry.name) and not is_archive(entry.name) and (is_text or kind not in kinds):
                wanted.append(entry)
                kinds.add(kind)

        def fetch(entry: Entry) -> tuple[bytes, BinaryIO | None]:
            first = self._read(entry, 0, min(entry.size, SMALLEST_FETCH))
            if not interests.is_text(entry.name, first[:START_BYTES]):
                return first[:START_BYTES], None
            return first[:START_BYTES], io.BytesIO(first) if len(first) == entry.size else self.open(entry)

        self._copies.update(wanted, fetch)

    def is_folder(self, path: str) -> bool:
        """Whether files were listed directly in it."""
        return path.rstrip("/") + "/" in self._folders

    def find(self, path: str) -> Entry | None:
        """Among the files that were listed. No path leads out of a remote DATA."""
        return self._listed.get(posixpath.normpath(path))

    find_real = find

    def find_local(self, path: str) -> Entry | None:
        return make_entry(f"..{path}", os.stat(path)) if os.path.isfile(path) else None

    def look_up(self, entry: Entry) -> Entry | None:
        """The file as it is now."""
        state = self._client.state(entry.true_name)
        return None if state is None else named_entry(entry.true_name, *state)

    def open(self, entry: Entry, scratch: str | None = None) -> BinaryIO:
        """All of the file is fetched first, so that no decoder meets a network error."""
        if entry.name.startswith("../"):
            return _LOCAL.open(entry)
        if is_parquet(entry.name):  # as a table, of which only some columns are read
            return self.open_archive(entry)
        starts = range(0, entry.size, LARGEST_FETCH)
        blocks = (self._read(entry, start, min(start + LARGEST_FETCH, entry.size)) for start in starts)
        return self._copies.open(entry) or spool(blocks, size=entry.size, scratch=scratch)

    def open_start(self, entry: Entry) -> BinaryIO:
        return io.BytesIO(self._read(entry, 0, min(entry.size, SMALLEST_FETCH)))

    def first_bytes(self, entry: Entry) -> bytes:
        known = self._copies.first_bytes(entry)
        return self._read(entry, 0, min(entry.size, START_BYTES)) if known is None else known

    def open_archive(self, entry: Entry) -> BinaryIO:
        return cast(BinaryIO, RemoteFile(partial(self._read, entry), entry.size))

    def has_changed(self, entry: Entry) -> bool:
        """Each read has made sure of the version."""
        return False

    def close(self) -> None:
        self._copies.close()
        self._client.close()

    def _read(self, entry: Entry, start: int, end: int) -> bytes:
        return self._client.read(entry.true_name, ObjectState(entry.size, entry.mtime), start=start, end=end)
