"""Many clips at once: which are meant, and saving them as a subset."""

import re
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from dataprep.errors import UsageError
from dataprep.files import atomic_write
from dataprep.review.edits import Conflict
from dataprep.review.index import Numbers, ReviewIndex
from dataprep.review.outlook import Outlook
from dataprep.review.search import Finder, Query
from dataprep.wording import count

_FILE_NAME = re.compile(r"\w[\w .+-]{0,60}")
_OUR_FILES = ("manifest", "rejected")


class Selection(msgspec.Struct, forbid_unknown_fields=True):
    """The `clips`, each by its id and checksum. With a `query`: all that fit it, except those."""

    clips: list[tuple[str, str]] = []
    query: Query | None = None


def selected(selection: Selection, index: ReviewIndex, finder: Finder, outlook: Outlook) -> Numbers:
    is_named = np.zeros(len(index), bool)
    is_named[[number for _, number, _ in index.find(selection.clips)]] = True
    if selection.query is None:
        return np.flatnonzero(is_named)
    return np.flatnonzero(finder.fitting(selection.query, outlook) & index.has_audio & ~is_named)


def fingerprint(numbers: Numbers, dataset_version: str) -> str:
    """Tells whether the clips that the user has confirmed are still the ones that are selected."""
    return xxhash.xxh3_64_hexdigest(dataset_version.encode() + numbers.tobytes())


def save_subset(out: Path, name: str, numbers: Numbers, index: ReviewIndex, outlook: Outlook) -> tuple[Path, int]:
    """Copy the manifest's rows of the kept ones into a file beside it. Returns the file, and their number."""
    name = name.strip().removesuffix(".jsonl")
    path = out / f"{name}.jsonl"
    if not _FILE_NAME.fullmatch(name):
        raise UsageError(f"a subset cannot be called {name!r}. Use up to 60 letters, digits and dashes.")
    if name.lower() in _OUR_FILES or path.exists():
        raise Conflict(f"{path} is already there. Choose another name.")
    kept = numbers[outlook.is_kept[numbers]]
    if not len(kept):
        raise Conflict("none of these clips is kept, and a subset holds only kept clips.")
    if pending := int(outlook.is_pending[kept].sum()):
        raise Conflict(f"the manifest lacks the corrections to {count(pending, 'clip')} of these. Apply them first.")
    with atomic_write(path) as file:
        file.writelines(line.rstrip() + b"\n" for _, line in index.lines(kept))
    return path, len(kept)
