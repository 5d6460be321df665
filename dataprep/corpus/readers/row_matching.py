"""Find each row's audio. A row whose audio is missing must not get a namesake, so the rows are judged together."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.matching import Match
from dataprep.corpus.paths import fold, lies_in, name_of, split_extension
from dataprep.corpus.readers.rows import Said
from dataprep.corpus.records import PlannedClip
from dataprep.spill.hashes import HashSet, distinct, hash_text, hash_texts, repeated
from dataprep.spill.records import RecordFile

Review = Callable[[str, PlannedClip, Match], Match | None]  # gives what is left of a row's match


class MatchedRows:
    """All the rows of a table, each with its match. They wait on disk, and can be gone through more than once."""

    def __init__(self, rows: Iterable[Said], table: CorpusFile, has_starts: bool) -> None:
        self._has_starts = has_starts
        self._index = table.context.index
        self._folder = table.folder
        self._table_name = split_extension(name_of(table.name))[0]
        self._key_hashes = array("Q")
        self._any_by_hint = self._any_doubtful = False
        self._rows = RecordFile(tuple[Said, str | None], self._with_sure_audio(rows))
        self._reviews: list[Review] = []
        if self._any_by_hint or self._names_repeat():
            self._drop_misplaced()
        if self._any_doubtful:
            self._drop_doubtful()

    def _with_sure_audio(self, rows: Iterable[Said]) -> Iterator[tuple[Said, str | None]]:
        """Only a match that is beyond doubt is stored. Any other may list thousands of files, and is found again."""
        for row in rows:
            self._key_hashes.append(hash_text(row.key))
            match = self._find(row.key, row.clip)
            sure_audio = match.sure_file() if match else None
            if match and sure_audio is None:
                self._any_by_hint |= match.by_hint
                self._any_doubtful |= match.weak or match.distance > 0
            yield row, sure_audio

    def __iter__(self) -> Iterator[tuple[Said, Match | None]]:
        for row, sure_audio in self._rows:
            key, clip = row.key, row.clip
            match = self._find(key, clip) if sure_audio is None else Match((sure_audio,))
            for review in self._reviews:
                match = match and review(key, clip, match)
            if self._has_starts and clip.start is None and clip.end is not None and key in self.repeated_keys:
                row.clip = replace(clip, start=0.0)  # NeMo leaves out the offset of a first segment
            yield row, match

    @cached_property
    def repeated_keys(self) -> HashSet:
        return HashSet(repeated(self._key_hashes))

    def _find(self, key: str, clip: PlannedClip) -> Match | None:
        return self._index.find(key, self._folder, hints=(clip.speaker, clip.split, self._table_name))

    def _found(self) -> Iterator[tuple[str, Match]]:
        """The rows that have a match, by their folded keys."""
        return ((fold(row.key), match) for row, match in self if match)

    def _names_repeat(self) -> bool:
        """Whether one name is given to whole recordings of several speakers."""
        if not self.repeated_keys:
            return False
        speakers = {row.key: row.clip.speaker for row, _ in self._rows if row.key in self.repeated_keys}
        whole = (row for row, _ in self._rows if row.clip.start is None and row.key in speakers)
        return any(speakers[row.key] != row.clip.speaker for row in whole)

    def _drop_misplaced(self) -> None:
        """Where names repeat between folders and a speaker or split tells them apart, it must do so in every row."""
        table_name = self._table_name

        def is_in_place(clip: PlannedClip, match: Match) -> bool:
            hints = filter(None, (clip.speaker, clip.split, table_name))
            return any(lies_in(match.files[0], hint) for hint in hints)

        def review(key: str, clip: PlannedClip, match: Match) -> Match | None:
            names_its_folder = "/" in fold(key)
            return match if names_its_folder or match.ambiguous or is_in_place(clip, match) else None

        if any(match and is_in_place(row.clip, match) for row, match in self):
            self._reviews.append(review)

    def _drop_doubtful(self) -> None:
        """Undo the matches that lie further away than the others, or whose folders differ where others agree."""
        distances = set()
        folders_agree = False
        taken_hashes = array("Q")
        taken_by_several: set[str] = set()  # each of many rows may list the same thousands of files
        weak_files = array("Q")
        weak_paths = array("Q")
        for path, match in self._found():
            distances.add(match.distance)
            if match.weak:
                weak_files.append(hash_text(match.files[0]))
                weak_paths.append(hash_text(path))
                continue
            folders_agree |= "/" in path
            if match.ambiguous:
                taken_by_several.update(match.files)
            else:
                taken_hashes.extend(map(hash_text, match.files))
        nearest = min(distances, default=0)
        taken = HashSet(taken_hashes + hash_texts(taken_by_several))
        contested = _with_several_paths(weak_files, weak_paths)

        def review(key: str, clip: PlannedClip, match: Match) -> Match | None:
            path = fold(key)
            if not match.weak:
                return None if match.distance > nearest and "/" not in path else match
            is_absolute = path.startswith("/") or ":/" in path
            if match.files[0] in taken or (folders_agree and not is_absolute):
                return None
            return replace(match, ambiguous=True) if match.files[0] in contested else match

        self._reviews.append(review)


def _with_several_paths(file_hashes: "array[int]", path_hashes: "array[int]") -> HashSet:
    """The files that rows name in more than one way."""
    pairs = np.empty(len(file_hashes), [("file", np.uint64), ("path", np.uint64)])
    pairs["file"], pairs["path"] = file_hashes, path_hashes
    return HashSet(repeated(distinct(pairs)["file"]))
