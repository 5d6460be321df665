"""The manifest as a pandas table."""

from typing import Any

import pandas as pd

from dataprep.dataset.manifest import STORED_FIELDS, find_manifest, read_lines
from dataprep.dataset.published import warn_if_changed
from dataprep.files import StrPath


def read_manifest(path: StrPath) -> pd.DataFrame:
    """Read a manifest into a pandas table, with one row for each clip. Strings stay strings: speaker 0019 is not 19.

    Args:
        path: A prepared dataset, or a manifest file.

    Example:
        >>> table = dataprep.read_manifest("prepared")
        >>> table.groupby("speaker").duration.sum()
    """
    manifest = find_manifest(path)
    warn_if_changed(manifest)
    columns: dict[str, list[Any]] = {}
    for earlier, row in enumerate(read_lines(manifest, dict[str, Any])):
        for key in [key for key in row if key not in columns]:
            columns[key] = [None] * earlier
        for key, values in columns.items():
            values.append(row.get(key))
    return pd.DataFrame(columns or {name: [] for name in STORED_FIELDS})
