"""Find a sidecar's audio: beside it, or in a folder that mirrors the sidecar's own."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from dataprep.corpus.layout import SUBTITLES
from dataprep.corpus.matching import AudioIndex
from dataprep.corpus.namesakes import FEW
from dataprep.corpus.paths import (
    any_within,
    fold,
    folder_of,
    folders_upward,
    name_of,
    shared_ending,
    split_extension,
    within,
    without_audio_extension,
)
from dataprep.sources.archives.kinds import is_archive
from dataprep.spill.hashes import HashSet, hash_texts, repeated

_QUALIFIED = re.compile(r"(.+)\.(normalized|original|[a-z]{2,3}(?:[-_](?:[A-Za-z]{2,4}|\d{3})){0,2})")
_TEXT_FOLDER = re.compile(r"te?xt|trans|lab|sub(?!j)|caption|prompt|script|annot|align|grid|eaf|stm|json|srt|vtt|ref")
_MICROPHONES = ("", "_mic1", "_mic2")  # one text serves both, as in VCTK
_NO_FIT = -1


class Pairing(NamedTuple):
    audio: list[str]  # several where they differ only in extension or microphone
    qualifier: str  # what follows the audio's name: the `en` of talk.en.srt
    distance: int  # 0 beside the audio, and 1 in another folder


def _stems(sidecar: str) -> list[tuple[str, str]]:
    """The audio paths that a sidecar's name may stand for, each with the qualifier that follows it."""
    stem, extension = split_extension(sidecar)
    stems = [(stem, "")]
    qualified = _QUALIFIED.fullmatch(stem) if "." in stem and "." in name_of(stem) else None
    if qualified and without_audio_extension(stem) == stem:
        base, qualifier = qualified.groups()
        if extension in (*SUBTITLES, "json3") or qualifier in ("normalized", "original"):
            stems.append((base, qualifier))
    return stems


def audio_beside(sidecar: str, index: AudioIndex) -> Pairing | None:
    for stem, qualifier in _stems(sidecar):
        if audio := index.beside(stem):
            return Pairing(audio, qualifier, distance=0)
    return None


class Mirrors:
    """Finds a sidecar's audio in a sibling folder: txt/ana/1.txt serves wav/ana/1.wav, but never wav/bo/1.wav."""

    def __init__(self, index: AudioIndex, *, beside: list[str], others: Iterable[str]) -> None:
        """`beside` are the sorted folders where sidecars lie beside their audio, and `others` all other text files."""
        self._index = index
        self._beside = beside
        self._best_of_folders = lru_cache(maxsize=256)(self._best)
        names = (fold(split_extension(name_of(file))[0]) for file in others)
        self._repeated_names = HashSet(repeated(hash_texts(names)))

    def audio_for(self, sidecar: str) -> Pairing | None:
        for stem, qualifier in _stems(sidecar):
            folder, name = folder_of(stem), fold(name_of(stem))
            if audio := [file for ending in _MICROPHONES for file in self._mirrored(folder, name + ending)]:
                return Pairing(audio, qualifier, distance=1)
        return None

    def _mirrored(self, folder: str, name: str) -> list[str]:
        files = self._index.by_name.get(name)
        if not files:
            return []
        is_in_one_folder = len(files) == 1 or len(set(map(folder_of, files[: FEW + 1]))) == 1
        is_unique = is_in_one_folder and not (self._repeated_names and name in self._repeated_names)
        if len(files) == 1:  # then only the two folders count, and they are the same for many files
            return files if self._best_of_folders(folder, (folder_of(files[0]),), is_unique) else []
        candidates = self._index.namesakes(name).ending_like([*_folders_below("", folder), name]).files
        return self._best(folder, candidates, is_unique)

    def _best(self, folder: str, candidates: Sequence[str], is_unique: bool) -> list[str]:
        for scope in folders_upward(folder):
            branch = _folders_below(scope, folder)
            if branch and self._has_lost_its_audio(scope, branch):
                break
            nearby = within(candidates, scope)
            if len(nearby) > FEW and not is_unique:
                return []  # the sidecar's folders single out none of them
            fits = {audio: _fit(branch, _folders_below(scope, folder_of(audio)), is_unique) for audio in nearby}
            best = max(fits.values(), default=_NO_FIT)
            if best != _NO_FIT:
                found = [audio for audio in fits if fits[audio] == best]
                is_ambiguous = best == 0 and len(set(map(folder_of, found))) > 1
                return [] if is_ambiguous else found
        return []

    def _has_lost_its_audio(self, scope: str, branch: list[str]) -> bool:
        """Whether the sidecar's audio would lie in its own branch of `scope`, so that no other file may stand in."""
        if f"{fold(scope)}{branch[0]}/" in self._index.folders:
            return True
        return not _TEXT_FOLDER.search("/".join(branch)) and any_within(self._beside, scope)


@lru_cache(maxsize=256)
def _folders_below(scope: str, folder: str) -> list[str]:
    return fold(folder[len(scope) :]).split("/")[:-1]


def _fit(text_folders: list[str], audio_folders: list[str], is_unique: bool) -> int:
    """How many folders the two paths end with in common, if they can be each other's mirror."""
    shared = shared_ending(text_folders, audio_folders)
    text_only = text_folders[: len(text_folders) - shared]
    audio_only = audio_folders[: len(audio_folders) - shared]
    if _depth(text_only) <= 1 and _depth(audio_only) <= 1:
        return shared
    # txt/ana/ mirrors wav/ana/, so its files do not serve wav/bo/.
    is_elsewhere = len(text_only) > 1 and len(audio_only) > 1 and not _TEXT_FOLDER.search(text_only[-1])
    return shared if is_unique and not is_elsewhere else _NO_FIT


def _depth(folders: list[str]) -> int:
    """wav.zip/wav/ counts as one folder, as it would be once unpacked."""
    return len(folders) if len(folders) <= 1 else sum(not is_archive(folder) for folder in folders)
