"""A table file, one reading of it, and what its columns hold."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.tables.column_names import understand
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import extension_of, name_of
from dataprep.corpus.readers.delimited import Cells, mended
from dataprep.corpus.records import Doubt

SAMPLE_ROWS = 200
_LIKELY_TRANSCRIPTS = re.compile(r"trans|metadata|manifest|prompt|^text\b|^txt\.done|sentences|utterances")


@dataclass(frozen=True)
class TableFile:
    """A file that may hold transcripts."""

    file: CorpusFile
    known: Layout  # what a signature tells of it
    is_namesake: bool = False  # it has no column for the audio, as it is all about the one that has its name

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def is_likely(self) -> bool:
        return self.file.is_named or bool(_LIKELY_TRANSCRIPTS.search(name_of(self.name).lower()))

    @property
    def is_json(self) -> bool:
        return extension_of(self.name.removesuffix(".gz")) in ("json", "jsonl", "ndjson")

    @property
    def is_webdataset_sample(self) -> bool:
        """In a tar file, key.json beside key.wav holds that clip's fields, with or without its text."""
        place, namesake = self.file.entry.place, self.file.namesake
        is_in_tar = place is not None and place.kind in ("tar", "compressed tar")
        return is_in_tar and self.is_json and namesake is not None and namesake.distance == 0

    @property
    def holds_its_audio(self) -> bool:
        """Each row of such a Parquet file has its own clip. Its times are those in the recording that it came from."""
        return self.file.entry.place is not None and self.file.entry.place.kind == "parquet"

    @property
    def may_be_unrelated(self) -> bool:
        """All kinds of programs leave JSON beside audio, under all kinds of names."""
        return self.is_json and not self.file.is_named


@dataclass(frozen=True)
class Reading:
    """One way to read a file as rows. A text file has one for each separator that it might use."""

    layout: Layout  # as far as it says how to find the rows
    rows: Callable[[], Iterator[Cells]]
    names: Cells | None = None  # where the format names the columns; else a header may be among the rows

    @property
    def keyed(self) -> bool:
        """`id text` and its kin, which almost any prose can be read as."""
        return self.layout.format == "lines"

    def sample(self) -> list[Cells]:
        return list(islice(self.rows(), SAMPLE_ROWS))


@dataclass
class Columns:
    names: Cells  # empty strings where there is no header
    first_row: int
    separator: str
    roles: dict[str, int] = field(default_factory=dict)  # the column of each role, counted from 0
    chosen: set[str] = field(default_factory=set)  # the roles that the user settled
    text_guessed: bool = False  # single words under no known name, which may be mere labels
    text_candidates: list[int] = field(default_factory=list)  # where several could be the text, and so none is
    doubt: Doubt | None = None  # about the text column as a whole
    not_speech: tuple[int, Doubt] | None = None  # a column that might have been the text, and why it is not
    audio_candidates: list[int] = field(default_factory=list)
    has_header_row: bool = False

    @property
    def has_header(self) -> bool:
        return any(self.names)

    @property
    def is_bare_list(self) -> bool:
        """Whether it only names files, and perhaps gives numbers whose meaning is unknown."""
        return not self.has_header and self.roles.keys().isdisjoint(("text", "text_file", "speaker", "label"))

    def title(self, column: int) -> str:
        """A column's name, or else its number from 1."""
        return self.names[column] or str(column + 1)

    def stated_unit(self, role: str) -> float | None:
        meaning = understand(self.names[self.roles[role]])
        return meaning.unit if meaning else None

    def fitted(self, row: Cells) -> Cells:
        """A row with one cell for each column, without spaces around them."""
        if len(row) != len(self.names):
            row = mended(row, len(self.names), self.separator, self.roles.get("text"), self.has_header_row)
        return list(map(str.strip, row))
