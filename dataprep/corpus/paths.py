"""The names of a corpus's files. They are relative to DATA, and a folder's name ends with a slash."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence

AUDIO_EXTENSIONS = frozenset(
    "3g2 3ga 3gp 3gpp aac ac3 adts aif aifc aiff alac amr ape asf au avi awb bwf caf dss dts eac3 flac flv m2ts m4a "
    "m4b m4v mka mkv mov mp2 mp3 mp4 mpc mpeg mpg mpga mts mxf nist oga ogg ogv opus ra rf64 rm shn snd sph spx ts tta "
    "voc w64 wav wave weba webm wma wmv wv wv1 wv2".split()
)
HEADERLESS_EXTENSIONS = frozenset("alaw g722 gsm pcm raw sln ulaw".split())
# A table may date from before its files were converted.
_EXTENSIONS_IN_TABLES = AUDIO_EXTENSIONS | HEADERLESS_EXTENSIONS


def split_extension(name: str) -> tuple[str, str]:
    """A path without its extension, and the extension in lower case."""
    stem, dot, extension = name.rpartition(".")
    if dot and "/" not in extension:
        return stem, extension.lower()
    return name, ""


def extension_of(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return extension.lower() if dot and "/" not in extension else ""


def has_audio_extension(name: str) -> bool:
    _, dot, extension = name.rpartition(".")
    return bool(dot) and extension.rstrip().lower() in _EXTENSIONS_IN_TABLES


def without_audio_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem if dot and extension.lower() in _EXTENSIONS_IN_TABLES else name


def fold(path: str) -> str:
    """A path without its audio extension, letter case, Unicode form or kind of slash."""
    path = without_audio_extension(path.replace("\\", "/"))
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path.casefold())


def folder_of(path: str) -> str:
    """With its closing slash, or empty at the top."""
    return path[: path.rfind("/") + 1]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def lies_in(path: str, folder_name: str) -> bool:
    """Whether one of the path's folders has this name."""
    return f"/{fold(folder_name)}/" in "/" + fold(path)


def shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    """How many parts two split paths have in common at their ends."""
    shared = 0
    for one, other in zip(reversed(first), reversed(second), strict=False):
        if one != other:
            break
        shared += 1
    return shared


def folders_upward(folder: str) -> Iterator[str]:
    """A folder, and then each one above it."""
    while folder:
        yield folder
        folder = folder_of(folder[:-1])
    yield ""


def within(paths: Sequence[str], folder: str) -> Sequence[str]:
    """Those of the sorted paths that lie in or below a folder."""
    if not folder:
        return paths
    return paths[bisect_left(paths, folder) : bisect_left(paths, folder + "\U0010ffff")]


def any_within(paths: Sequence[str], folder: str) -> bool:
    place = bisect_left(paths, folder)
    return place < len(paths) and paths[place].startswith(folder)
