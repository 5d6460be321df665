"""Tell an archive by its name, and open it."""

import re
from functools import cache
from importlib.util import find_spec
from typing import BinaryIO

from dataprep.errors import DataprepError, install_hint
from dataprep.sources.archives.base import Archive

_NAME = re.compile(r"\.(?:tar(?:\.(?:gz|bz2|xz))?|tgz|tbz2?|txz|zip|parquet|arrow)$", re.IGNORECASE)
_MAPPED_COPY = re.compile(r"(?:^|/)cache-[0-9a-f]{16}[^/]*\.arrow$")  # what `Dataset.map` leaves beside the data


def is_archive(name: str) -> bool:
    """A Parquet file counts, though it may turn out to be only a table."""
    return _NAME.search(name[-8:]) is not None and not _MAPPED_COPY.search(name)


def is_parquet(name: str) -> bool:
    return name[-8:].lower() == ".parquet"


@cache
def can_read_parquet() -> bool:
    return find_spec("pyarrow") is not None


def can_open(name: str) -> bool:
    """Without pyarrow, a Parquet file is left to the reader of tables, which says what to install."""
    return is_archive(name) and (not is_parquet(name) or can_read_parquet())


def without_archive_extension(name: str) -> str:
    return _NAME.sub("", name)


def open_archive(file: BinaryIO, name: str, size: int) -> Archive:
    # Each is imported only where it is used, so that a plain folder does not pay for them.
    if name.lower().endswith((".parquet", ".arrow")):
        if not can_read_parquet():
            raise DataprepError(f"reading {name} needs pyarrow. {install_hint('parquet')}")
        from dataprep.sources.archives.arrow import Arrow
        from dataprep.sources.archives.parquet import Parquet

        return (Parquet if is_parquet(name) else Arrow)(file, name, size)
    from dataprep.sources.archives.tar import Tar
    from dataprep.sources.archives.zip import Zip

    return (Zip if name.lower().endswith(".zip") else Tar)(file, name, size)
