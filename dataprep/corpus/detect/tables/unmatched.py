"""Tables that look like transcripts, though they name none of the audio."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dataprep.corpus.context import Context, CorpusFile
from dataprep.corpus.detect.proposals import Proposal, Question
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.header import find_header
from dataprep.corpus.detect.tables.questions import column_setting, exclude_setting
from dataprep.corpus.detect.tables.records import Columns, Reading, TableFile
from dataprep.corpus.detect.tables.roles import choose_columns
from dataprep.corpus.detect.tables.statement import layout_for
from dataprep.corpus.matching import AudioIndex
from dataprep.corpus.paths import any_within, folder_of, has_audio_extension, within
from dataprep.corpus.readers.delimited import Cells
from dataprep.settings.schema import TranscriptSettings

_ID = re.compile(r"(?=.*\d)[\w./\\-]{2,}")


@dataclass(frozen=True)
class Unmatched:
    table: TableFile
    reading: Reading
    names: list[str]  # of its columns; empty strings where it has no header
    columns: Columns | None  # if its names or cells show where the audio should be
    example: str  # a cell that should have named audio


def as_unmatched(table: TableFile, readings: list[Reading]) -> Unmatched | None:
    """None for a file that does not look like transcripts."""
    return next(filter(None, (_as_unmatched(table, reading) for reading in readings)), None)


def _as_unmatched(table: TableFile, reading: Reading) -> Unmatched | None:
    is_likely = table.is_likely

    def looks_like_key(cell: str) -> bool:
        return has_audio_extension(cell) or (is_likely and bool(_ID.fullmatch(cell.strip())))

    sample = reading.sample()
    names, first_row = find_header(reading, sample, looks_like_key)
    rows = [row for row in sample[first_row:] if len(row) > 1]
    roles = set(map(role_of_name, names or ()))
    with_keys = sum(any(map(looks_like_key, row[:1] if reading.keyed else row)) for row in rows)
    names_text = "text" in roles and not reading.keyed
    if not rows or not (names_text or with_keys * 2 > len(rows)):
        return None
    only_header_tells = not with_keys and roles & {"audio", "id"}
    is_key = bool if only_header_tells else looks_like_key
    columns = choose_columns(table, reading, sample, is_key, TranscriptSettings())
    columns = None if columns and columns.audio_candidates else columns
    has_text = columns is not None and "text" in columns.roles and columns.doubt is None
    if "text" not in roles and not has_text:
        return None
    if table.may_be_unrelated and not _is_surely_transcripts(names or [], columns, rows):
        return None
    names = columns.names if columns else [name.strip() for name in names or [""] * len(rows[0])]
    example = columns.fitted(rows[0])[columns.roles["audio"]] if columns else rows[0][0]
    return Unmatched(table, reading, names, columns, example)


def _is_surely_transcripts(names: list[str], columns: Columns | None, rows: list[Cells]) -> bool:
    """For JSON: each row names an audio file, not a web address, beside a text that is called so."""
    if columns is None or "text" not in columns.roles:
        return False
    keys = [columns.fitted(row)[columns.roles["audio"]] for row in rows]
    is_called_text = role_of_name(columns.names[columns.roles["text"]], exact=True) == "text"
    are_files = all(has_audio_extension(key) and "://" not in key for key in keys if key)
    return are_files and (is_called_text or names == ["key", "value"])


def account_for_unmatched(
    unmatched: list[Unmatched], used_fields: set[str], questions: list[Question], context: Context
) -> Iterator[tuple[CorpusFile, Proposal]]:
    """Beside audio that has no other transcripts, such a table is a mistake. Otherwise its audio is missing."""
    all_audio = context.index.files
    transcribed_folders = sorted(set(map(folder_of, context.findings.transcribed()))) if unmatched else []
    for likely in unmatched:
        file = likely.table.file
        layout = layout_for(likely.table, likely.reading, likely.columns) if likely.columns else None
        nearby = within(all_audio, file.folder) or ([] if transcribed_folders else all_audio)
        is_like_a_used_table = layout is not None and str(layout.fields) in used_fields
        is_explained = is_like_a_used_table or context.index.find_excluded(likely.example, file.folder)
        if nearby and not is_explained and not any_within(transcribed_folders, file.folder):
            questions.append(matches_nothing(likely, nearby))
        elif layout:
            yield file, Proposal(layout)


def matches_nothing(unmatched: Unmatched, audio: Sequence[str]) -> Question:
    table, columns = unmatched.table, unmatched.columns
    context = table.file.context
    titles = [name for name in unmatched.names if name] or [str(n + 1) for n in range(len(unmatched.names))]
    example = f" It has {unmatched.example!r} where the audio has names like {audio[0]!r}." if audio else ""
    remedies = ["Correct the names"]
    if setting := _audio_column_that_works(unmatched, context):
        remedies = [f"Its numbers match if leading zeros do not count: add {setting}"]
    if not table.file.is_named:
        exclude = exclude_setting(table.name, context)
        remedies.append(f"pass it over with {exclude}" if exclude else "move it out of the folder")
    message = f"{table.name} has no column that names the audio files (columns: {', '.join(titles)}).{example}\n"
    # Perhaps the names are only a part of the files' names.
    layout = layout_for(table, unmatched.reading, columns) if columns else unmatched.reading.layout
    return Question(table.name, message + ", or ".join(remedies), [replace(layout, audio="*{audio}*")])


def _audio_column_that_works(unmatched: Unmatched, context: Context) -> str | None:
    """Naming the column helps only in that `7` then matches 007.wav."""
    index = AudioIndex(context.listing, ignore_zeros=True)
    rows = unmatched.reading.sample()
    matches = Counter(
        column
        for row in rows
        for column, cell in enumerate(row[: len(unmatched.names)])
        if index.knows(cell, unmatched.table.file.folder)
    )
    return column_setting("audio", unmatched.names, matches.most_common(1)[0][0]) if matches else None
