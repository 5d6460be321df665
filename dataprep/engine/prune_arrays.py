"""Delete the arrays that no manifest names, and the cache's second copy of those that one does."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from dataprep.dataset.arrays import ARRAYS_FOLDER, ArrayPlace
from dataprep.dataset.manifest import REJECTED, STATE, read_lines
from dataprep.execution.journal import Journal, as_lines
from dataprep.execution.scratch import own_folder
from dataprep.spill.sorted_map import SortedMap
from dataprep.stages.array_cache import CACHED_ARRAYS

_OUR_NAME = re.compile(r"\w+-[0-9a-f]{16}\.bin")


class ArrayFiles:
    def __init__(self, out: Path, *, spare_published: bool) -> None:
        self._out = out
        folder = out / ARRAYS_FOLDER
        is_ours = not (spare_published or folder.is_symlink())  # other datasets may reach a linked folder too
        published = [path for path in folder.glob("*") if is_ours and _OUR_NAME.fullmatch(path.name)]
        named = {place["path"] for place in self._named_places()} if published else set()
        real_paths = {(out / path).resolve() for path in named}
        self._unnamed = [path for path in published if path.resolve() not in real_paths]
        self._cached = list((out / CACHED_ARRAYS).glob("*.bin"))
        self.unneeded = self._unnamed + self._cached

    def delete(self) -> None:
        for path in self._unnamed:
            path.unlink()
        if self.unneeded:
            self._point_journals_at_the_dataset()
        for path in self._cached:
            path.unlink()

    def _named_places(self) -> Iterator[ArrayPlace]:
        """A subset may have a column that the dataset has lost since, so a place is known by its form."""
        for manifest in sorted(self._out.glob("*.jsonl")):
            if manifest.name != REJECTED:
                for row in read_lines(manifest, dict[str, Any]):
                    yield from (value for name, value in row.items() if name != "extra" and _is_place(value))

    def _point_journals_at_the_dataset(self) -> None:
        """So that no pass has to run again for a clip that is kept."""
        places = SortedMap(ArrayPlace)
        for place in self._named_places():
            places[place["checksum"]] = place
        for folder in (self._out / STATE / "journal").glob("pass-*"):
            journal = Journal(self._out, folder.name)
            chunks = journal.chunks()
            with own_folder(self._out) as scratch:
                moved = ((key, _moved(result, places)) for key, result in journal.entries())
                journal.add((as_lines([(key, result)]) for key, result in moved if result), scratch)
            for chunk in chunks:
                chunk.unlink(missing_ok=True)


def _is_place(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == ArrayPlace.__required_keys__


def _moved(result: bytes, places: SortedMap[ArrayPlace]) -> bytes | None:
    """A pass's result begins with the list of its values. None if one of its arrays is in no manifest."""
    if b'"checksum"' not in result:
        return result
    try:
        found = msgspec.json.decode(result)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    for old in filter(_is_place, found[0]):
        new = places.get(old["checksum"], None)
        if new is None:
            return None
        old.update(path=new["path"], offset=new["offset"])
    return msgspec.json.encode(found)
