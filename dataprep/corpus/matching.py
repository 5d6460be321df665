"""Find the audio file that a transcript means, however its name was written."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from dataprep.corpus.discover import Listing, list_excluded
from dataprep.corpus.namesakes import FEW, ByName, Namesakes
from dataprep.corpus.paths import (
    extension_of,
    fold,
    folder_of,
    folders_upward,
    has_audio_extension,
    lies_in,
    name_of,
    shared_ending,
    within,
    without_audio_extension,
)
from dataprep.sources.entries import Entry
from dataprep.spill.hashes import HashIndex, hash_text, hash_texts

_LONGEST_PATH = 1024
_UPLOAD_PREFIX = re.compile(r".*upload/(?:\d+/)?[0-9a-f]{8}-(?=[^/]+$)|.*/local-files/\?d=")

Hints = Sequence[str | None]


class Match(Struct, frozen=True, gc=False):
    files: Sequence[str]  # several where they differ only in extension, or if ambiguous
    distance: int = 0  # how many folders above the transcript's the search had to go
    weak: bool = False  # the name fits, but the folders differ
    ambiguous: bool = False
    by_hint: bool = False  # the name alone fits files in several folders

    def sure_file(self) -> str | None:
        """The one file, if there is nothing else to say of the match."""
        has_more_to_say = len(self.files) > 1 or self.distance or self.weak or self.ambiguous or self.by_hint
        return None if has_more_to_say else self.files[0]


class _Fit(NamedTuple):
    """How well a file's path fits a key. The greatest is the best."""

    is_strong: bool  # one ends with the other
    shared_parts: int
    is_same: bool


class AudioIndex:
    def __init__(self, listing: Listing, ignore_zeros: bool = False) -> None:
        """With `ignore_zeros`, 7 names 007.wav: spreadsheets drop leading zeros, but a row's number looks the same."""
        self.listing = listing
        self.ignore_zeros = ignore_zeros
        self.files = listing.audio.names
        self._crowds: dict[str, Namesakes] = {}
        self._best_fits: dict[tuple[Namesakes, str, bool], tuple[_Fit, Namesakes] | None] = {}
        self._narrowed: dict[tuple[Namesakes, str, tuple[str, ...]], list[str]] = {}

    @cached_property
    def by_name(self) -> ByName:
        return ByName(self.files, ignore_zeros=self.ignore_zeros)

    def namesakes(self, name: str) -> Namesakes:
        """The files with a folded name."""
        files = self.by_name.get(name)
        if len(files) <= FEW:
            return Namesakes(files)
        if name not in self._crowds:
            self._crowds[name] = Namesakes(files)
        return self._crowds[name]

    @cached_property
    def folders(self) -> set[str]:
        """Every folder with audio in or below it, folded."""
        holding = set(map(folder_of, self.files))
        return {fold(above) for folder in holding for above in folders_upward(folder)}

    @cached_property
    def _unpacked_names(self) -> HashIndex | None:
        """For each of `files`. None where no audio lies in an archive."""
        audio = self.listing.audio
        if not any(entry.place for entry in audio.unusual_entries()):
            return None
        return HashIndex(hash_texts(map(_unpacked_name, audio.listed_entries())))

    def _member_unpacked_as(self, name: str) -> str | None:
        """A table may say audio/a.wav for audio/shard.tar/a.wav. None where that could mean several files."""
        if self._unpacked_names is None:
            return None
        entries = (self.listing.audio[self.files[place]] for place in self._unpacked_names.places(hash_text(name)))
        members = list(islice((entry.name for entry in entries if entry.place and _unpacked_name(entry) == name), 2))
        return members[0] if len(members) == 1 else None

    @cached_property
    def _excluded(self) -> "AudioIndex":
        return AudioIndex(list_excluded(self.listing), self.ignore_zeros)

    def find_excluded(self, key: str, folder: str) -> str | None:
        """The file that `key` would name, had `corpus.exclude` not left it out."""
        if not self.listing.excluded:
            return None
        match = self._excluded._search(key.replace("\\", "/"), folder, hints=())
        return match.files[0] if match else None

    def beside(self, stem: str) -> list[str]:
        """The file with this path, or those with it and any audio extension."""
        if exact := self._with_stem(stem) or self.listing.stand_ins.get(stem):
            return exact
        folder = folder_of(stem)
        name = fold(name_of(stem) + ".wav")
        namesakes = self.by_name.get(name)
        if len(namesakes) > FEW:
            namesakes = self.namesakes(name).ending_like(fold(stem + ".wav").split("/")).files
        return [file for file in within(namesakes, folder) if folder_of(file) == folder]

    def _with_stem(self, stem: str) -> list[str]:
        """These lie together among the sorted files, so they are found without an index of names."""
        first = bisect_left(self.files, stem)
        nearby: Sequence[str] = self.files[first : first + 2]
        if nearby and nearby[0] == stem:
            return [stem]
        if nearby and nearby[-1] < stem + "/":  # there may be more
            nearby = within(self.files, stem + ".")
        return [file for file in nearby if without_audio_extension(file) == stem]

    def _first_tracks(self, key: str, folder: str) -> list[str] | None:
        """Where the key is the path of another track."""
        stand_ins = self.listing.stand_ins
        if not stand_ins:
            return None
        stem = without_audio_extension(key.removeprefix(f"{self.listing.source.root}/"))
        paths = (posixpath.normpath(above + stem) for above in folders_upward(folder))
        return next(filter(None, map(stand_ins.get, paths)), None)

    def knows(self, key: str, folder: str) -> bool:
        """Whether a cell might name audio. This is quick, and changes nothing."""
        key = key.strip().strip(" \t\"'")
        if len(key) > _LONGEST_PATH:
            return False
        if folder + key in self.listing.audio or name_of(fold(key)) in self.by_name or self._first_tracks(key, folder):
            return True
        if "/" not in key:
            return False
        return name_of(fold(_as_uploaded(key))) in self.by_name or self._follow_path(key, [folder, ""]) is not None

    def find(self, key: str, folder: str, *, hints: Hints = (), climb: int = 0) -> Match | None:
        """The audio that `key` names in a transcript in `folder`. A folder named in `hints` settles a tie.

        A path that leads out of DATA is followed too: from DATA, or from up to `climb` folders above it.
        """
        audio = self.listing.audio
        if folder + key in audio:
            return Match((folder + key,))
        key = key.replace("\\", "/")
        if firsts := self._first_tracks(key, folder):
            return Match(firsts)
        if "/" not in key:
            files = self.by_name.get(fold(key))
            if len(files) == 1 and files[0].startswith(folder):  # the usual case
                return Match(files)
        match = self._search(key, folder, hints)
        if (match is None or match.weak) and (member := self._member_unpacked_as(folder + key)):
            return Match((member,))
        if match is None and _as_uploaded(key) != key:
            return self._search(_as_uploaded(key), folder, hints)
        if match and match.weak and self.listing.excluded:
            excluded = self._excluded._search(key, folder, hints)
            if excluded and not excluded.weak:  # the match is only its namesake
                return None
        is_sure = match and not match.weak and not match.ambiguous
        if "/" not in key or (is_sure and not key.startswith(("/", "../"))):
            return match
        above_data = ["../" * level for level in range(1, climb + 1)]
        entry = self._follow_path(key, [*folders_upward(folder), *above_data])
        if entry is None:
            return match
        if entry.name in audio:
            return Match([entry.name])
        if not entry.name.startswith("../"):  # hidden, excluded, or under another name
            return match
        if match and not match.ambiguous and audio[match.files[0]].size == entry.size:
            return replace(match, weak=False)  # DATA is a copy, and the original is still there
        audio.add_found_later(entry)
        return Match([entry.name])

    def _follow_path(self, key: str, folders: Iterable[str]) -> Entry | None:
        """The file that the key leads to from the first of these folders where it leads to any."""
        if "/" not in key or not has_audio_extension(key):
            return None
        source = self.listing.source
        for folder in folders:
            path = posixpath.join(folder, key)
            if entry := source.find(path):
                return entry if entry.name in self.listing.audio else source.find_real(path)
        return None

    def _search(self, key: str, folder: str, hints: Hints) -> Match | None:
        parts = _parts(key)
        files = self.by_name.get(parts[-1]) if parts else None
        if not files:
            return None
        namesakes = self.namesakes(parts[-1]).ending_like(parts)
        if len(parts) == 1 and len(files) > FEW:
            for hint in filter(None, hints):
                hinted = within(namesakes.directly_in(fold(hint)), folder)
                if len(hinted) == 1:
                    return Match(hinted, by_hint=True)
        weak_match = None
        for distance, scope in enumerate(folders_upward(folder)):
            best = self._best_fitting(namesakes, parts, scope)
            if best is None:
                continue
            fit, fitting = best
            files = self._narrow(fitting, key, hints)
            ambiguous = _in_several_folders(files)
            if fit.is_strong:
                by_hint = not ambiguous and _in_several_folders(fitting.files)
                return Match(files, distance, ambiguous=ambiguous, by_hint=by_hint)
            if weak_match is None and not self._has_folder_of_key(parts, files[0], fit.shared_parts, scope):
                weak_match = Match(files, distance, weak=True, ambiguous=ambiguous)
        return weak_match

    def _best_fitting(self, namesakes: Namesakes, parts: list[str], scope: str) -> tuple[_Fit, Namesakes] | None:
        """Those in `scope` that fit the key best. For a crowd, all keys that lead to it have the same answer."""
        question = (namesakes, scope, len(parts) == namesakes.depth)
        if question in self._best_fits:
            return self._best_fits[question]
        candidates = within(namesakes.files, scope)
        if not candidates:
            return None
        fits = {file: _fit(fold(file[len(scope) :]).split("/"), parts) for file in candidates}
        best = max(fits.values())
        answer = best, Namesakes([file for file in candidates if fits[file] == best])
        if len(candidates) > FEW:
            self._best_fits[question] = answer
        return answer

    def _narrow(self, fitting: Namesakes, key: str, hints: Hints) -> list[str]:
        if len(fitting.files) <= FEW:
            return _preferred(fitting.files, key, hints)
        useful_hints = tuple(hint for hint in hints if hint and fold(hint) in fitting.by_any_folder)
        question = (fitting, name_of(key), useful_hints)
        if question not in self._narrowed:
            files = fitting.by_any_folder[fold(useful_hints[0])] if useful_hints else fitting.files
            self._narrowed[question] = _preferred(files, key, useful_hints)
        return self._narrowed[question]

    def _has_folder_of_key(self, parts: list[str], namesake: str, shared_parts: int, scope: str) -> bool:
        """If the folder that the key names is there, then its file is missing, and the namesake is another."""
        differing = parts[-shared_parts - 1]
        above = "".join(part + "/" for part in fold(namesake).split("/")[: -shared_parts - 1])
        return f"{above}{differing}/" in self.folders or f"{fold(scope)}{differing}/" in self.folders


def _unpacked_name(entry: Entry) -> str:
    if entry.place is None:
        return entry.name
    archive = entry.place.archive.name
    return folder_of(archive) + entry.name[len(archive) + 1 :]


def _as_uploaded(key: str) -> str:
    """A file's own name, from a web address, or from the name that Label Studio gave it."""
    if _UPLOAD_PREFIX.match(key):
        return unquote(_UPLOAD_PREFIX.sub("", key))
    return unquote(key.partition("?")[0]) if "://" in key else key


def _parts(key: str) -> list[str]:
    if "/" not in key:
        return [fold(key)]
    return [part for part in posixpath.normpath(fold(key)).split("/") if part not in ("", "..")]


def _fit(path: list[str], key: list[str]) -> _Fit:
    shared = shared_ending(path, key)
    ends_with_key = shared == len(key)
    key_ends_with_it = shared == len(path) and shared > 1
    return _Fit(is_strong=ends_with_key or key_ends_with_it, shared_parts=shared, is_same=path == key)


def _in_several_folders(files: Sequence[str]) -> bool:
    first = folder_of(files[0])
    return any(folder_of(file) != first for file in files)


def _preferred(files: list[str], key: str, hints: Hints) -> list[str]:
    """Prefer files in a hinted folder, then those with the key's own spelling, then those with its extension."""
    if len(files) == 1:
        return files
    for hint in filter(None, hints):
        files = [file for file in files if lies_in(file, hint)] or files
    stem = without_audio_extension(name_of(key))
    files = [file for file in files if without_audio_extension(name_of(file)) == stem] or files
    if _in_several_folders(files):
        return files
    return [file for file in files if extension_of(file) == extension_of(key)] or files
