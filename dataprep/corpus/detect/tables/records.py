"""A table file, one reading of it, and what its columns hold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from dataprep.corpus.detect import known as layouts
from dataprep.corpus.detect.tables.column_names import understand
from dataprep.corpus.pairing import Pairing
from dataprep.corpus.paths import extension_of, folder_of
from dataprep.corpus.records import Doubt
from dataprep.corpus.text.files import TextFile
from dataprep.sources.entries import Entry

Cells = list[str]
Lines = Callable[[], Iterator[str]]  # each call starts from the top of the file
NamesAudio = Callable[[str], bool]  # whether a cell might name one of the audio files

SAMPLE_ROWS = 200
_DESCRIBED_ROLES = ("audio", "text", "speaker", "start", "end", "channel", "label", "split")


class BrokenRow(list[str]):
    """Its one cell is a line that cannot be read, or the reason why."""


@dataclass(frozen=True)
class Table:
    """A file that may hold transcripts."""

    entry: Entry
    named: bool = False  # by the user
    namesake: Pairing | None = None  # the audio that has its name
    is_namesake: bool = False  # it has no column for the audio, as it is all about that one

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def is_likely(self) -> bool:
        return self.named or layouts.is_named_like_transcripts(self.name)

    @property
    def is_json(self) -> bool:
        return extension_of(self.name.removesuffix(".gz")) in ("json", "jsonl", "ndjson")

    @property
    def is_webdataset_sample(self) -> bool:
        """In a tar file, key.json beside key.wav holds that clip's fields, with or without its text."""
        is_in_tar = self.entry.place is not None and self.entry.place.kind in ("tar", "compressed tar")
        return is_in_tar and self.is_json and self.namesake is not None and self.namesake.distance == 0

    @property
    def holds_its_audio(self) -> bool:
        """Each row of such a Parquet file has its own clip. Its times are those in the recording that it came from."""
        return self.entry.place is not None and self.entry.place.kind == "parquet"

    @property
    def may_be_unrelated(self) -> bool:
        """All kinds of programs leave JSON beside audio, under all kinds of names."""
        return self.is_json and not self.named

    @property
    def folder(self) -> str:
        """The folder that its paths start from. For a table outside DATA, that is DATA."""
        return "" if self.name.startswith("../") else folder_of(self.name)


@dataclass(frozen=True)
class Reading:
    """One way to read a file as rows. A text file has one for each separator that it might use."""

    rows: Callable[[], Iterator[Cells]]
    names: Cells | None = None  # where the format names the columns; else a header may be among the rows
    separator: str = ""
    keyed: bool = False  # `id text` and its kin, which almost any prose can be read as
    file: TextFile | None = None  # where the rows come from text

    @property
    def guessed_encoding(self) -> str | None:
        return self.file.guessed if self.file else None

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
    has_punctuation: bool = False  # a separator before a space belongs to the text
    unstated_unit: float = 1.0  # in seconds, of the times whose name gives none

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

    def extra_name(self, column: int) -> str:
        """A column's key in a clip's `extra`."""
        return self.names[column] or f"column_{column + 1}"

    def describe(self, table: Table) -> str:
        roles = self.roles
        shown = [role for role in _DESCRIBED_ROLES if role in roles]
        if table.is_namesake:
            shown.remove("audio")
        if "start" in roles and "duration" in roles and "end" not in roles:
            shown.append("duration")
        if not shown:
            return "with the audio's name"
        description = "columns " + ", ".join(f"{role}={self.title(roles[role])}" for role in shown)
        if "start" in roles and self.unstated_unit != 1 and not self.stated_unit("start"):
            description += f"; {1 / self.unstated_unit:g} to a second"
        return description

    def stated_unit(self, role: str) -> float | None:
        meaning = understand(self.names[self.roles[role]])
        return meaning.unit if meaning else None

    def fitted(self, row: Cells) -> Cells:
        """A row with one cell for each column, without spaces around them."""
        if len(row) != len(self.names):
            row = self._resized(row)
        return list(map(str.strip, row))

    def _resized(self, row: Cells) -> Cells:
        width = len(self.names)
        if self.has_punctuation:
            row = rejoin_punctuation(row, self.separator)
        row = without_empty_end(row, least=width)
        surplus = len(row) - width
        if surplus > 0 and self.separator and "text" in self.roles:  # it comes from separators in unquoted text
            first = self.roles["text"]
            last = first + surplus
            row = [*row[:first], self.separator.join(row[first : last + 1]), *row[last + 1 :]]
        elif len(row) == 1 and width == 2 and self.separator == "\t":  # a space was typed for the tab
            row = row[0].split(maxsplit=1)
        return row[:width] + [""] * (width - len(row))


def without_empty_end(row: Cells, least: int = 0) -> Cells:
    end = len(row)
    while end > least and not row[end - 1].strip():
        end -= 1
    return row[:end]


def rejoin_punctuation(row: Cells, separator: str) -> Cells:
    """In `a.wav,Well, yes` the comma before a space is punctuation."""
    cells = row[:1]
    for cell in row[1:]:
        if cell.startswith(" ") and len(cells) > 1:
            cells[-1] += separator + cell
        else:
            cells.append(cell)
    return cells
