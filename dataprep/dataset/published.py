"""Tell whether a manifest is still the one that was published, and not an edited or half-copied file."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import xxhash

from dataprep.dataset.manifest import DESCRIPTION, MANIFEST, read_description

_HASH_BLOCK = 1 << 17  # stays in the CPU's cache


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return content_checksum(file)


def content_checksum(file: BinaryIO) -> str:
    """hashlib.file_digest would clear a buffer for each file, which shows on short recordings."""
    digest = xxhash.xxh3_64()
    while block := file.read(_HASH_BLOCK):
        digest.update(block)
    return digest.hexdigest()


def joint_checksum(checksums: Iterable[str]) -> str:
    """Stands for the files of all a recording's tracks, in their order. For one file it is that file's own."""
    return "".join(checksums)


def manifest_problem(manifest: Path, checksum: str | None = None) -> str | None:
    """Why this manifest cannot be trusted, or None. A subset under another name is the user's own, and passes.

    A caller that reads the whole file anyway gives its XXH3-64 `checksum`, which spares a second reading.
    """
    if manifest.name != MANIFEST or not (manifest.parent / DESCRIPTION).exists():
        return None
    description = read_description(manifest.parent)
    if "manifest_checksum" not in description:
        return f"{manifest.parent / DESCRIPTION} is damaged, so it is unknown whether {MANIFEST} is whole"
    if description["manifest_checksum"] == (checksum or file_checksum(manifest)):
        return None
    with manifest.open("rb") as file:
        rows = sum(not line.isspace() for line in file)
    published = description["totals"]["clips"]
    difference = "it was edited" if rows == published else f"it has {rows:,} rows instead of {published:,}"
    return f"{manifest} is not the one that was published: {difference}"


def warn_if_changed(manifest: Path, checksum: str | None = None) -> None:
    """Only a warning, since people do edit manifests."""
    if problem := manifest_problem(manifest, checksum):
        warnings.warn(
            f"{problem}. Unless you meant that, restore it with `dataprep verify OUT --repair`.", stacklevel=3
        )
