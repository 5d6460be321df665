"""Tell whether the table of corrections has changed since the dataset was made from it."""

import shlex
from pathlib import Path

from dataprep.corrections.table import checksum_of, read_table
from dataprep.dataset.manifest import read_description
from dataprep.errors import UsageError


def pending_corrections(table: Path, out: Path) -> list[str]:
    """A sentence if it has. A run applies the table as it was at its start, so a later save is left out."""
    try:
        corrections = read_table(table).corrections
    except (UsageError, OSError) as error:
        return [f"Corrections may be pending: {error}"]
    if checksum_of(corrections) == read_description(out).get("corrections_checksum"):
        return []
    update = shlex.join(["dataprep", "update", str(out)])
    return [f"Corrections are pending: {table} has changed since this run began. Apply them with `{update}`."]
