"""The layouts of known corpora and services. They are data, in the folder `layouts`, and each has a signature."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout, listed
from dataprep.corpus.paths import extension_of

_SIGNED_CHARACTERS = 1 << 16


class Known(NamedTuple):
    layout: Layout
    signature: str = ""  # is found near the start of each file of this kind
    is_partial: bool = False  # it says only what the detector cannot see for itself


@cache
def known_layouts() -> list[Known]:
    files = sorted((Path(__file__).parents[1] / "layouts").glob("*.toml"))
    tables = [table for file in files for table in tomllib.loads(file.read_text("utf-8"))["layout"]]
    return [
        Known(msgspec.convert(table, Layout), table.get("signature", ""), table.get("partial", False))
        for table in tables
    ]


@cache
def known_by_extension() -> dict[str, list[Known]]:
    groups: dict[str, list[Known]] = {}
    for known in known_layouts():
        if known.layout.format != "audio":
            for extension in {extension_of(pattern) for pattern in listed(known.layout.files)}:
                groups.setdefault(extension, []).append(known)
    return groups


def known_for(file: CorpusFile, as_sidecar: bool = False) -> Iterator[Known]:
    for known in known_by_extension().get(file.extension, ()):
        layout = known.layout
        if (layout.rank == "sidecar") != as_sidecar or layout.match(file.path) is None:
            continue
        if not known.signature or re.search(known.signature, file.text(layout).start[:_SIGNED_CHARACTERS]):
            yield known
