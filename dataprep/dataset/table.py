"""The manifest as a pandas table."""

from typing import Any

import pandas as pd

from dataprep.dataset.columns import added_columns
from dataprep.dataset.manifest import STORED_FIELDS, find_manifest, read_description, read_lines
from dataprep.dataset.published import warn_if_changed
from dataprep.files import StrPath

_WITH_GAPS = {"int": "Int64", "bool": "boolean", "float": "float64"}


def read_manifest(path: StrPath) -> pd.DataFrame:
    """Read a manifest into a pandas table, with one row for each clip. Strings stay strings: speaker 0019 is not 19.

    A pass's whole numbers and booleans keep their types too. Where some clips have none, they are Int64 and boolean.

    Args:
        path: A prepared dataset, or a manifest file.

    Example:
        >>> table = dataprep.read_manifest("prepared")
        >>> table.groupby("split").size().to_dict()
        {'dev': 3, 'test': 3, 'train': 6}
    """
    manifest = find_manifest(path)
    warn_if_changed(manifest)
    columns: dict[str, Any] = {}
    for earlier, row in enumerate(read_lines(manifest, dict[str, Any])):
        for key in [key for key in row if key not in columns]:
            columns[key] = [None] * earlier
        for key, values in columns.items():
            values.append(row.get(key))
    for name, column in added_columns(read_description(manifest.parent)).items():
        if column.type in _WITH_GAPS and None in columns.get(name, ()):
            columns[name] = pd.Series(columns[name], dtype=_WITH_GAPS[column.type])
    return pd.DataFrame(columns or {name: [] for name in STORED_FIELDS})
