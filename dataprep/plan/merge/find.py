"""Tell whether DATA consists of prepared datasets."""

import os
from collections.abc import Sequence
from pathlib import Path

from dataprep.corpus.discover import Listing, exclusion_test, is_hidden, is_prepared_dataset
from dataprep.corpus.paths import extension_of, name_of
from dataprep.errors import UsageError
from dataprep.files import printable
from dataprep.plan import state
from dataprep.sources.entries import Entry
from dataprep.sources.source import Source
from dataprep.wording import some


def find_parts(
    source: Source, out: Path, *, exclude: Sequence[str], tables: Sequence[str]
) -> tuple[list[str], Listing]:
    """The folders of the prepared datasets, and what lies beside them. There are none if DATA holds raw recordings.

    Each folder's name ends with a slash. It is empty where DATA is itself the dataset.
    """
    beside = Listing(source)
    if is_prepared_dataset(source, ""):
        return ([] if tables else [""]), beside  # with a table of the user's own, its files are just audio
    parts = []
    holds_out = False
    is_excluded = exclusion_test(exclude)

    def skip(path: str) -> bool:
        nonlocal holds_out
        if is_hidden(path) or (exclude and is_excluded(path)):
            return True
        if path.endswith("/") and is_prepared_dataset(source, path):
            if out.exists() and out.samefile(os.path.join(source.root, path)):
                holds_out = True
            else:
                parts.append(path)
            return True
        return False

    for found in source.walk(skip, out=out):
        if isinstance(found, Entry):
            beside.add(found)
        else:
            beside.add_unreadable(found)
        if beside.audio or beside.archives or _leads_to_audio(found.name):
            return [], beside  # so a raw corpus is walked only as far as its first recording
    if parts and tables:
        raise UsageError(
            f"--transcripts cannot be used when merging prepared datasets ({some(parts)}). "
            "Prepare that dataset again with the table, and then merge."
        )
    if parts and holds_out and not _is_merge_of(parts, source, out):
        raise UsageError(
            f"{out} is one of the datasets in DATA, and the merge would replace its manifest. "
            "Choose a new folder for the result."
        )
    return sorted(parts), beside


def _is_merge_of(parts: list[str], source: Source, out: Path) -> bool:
    run = state.published_run(out) or state.last_run(out)
    if run is not None and os.path.exists(run.request.data):
        return os.path.samefile(run.request.data, source.root)
    # DATA may have moved, and OUT with it.
    earlier = next((item.recording.earlier for item in state.published_items(out)), None)
    return earlier is not None and earlier.part in map(printable, parts)


def _leads_to_audio(path: str) -> bool:
    return extension_of(path) == "parquet" or name_of(path) == "wav.scp"
