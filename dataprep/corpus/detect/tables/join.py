"""The general join: a file is a transcript table when its keys match the audio that was found."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from dataprep.corpus.context import Context
from dataprep.corpus.detect import known as layouts
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.header import find_header
from dataprep.corpus.detect.tables.questions import OpenChoice, Question, open_choice
from dataprep.corpus.detect.tables.readings import TableFile
from dataprep.corpus.detect.tables.records import SAMPLE_ROWS, BrokenRow, Cells, NamesAudio, Reading, Table
from dataprep.corpus.detect.tables.roles import choose_columns
from dataprep.corpus.detect.tables.screening import is_about_something_else, is_prose, is_worth_reading
from dataprep.corpus.detect.tables.time_units import unstated_unit
from dataprep.corpus.detect.tables.unmatched import Unmatched, as_unmatched
from dataprep.corpus.paths import extension_of, has_audio_extension
from dataprep.corpus.readers.claims import Sidecar
from dataprep.corpus.readers.rows import claim_rows, withdraw_reported
from dataprep.corpus.times import is_elan_header


@dataclass
class Leftovers:
    """What can be judged only when all the transcripts have been read."""

    unmatched: list[Unmatched] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # the files that serve no audio


class _Found(NamedTuple):
    """A reading whose rows name audio."""

    table: Table
    reading: Reading
    sample: list[Cells]


def join_table(table: Table, context: Context, leftovers: Leftovers) -> None:
    """Claim the audio that a table names."""
    names_audio = lru_cache(4096)(partial(context.index.knows, folder=table.folder))
    file = TableFile(table, context, names_audio)
    if not table.named and (is_about_something_else(file) or is_prose(file) or not is_worth_reading(file)):
        leftovers.strays.append(table.name)
        return
    unmatched = []
    joined = False
    for readings in file.readings():
        found = _best_reading(table, readings, names_audio) or _about_its_namesake(table, readings)
        if found:
            joined |= _join(found, names_audio, context, leftovers)
        elif _join_as_labels(file):
            joined = True
        elif likely := as_unmatched(table, readings):
            unmatched.append(likely)
    if joined:
        return
    leftovers.unmatched += unmatched
    if not unmatched:
        leftovers.strays.append(table.name)


def _join(found: _Found, names_audio: NamesAudio, context: Context, leftovers: Leftovers) -> bool:
    table, reading, sample = found
    try:
        columns = choose_columns(table, reading, sample, names_audio, context.settings)
    except OpenChoice as choice:
        if table.named:
            raise
        leftovers.questions.append(Question(table, _audio_in(found, context), str(choice)))
        return True
    if columns is None:
        return False
    if layouts.lists_reported_audio(table.name):
        withdraw_reported(table, reading, columns, context)
        return True
    says_something = columns.text_candidates or columns.roles.keys() & {"text", "label"}
    if table.is_namesake and not says_something and not table.is_webdataset_sample:
        return False
    if columns.text_candidates:
        message = open_choice(table, columns, "text", columns.text_candidates)
        if table.named:
            raise OpenChoice(message)
        leftovers.questions.append(Question(table, _audio_in(found, context), message))
    context.findings.chosen_roles |= columns.chosen
    columns.unstated_unit = unstated_unit(table, columns, sample, context.settings.units_per_second)
    claim_rows(table, reading, columns, context)
    return True


def _audio_in(found: _Found, context: Context) -> list[str]:
    index = context.index
    folder = found.table.folder
    keys = [cell.strip() for row in found.sample for cell in row if index.knows(cell, folder)]
    matches = (index.find(key, folder) for key in list(filter(has_audio_extension, keys)) or keys)
    return [match.files[0] for match in matches if match]


def _best_reading(table: Table, readings: list[Reading], names_audio: NamesAudio) -> _Found | None:
    candidates = []
    for reading in readings:
        candidate = _Found(table, reading, reading.sample())
        if _fits_throughout(candidate, names_audio):
            return candidate
        candidates.append(candidate)
    scores = [_score(candidate, names_audio) for candidate in candidates]
    if table.namesake and table.namesake.distance == 0 and not _has_file_column(candidates, names_audio):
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
    if reading.keyed or table.namesake:
        return False
    return bool(rows) and all(_matches(reading, row, names_audio) for row in rows[1:] or rows)


def _has_file_column(candidates: list[_Found], names_audio: NamesAudio) -> bool:
    cells = (cell for candidate in candidates for row in candidate.sample for cell in row)
    return any(names_audio(cell) and not cell.strip().isdecimal() for cell in cells)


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


def _about_its_namesake(table: Table, readings: list[Reading]) -> _Found | None:
    """talk.csv or talk.json beside talk.wav needs no column for the file."""
    if table.namesake is None:
        return None
    for reading in readings:
        names, first_row = find_header(reading, reading.sample(), names_audio=lambda cell: False)
        if reading.keyed or not names:
            continue
        if any(map(is_elan_header, names)) and "text" not in map(role_of_name, names):
            continue
        roles = set(map(role_of_name, names))
        if "text" in roles or ("start" in roles and not table.is_json) or table.is_webdataset_sample:
            rows = partial(_rows_with_key, table.namesake.audio[0], reading, first_row)
            extended = replace(reading, rows=rows, names=["audio_filepath", *names])
            return _Found(replace(table, is_namesake=True), extended, extended.sample())
    return None


def _rows_with_key(key: str, reading: Reading, first_row: int) -> Iterator[Cells]:
    for row in islice(reading.rows(), first_row, None):
        if isinstance(row, BrokenRow):
            yield row
        elif any(row):
            yield [key, *row]


def _join_as_labels(file: TableFile) -> bool:
    """talk.csv beside talk.wav may have a cue to a line and no header, as aeneas writes it."""
    table, context = file.table, file.context
    if table.namesake is None or table.is_json or file.text is None or extension_of(table.name) == "":
        return False
    return Sidecar(table.name, context.read_text(table.entry), table.namesake, context).claim_labels()
