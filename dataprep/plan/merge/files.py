"""A part's clips as the files of a source, whether they lie loose or in packs."""

import os

from dataprep.corpus.paths import without_audio_extension
from dataprep.dataset.clips import AUDIO_FOLDER
from dataprep.dataset.manifest import Row
from dataprep.files import printable
from dataprep.sources.entries import Address, Entry, Place
from dataprep.sources.folder import make_entry


class LostClip(Exception):
    """Its message names the file and the cause."""


def loose_name(row: Row, format: str) -> str:
    """The clip's path in its part. A packed clip is named as a loose one is: by its source, start and checksum."""
    if not row.place.is_packed:
        return row.audio_filepath
    start = "" if row.source_start is None else f"_{round(row.source_start * 1000):08d}"
    return f"{AUDIO_FOLDER}/{without_audio_extension(row.source or row.id)}{start}-{row.checksum[:8]}.{format}"


class PartFiles:
    def __init__(self, root: str, folder: str) -> None:
        """`folder` is that of the part, under the `root` of DATA."""
        self._root = root
        self._folder = folder
        self._packs: dict[str, Entry] = {}

    def entry_of(self, row: Row, name: str) -> Entry:
        """A packed clip is the member `name` of a tar file. Raises LostClip if the clip is not all there."""
        place = row.place
        if not place.is_packed:
            return self._file(place.path)
        if place.path not in self._packs:
            self._packs[place.path] = self._file(place.path)
        pack = self._packs[place.path]
        if place.offset is None or not place.size:
            raise LostClip(f"its row names the pack {pack.name} without an audio_offset and an audio_size")
        if place.offset + place.size > pack.size:
            raise LostClip(f"the pack {pack.name} is cut off")
        member = Place(pack, "tar", Address(place.offset))
        return Entry(pack.name + name.removeprefix(AUDIO_FOLDER), place.size, pack.mtime, place=member)

    def _file(self, name: str) -> Entry:
        path = os.path.join(self._folder, name)
        try:
            return make_entry(path, os.stat(os.path.join(self._root, path)))
        except (FileNotFoundError, NotADirectoryError):
            raise LostClip(f"{printable(path)} is missing") from None
