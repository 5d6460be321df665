"""A plan, and what it tells every stage."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec
import xxhash

from dataprep.corrections.table import Correction
from dataprep.dataset.columns import Columns
from dataprep.dataset.manifest import CORRECTIONS
from dataprep.dataset.rejections import Rejections
from dataprep.listen.records import Model
from dataprep.settings.load import Recipe
from dataprep.settings.schema import Step
from dataprep.sources.remote.urls import is_url
from dataprep.spill.records import RecordFile
from dataprep.stages.items import Item


class Request(msgspec.Struct, frozen=True):
    """What the user asked for. Paths are bytes, since JSON cannot hold those that are not UTF-8."""

    data: bytes
    recipe: Recipe
    tables: list[bytes]
    options: list[str]  # the same request, as options of the command line
    raw_options: list[bytes] | None = None  # set where `options` only depicts a path
    corrections: bytes | None = None  # the table that the user named
    layout: bytes | None = None  # the file from which the recipe has its layouts

    def corrections_path(self, out: Path) -> Path:
        return out / CORRECTIONS if self.corrections is None else Path(os.fsdecode(self.corrections))

    def command_options(self) -> list[str]:
        return self.options if self.raw_options is None else [os.fsdecode(option) for option in self.raw_options]


class Declaration(msgspec.Struct, frozen=True):
    """What a pass in `[[passes]]` has said of itself, so that only a worker has to import it."""

    step: Step
    version: str  # stands for its code and its arguments
    columns: Columns
    needs: list[str]
    sample_rate: int | None
    batch_size: int
    runs_model: bool
    is_corpus_wide: bool
    libraries: list[str]

    @property
    def use(self) -> str:
        return str(self.step["use"])

    @property
    def stage_name(self) -> str:
        """No two passes have the same column, so this is its own."""
        return f"pass-{next(iter(self.columns))}"


class Overview(msgspec.Struct, frozen=True):
    """What holds for the whole plan. A plan of the first release lacks the fields that have defaults."""

    request: Request
    root: bytes
    transcripts: list[str]
    notes: list[str]
    recordings: int | None = None
    settings_key: bytes = b""
    origin: str = ""  # see `origin_of`
    unstamped_origin: str = ""  # where the results of the first release came from
    models: dict[str, Model] = {}  # by their kind
    # As they were when the plan was made, so that all array tasks and a later repair apply the same ones.
    corrections: list[Correction] = []
    has_turns: bool = False  # some recordings are quick to read only in the order of their archive, and are in it
    id: str = ""  # no two plans have the same
    passes: list[Declaration] = []
    columns: Columns = {}  # those that the passes and layouts add, here or in the datasets that are merged
    tracks: tuple[str, ...] = ()  # the names of every clip's tracks

    def carried_columns(self) -> Columns:
        """Those that come from the merged datasets alone. Further texts come with the planned clips."""
        own = {name for declared in self.passes for name in declared.columns}
        return {name: column for name, column in self.columns.items() if name not in own and not column.text}

    @property
    def is_packed(self) -> bool:
        return self.request.recipe.pipeline.audio.pack


@dataclass
class Plan:
    overview: Overview
    rejections: Rejections
    items: RecordFile[Item]


def origin_of(data: bytes) -> str:
    """A short name for a DATA folder. It changes when the folder is moved, or another is put in its place."""
    if is_url(os.fsdecode(data)):
        return xxhash.xxh3_64_hexdigest(data)[:10]
    try:
        inode = os.stat(data).st_ino
    except OSError:
        inode = 0
    return xxhash.xxh3_64_hexdigest(b"%s %d" % (os.path.realpath(data), inode))[:10]
