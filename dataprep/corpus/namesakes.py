"""Audio files by their name, indexed so that a search takes no longer as many come to have the same one."""

from collections.abc import Sequence
from functools import cached_property

from dataprep.corpus.paths import fold
from dataprep.spill.hashes import HashIndex, hash_text, hash_texts

FEW = 8  # files, which are quicker to compare one by one than to index
_MOST_IN_A_DICT = 100_000  # which is quicker, but takes 200 bytes for each


class ByName:
    """Finds files by their folded name, without their folder. Among very many, it holds 16 bytes for each."""

    def __init__(self, files: list[str], *, ignore_zeros: bool) -> None:
        self._files = files
        self._index = HashIndex(hash_texts(map(_folded_name, files))) if len(files) > _MOST_IN_A_DICT else None
        self._at_hand: dict[str, list[str]] = {}  # all names, or only those that many files have
        for file in () if self._index is not None else files:
            self._at_hand.setdefault(_folded_name(file), []).append(file)
        self._with_zeros: dict[str, str] = {}  # from 7 to 007
        if ignore_zeros:
            for name in filter(str.isdecimal, map(_folded_name, files)):
                self._with_zeros.setdefault(str(int(name)), name)

    def get(self, name: str) -> list[str]:
        """The files that have this folded name, sorted."""
        files = self._at_hand.get(name, [])
        if not files and self._index is not None:
            candidates = map(self._files.__getitem__, self._index.places(hash_text(name)))
            files = [file for file in candidates if _folded_name(file) == name]
            if len(files) > FEW:
                self._at_hand[name] = files
        if not files and name in self._with_zeros:
            return self.get(self._with_zeros[name])
        return files

    def __contains__(self, name: str) -> bool:
        return bool(self.get(name))


def _folded_name(file: str) -> str:
    return fold(file.rpartition("/")[2])


class Namesakes:
    """Sorted files whose paths all end in the same `depth` parts."""

    def __init__(self, files: list[str], depth: int = 1) -> None:
        self.files = files
        self.depth = depth

    @cached_property
    def _by_next_folder(self) -> dict[str, "Namesakes"]:
        groups: dict[str, list[str]] = {}
        for file in self.files:
            parts = fold(file).split("/")
            if len(parts) > self.depth:
                groups.setdefault(parts[-self.depth - 1], []).append(file)
        return {folder: Namesakes(files, self.depth + 1) for folder, files in groups.items()}

    @cached_property
    def by_any_folder(self) -> dict[str, list[str]]:
        """The files that lie in or below a folder of each name."""
        groups: dict[str, list[str]] = {}
        for file in self.files:
            for folder in set(fold(file).split("/")[:-1]):
                groups.setdefault(folder, []).append(file)
        return groups

    def directly_in(self, folder_name: str) -> list[str]:
        group = self._by_next_folder.get(folder_name)
        return group.files if group else []

    def ending_like(self, parts: Sequence[str]) -> "Namesakes":
        """Those whose paths share the longest ending with the folded `parts`, or a few that include them."""
        group = self
        while len(group.files) > FEW and group.depth < len(parts):
            narrower = group._by_next_folder.get(parts[-group.depth - 1])
            if narrower is None:
                break
            group = narrower
        return group
