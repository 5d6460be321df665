"""The general join: a file is a transcript table when its keys match the audio that was found."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.labels import label_proposals
from dataprep.corpus.detect.proposals import Proposal, Question
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.header import find_header
from dataprep.corpus.detect.tables.questions import open_choice
from dataprep.corpus.detect.tables.readings import readings_of
from dataprep.corpus.detect.tables.records import SAMPLE_ROWS, Columns, Reading, TableFile
from dataprep.corpus.detect.tables.roles import choose_columns
from dataprep.corpus.detect.tables.screening import is_about_something_else, is_prose, is_worth_reading
from dataprep.corpus.detect.tables.statement import layout_for, proposal_for
from dataprep.corpus.detect.tables.time_units import are_no_seconds
from dataprep.corpus.detect.tables.unmatched import Unmatched, as_unmatched
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import has_audio_extension
from dataprep.corpus.readers.delimited import Cells, NamesAudio
from dataprep.corpus.times import is_elan_header

_NOTHING_KNOWN = Layout()


class _Found(NamedTuple):
    """A reading whose rows name audio."""

    table: TableFile
    reading: Reading
    sample: list[Cells]


@dataclass
class Tables:
    """Proposes layouts for tables, and keeps what can be judged only when all have been read."""

    unmatched: list[Unmatched] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    chosen_roles: set[str] = field(default_factory=set)  # those for which a column that the user named was found
    used_fields: set[str] = field(default_factory=set)  # each table's, as text

    def proposals(self, file: CorpusFile, known: Layout | None) -> list[Proposal]:
        table = TableFile(file, known or _NOTHING_KNOWN)
        if not file.is_named and (is_about_something_else(table) or is_prose(table) or not is_worth_reading(table)):
            return []
        names_audio = lru_cache(4096)(file.names_audio)
        joined = []
        unmatched = []
        for readings in readings_of(table):
            found = _best_reading(table, readings, names_audio) or _about_its_namesake(table, readings)
            # The first word in hello.csv may be `hello`, and still be no name.
            may_be_labels = (not found or found.reading.keyed) and _may_be_labels(table, readings)
            if may_be_labels and (labels := label_proposals(file)) is not None:
                joined.append(labels)
            elif found:
                joined.append(self._join(found, names_audio))
            elif likely := as_unmatched(table, readings):
                unmatched.append(likely)
        if not joined:
            self.unmatched += unmatched
        proposals = [proposal for proposals in joined for proposal in proposals]
        self.used_fields.update(str(proposal.layout.fields) for proposal in proposals)
        return proposals

    def _join(self, found: _Found, names_audio: NamesAudio) -> list[Proposal]:
        table, reading, sample = found
        settings = table.file.context.settings
        columns = choose_columns(table, reading, sample, names_audio, settings)
        if columns is None:
            return []
        if columns.audio_candidates:
            self._ask_which(found, columns, "audio", columns.audio_candidates)
            return []
        says_something = columns.text_candidates or columns.roles.keys() & {"text", "label"}
        if table.is_namesake and not says_something and not table.is_webdataset_sample:
            return []
        if columns.text_candidates:
            self._ask_which(found, columns, "text", columns.text_candidates)
        self.chosen_roles |= columns.chosen
        rate = settings.units_per_second
        if rate is None and are_no_seconds(columns, sample):
            if table.known.units_per_second == 1 or isinstance(table.known.units_per_second, dict):
                self._ask_for_unit(found, columns)
                return []
            rate = table.known.units_per_second
        return proposal_for(table, reading, columns, rate or 1.0)

    def _ask_which(self, found: _Found, columns: Columns, role: str, candidates: list[int]) -> None:
        table = found.table
        others = (replace(columns, roles=columns.roles | {role: column}) for column in candidates)
        readings = [layout_for(table, found.reading, other) for other in others]
        audio = None if table.file.is_named else _audio_in(found)
        message = open_choice(table, columns, role, candidates)
        self.questions.append(Question(table.name, message, readings, audio, stops=not table.may_be_unrelated))

    def _ask_for_unit(self, found: _Found, columns: Columns) -> None:
        message = (
            f"the times in {found.table.name} (column {columns.title(columns.roles['start'])}) do not look like "
            "seconds.\nSay how many make a second: --set transcripts.units_per_second=1000 for milliseconds, "
            "the audio's rate for samples, or 1."
        )
        readings = [layout_for(found.table, found.reading, columns, rate) for rate in (1000.0, 16000.0)]
        self.questions.append(Question(found.table.name, message, readings))


def _audio_in(found: _Found) -> list[str]:
    index = found.table.file.context.index
    folder = found.table.file.folder
    keys = [cell.strip() for row in found.sample for cell in row if index.knows(cell, folder)]
    matches = (index.find(key, folder) for key in list(filter(has_audio_extension, keys)) or keys)
    return [match.files[0] for match in matches if match]


def _best_reading(table: TableFile, readings: list[Reading], names_audio: NamesAudio) -> _Found | None:
    candidates = []
    for reading in readings:
        candidate = _Found(table, reading, reading.sample())
        if _fits_throughout(candidate, names_audio):
            return candidate
        candidates.append(candidate)
    scores = [_score(candidate, names_audio) for candidate in candidates]
    if table.file.namesake and table.file.namesake.distance == 0 and not _has_file_column(candidates, names_audio):
        return None  # the ids and numbers in talk.csv are no names, even if there is a 1.wav too
    # The first good one: a real separator wins over `id text`, which fits any line that starts with a name.
    for candidate, score in zip(candidates, scores, strict=True):
        if score * 2 > max(scores):
            return candidate
    for candidate in candidates:  # with part of a corpus, the first match may be far down
        rest = islice(candidate.reading.rows(), SAMPLE_ROWS, None)
        matching = (row for row in rest if _matches(candidate.reading, row, names_audio))
        candidate.sample.extend(islice(matching, SAMPLE_ROWS))
        if _score(candidate, names_audio):
            return candidate
    return None


def _fits_throughout(candidate: _Found, names_audio: NamesAudio) -> bool:
    """Whether all rows after a header name audio. Then it does not matter how the lines within a long text read."""
    table, reading, sample = candidate
    rows = [row for row in sample if any(row)]
    if reading.keyed or table.file.namesake:
        return False
    return bool(rows) and all(_matches(reading, row, names_audio) for row in rows[1:] or rows)


def _has_file_column(candidates: list[_Found], names_audio: NamesAudio) -> bool:
    """The speaker `A` is no name of a file, even if there is an a.wav too."""
    for _, reading, sample in candidates:
        roles = map(role_of_name, find_header(reading, sample, lambda cell: False).names or [])
        others = {column for column, role in enumerate(roles) if role in ("speaker", "channel", "label", "text")}
        cells = (cell for row in sample for column, cell in enumerate(row) if column not in others)
        if any(names_audio(cell) and not cell.strip().isdecimal() for cell in cells):
            return True
    return False


def _matches(reading: Reading, row: Cells, names_audio: NamesAudio) -> bool:
    if len(row) < 2:
        return False
    return names_audio(row[0]) if reading.keyed else any(map(names_audio, row))


def _score(candidate: _Found, names_audio: NamesAudio) -> int:
    """How many rows name audio. Prose scores nothing, though a few lines start with a word that is a file's name."""
    table, reading, sample = candidate
    keys = [row[0] for row in sample if _matches(reading, row, names_audio)]
    are_few = len(keys) * 3 < sum(len(row) > 1 for row in sample)
    are_words = reading.keyed and are_few and all(key.strip().isalpha() for key in keys)
    return 0 if are_words and not table.is_likely else len(keys)


def _about_its_namesake(table: TableFile, readings: list[Reading]) -> _Found | None:
    """talk.csv or talk.json beside talk.wav needs no column for the file. It is judged as if it had one."""
    namesake = table.file.namesake
    for reading in readings if namesake else ():
        names, first_row = find_header(reading, reading.sample(), names_audio=lambda cell: False)
        if reading.keyed or not names or not namesake:
            continue
        roles = set(map(role_of_name, names))
        if any(map(is_elan_header, names)) and "text" not in roles:
            continue
        if "text" in roles or ("start" in roles and not table.is_json) or table.is_webdataset_sample:
            layout = structs.replace(reading.layout, skip_rows=max(first_row - 1, 0))
            rows = partial(_rows_with_key, namesake.audio[0], reading, first_row)
            extended = Reading(layout, rows, names=["audio_filepath", *names])
            return _Found(replace(table, is_namesake=True), extended, extended.sample())
    return None


def _rows_with_key(key: str, reading: Reading, first_row: int) -> Iterator[Cells]:
    return ([key, *row] for row in islice(reading.rows(), first_row, None) if any(row))


def _may_be_labels(table: TableFile, readings: list[Reading]) -> bool:
    """talk.csv beside talk.wav may have a cue to a line and no header, as aeneas writes it."""
    is_text = any(reading.layout.format in ("table", "lines") for reading in readings)
    return is_text and table.file.namesake is not None and table.file.extension != ""
