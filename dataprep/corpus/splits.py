"""The split that a table's name or a folder's name stands for. An audio file's name never does."""

import re
from collections.abc import Container
from functools import lru_cache

from dataprep.corpus.paths import folder_of, name_of
from dataprep.sources.archives.kinds import is_archive, is_parquet, without_archive_extension

SPLIT_WORDS = "train training dev development val valid validation test testing eval evaluation".split()
COMMON_VOICE_LEFTOVERS = ("validated", "invalidated", "other")

_SPLIT = "|".join(SPLIT_WORDS)
LIBRI_SPLIT = re.compile(r"(?:train|dev|test)[-_](?:clean|other)(?:[-_]\d+)?")
SPLIT_FOLDER = re.compile(rf"{LIBRI_SPLIT.pattern}|{_SPLIT}")
_SPLIT_FOLDER_WITH_KIND = re.compile(rf"({SPLIT_FOLDER.pattern})(?:[-_ ]?(?:set|data|split))?")
_FOLDER_ON_THE_HUB = re.compile(rf"(?:partial-)?((?:{_SPLIT})(?:\.\w+)*)(?:-part\d+)?")
_SPLIT_IN_NAME = re.compile(rf"(?<![a-z])({SPLIT_FOLDER.pattern})(?:set|list|data|files)?(?![a-z])", re.IGNORECASE)
_SHARD_OF_SPLIT = re.compile(rf"(?:.*[-_.])?({SPLIT_FOLDER.pattern})[-_.]\d+(?:-of-\d+.*)?")
_SHARD_ON_THE_HUB = re.compile(rf"((?:{_SPLIT})(?:[._]\w+)*|(?:in)?validated|other)-\d{{5}}-of-\d{{5}}.*")
_KALDI_SPLIT = re.compile(rf"(?:{_SPLIT})(?:[-_\d].*)?|(?:in)?validated|other")
_WHOLE_NAMES = re.compile(r"(?:(?:manifest|metadata)[-_.])?((?:in)?validated)(?:[-_.](?:manifest|metadata))?\.\w+")

# Words that say what kind of file it is, and so leave the split as the name's only news.
_PLAIN_WORDS = frozenset(
    """all annotations audio clips corpus cuts data dataset df file filelist files final full ids index info labels list
    manifest meta metadata of prompts sent sentences set split subset supervisions text transcript transcription
    transcriptions transcripts utts wav wavs""".split()
)


def split_of_table(table: str, text_files: Container[str]) -> str | None:
    """`dev.tsv` and `test_data.csv` list a split. `mic-test.csv` does only if there is also a `mic-train.csv`."""
    name = name_of(table)
    if name.lower() == "other.tsv":
        return "other"
    if whole := _WHOLE_NAMES.fullmatch(name.lower()):
        return whole[1]
    found = list(_SPLIT_IN_NAME.finditer(name))
    for word in reversed(found):
        before, after = name[: word.start(1)], name[word.end(1) :]
        siblings = (folder_of(table) + before + other + after for other in _other_splits(word[1]))
        if any(sibling in text_files for sibling in siblings):
            return word[1].lower()
    if len(found) == 1:
        stem = _SPLIT_IN_NAME.sub(" ", name).lower().removesuffix(".gz").rsplit(".", 1)[0]
        split = found[0][1].lower()
        is_set_off = f".{split}." in name.lower() or LIBRI_SPLIT.fullmatch(split)
        if is_set_off or _PLAIN_WORDS.issuperset(re.findall(r"[^\W\d_]{2,}", stem)):
            return split
    return split_of_folder(name_of(folder_of(table).removesuffix("/")))


def split_of_folder(name: str) -> str | None:
    name = name.lower()
    found = _SPLIT_FOLDER_WITH_KIND.fullmatch(name) or _FOLDER_ON_THE_HUB.fullmatch(name)
    return found[1].replace(".", "-") if found and not is_archive(name) and not is_parquet(name) else None


@lru_cache(maxsize=64)
def split_of_archive(archive: str, *, is_data: bool) -> str | None:
    """`dev.zip` holds a split as a folder would, and so does the shard `en_train_0.tar`."""
    stem = without_archive_extension(name_of(archive)).lower()
    if hub := _SHARD_ON_THE_HUB.fullmatch(stem):
        return hub[1].replace(".", "-")
    if shard := _SHARD_OF_SPLIT.fullmatch(stem):
        return shard[1]
    if is_data and not is_parquet(archive):  # a DATA named just `test.zip` is seldom a test set
        return None
    return split_of_folder(stem)


def _other_splits(word: str) -> list[str]:
    """The other splits, in each letter case."""
    others = [other for other in SPLIT_WORDS if not word.lower().startswith(other[:3])]
    return [cased for other in others for cased in (other, other.title(), other.upper())]


def split_word_in(table: str) -> str | None:
    """A word in a table's name that might mean a split."""
    words = [found[1].lower() for found in _SPLIT_IN_NAME.finditer(name_of(table))]
    return words[0] if len(words) == 1 else None


@lru_cache(maxsize=64)
def pattern_for_split_word(folder: str) -> str | None:
    """The `corpus.pattern` that makes a split of the last such word in a folder's path."""
    words = list(_SPLIT_IN_NAME.finditer(folder))
    if not words:
        return None
    start, end = words[-1].span(1)
    before, after = (re.sub("[{}]", "*", part) for part in (folder[:start], folder[end : folder.index("/", end)]))
    return f"{before}{{split}}{after}/*"


def split_of_kaldi_folder(folder: str) -> str | None:
    name = name_of(folder.rstrip("/")).lower()
    return name if _KALDI_SPLIT.fullmatch(name) else None
