"""Work out what each column holds, from its name, the user's settings and a sample of its cells."""

import re
from collections.abc import Sequence
from itertools import pairwise

from dataprep.corpus.channels import are_channels
from dataprep.corpus.detect.tables.column_names import role_of_name, understand
from dataprep.corpus.detect.tables.header import find_header, frame_columns
from dataprep.corpus.detect.tables.questions import find_column
from dataprep.corpus.detect.tables.records import Columns, Reading, TableFile
from dataprep.corpus.detect.tables.text_column import Values, doubt_about_column, guess_text
from dataprep.corpus.layout import SIDECARS
from dataprep.corpus.paths import extension_of, has_audio_extension
from dataprep.corpus.readers.columns import plain
from dataprep.corpus.readers.delimited import Cells, NamesAudio
from dataprep.corpus.records import Doubt
from dataprep.corpus.splits import SPLIT_FOLDER
from dataprep.corpus.text.evidence import is_nested
from dataprep.corpus.times import is_number, parse_seconds
from dataprep.settings.schema import TranscriptSettings

SETTABLE_ROLES = ("audio", "text", "speaker", "start", "end", "channel", "label")
_DATE = re.compile(r"\d{4}-\d|\d+\.\d+\.\d{4}")


def choose_columns(
    table: TableFile, reading: Reading, sample: Sequence[Cells], names_audio: NamesAudio, settings: TranscriptSettings
) -> Columns | None:
    """None for a table in which no column names audio."""
    header = find_header(reading, sample, names_audio)
    rows = [row for row in sample[header.first_row :] if len(row) > 1 and any(map(names_audio, row))]
    if not rows:
        return None
    columns = frame_columns(table, reading, header, rows)
    roles = columns.roles
    _assign_by_name(columns, settings)
    values = list(zip(*map(columns.fitted, rows), strict=True))
    if "audio" not in columns.chosen:
        audio = 0 if reading.keyed else _audio_column(columns, values, names_audio)
        if audio is None:
            return None
        roles["audio"] = audio
    _drop_misleading_names(columns, values)
    for role, name in table.known.fields.items():
        if name and role not in columns.chosen and name in columns.names:
            roles[role] = columns.names.index(str(name))
    if "split" not in roles:
        _guess_split(columns, values)
    if "start" not in roles:
        _guess_times(columns, values)
    paths = [column for column, cells in enumerate(values) if column != roles["audio"] and _are_paths_to_text(cells)]
    if paths and "text" not in roles and "start" not in roles:
        roles["text_file"] = paths[0]
    if not roles.keys() & {"text", "text_file"} and not columns.text_candidates:
        guess_text(table, columns, values)
    if table.is_json and "text" in roles and "start" not in roles and "text" not in columns.chosen:
        is_vague = plain(columns.names[roles["text"]].rpartition(".")[2]) in ("prompt", "caption")
        columns.doubt = columns.doubt or (Doubt("a prompt or a description") if is_vague else None)
    use_times = settings.use_times and not table.holds_its_audio
    if not use_times or "start" not in roles or table.known.fields.get("start") == "":
        roles.pop("start", None)
        roles.pop("end", None)
        is_nemo = use_times and columns.names[roles["audio"]] == "audio_filepath"
        if not is_nemo:  # there, a duration alone may mean a first segment
            roles.pop("duration", None)
    return columns


def _assign_by_name(columns: Columns, settings: TranscriptSettings) -> None:
    meanings = [(meaning, column) for column, name in enumerate(columns.names) if (meaning := understand(name))]
    meanings.sort(key=lambda pair: pair[0].rank)
    for meaning, column in meanings:
        columns.roles.setdefault(meaning.role, column)
    # A setting holds for the tables that have such a column, since DATA may hold several kinds.
    wanted = {role: find_column(columns.names, getattr(settings, f"{role}_column")) for role in SETTABLE_ROLES}
    chosen = {role: column for role, column in wanted.items() if column is not None}
    columns.roles.update(chosen)
    columns.chosen = set(chosen)
    texts = [column for meaning, column in meanings if meaning.role == "text"]
    if len(texts) > 1 and "text" not in chosen and not role_of_name(columns.names[texts[0]], exact=True):
        columns.text_candidates = texts
        del columns.roles["text"]
    offsets = [column for column, name in enumerate(columns.names) if "offset" in plain(name)]
    if offsets and "start" in columns.roles and "onset" in plain(columns.names[columns.roles["start"]]):
        columns.roles.setdefault("end", offsets[0])  # without an onset, an offset is where a segment starts


def _are_paths_to_text(cells: Values) -> bool:
    return any(cells) and all(extension_of(cell) in SIDECARS for cell in cells if cell)


def _audio_column(columns: Columns, values: list[Values], names_audio: NamesAudio) -> int | None:
    matches = [sum(map(names_audio, cells)) for cells in values]
    most = max(matches, default=0)
    if not most:
        return None

    def merits(column: int) -> tuple[bool, ...]:
        """It has files' names, is named for audio, is named for ids, or at least is no count."""
        role, cells = role_of_name(columns.names[column]), values[column]
        is_no_count = role is None and not all(map(is_number, cells))
        return any(map(has_audio_extension, cells)), columns.roles.get("audio") == column, role == "id", is_no_count

    matching = {column: merits(column) for column, found in enumerate(matches) if found * 2 > most}
    best = [column for column in matching if matching[column] == max(matching.values())]
    differ = len({values[column] for column in best}) > 1
    if differ and (columns.has_header or any(map(has_audio_extension, values[best[0]]))):
        columns.audio_candidates = best
    return best[0]


def _drop_misleading_names(columns: Columns, values: list[Values]) -> None:
    """Take a role from a column whose cells do not fit its name, unless the user chose it."""
    roles = columns.roles
    for role, column in list(roles.items()):
        if role == "text" and _holds_no_speech(columns, column, values[column]):
            del roles[role]
            continue
        if role == "audio" or role in columns.chosen:
            continue
        if role == "id":
            cells = values[column]  # row numbers are no ids, and nor are the repeating ids of something else
            is_misleading = len(set(cells)) < len(cells) or all(map(str.isdigit, cells))
        elif column == roles["audio"] or any(roles[chosen] == column for chosen in columns.chosen if chosen in roles):
            is_misleading = True
        elif role == "start":
            is_misleading = _are_no_times(columns.names[column], values[column])
        elif role == "label":
            is_misleading = is_nested(values[column][0])
        else:
            is_misleading = role == "channel" and not are_channels(values[column])
        if is_misleading:
            del roles[role]


def _holds_no_speech(columns: Columns, column: int, cells: Values) -> bool:
    """A column named `text` may hold paths, or the words' times as JSON."""
    doubt = doubt_about_column(cells)
    if doubt is None or not doubt.is_certain or ("text" in columns.chosen and not _are_paths_to_text(cells)):
        return False
    columns.not_speech = column, doubt
    return True


def _are_no_times(name: str, cells: Values) -> bool:
    """`from` may be a person, and `start` a date."""
    filled = list(filter(None, cells))
    if plain(name) in ("from", "von") and not any(map(is_number, filled)):
        return True
    return bool(filled) and all(map(_DATE.match, filled))


def _guess_split(columns: Columns, values: list[Values]) -> None:
    """Look for a column that only says `train`, `test` and the like. One of them alone could be a spoken word."""
    for column, cells in enumerate(values):
        are_splits = all(SPLIT_FOLDER.fullmatch(cell.lower()) for cell in cells)
        if are_splits and column not in columns.roles.values() and (len(values) > 2 or len(set(cells)) > 1):
            columns.roles["split"] = column
            return


def _guess_times(columns: Columns, values: list[Values]) -> None:
    """Look for two columns side by side that hold times, the second always later."""
    keys = values[columns.roles["audio"]]
    keys_repeat = len(set(keys)) < len(keys)
    has_header = columns.has_header
    for pair in pairwise(range(len(values))):
        if any(column in columns.roles.values() or role_of_name(columns.names[column]) for column in pair):
            continue
        starts, ends = (values[column] for column in pair)
        in_order = sum(map(_is_span, starts, ends))
        start_apart = len(set(zip(keys, starts, strict=True))) == len(keys)
        has_fractions = not all(map(str.isdigit, starts)) and not all(map(str.isdigit, ends))
        is_plausible = keys_repeat or (has_fractions and not has_header)
        if start_apart and is_plausible and in_order >= 0.75 * len(keys):
            columns.roles["start"], columns.roles["end"] = pair
            return


def _is_span(start_cell: str, end_cell: str) -> bool:
    start, end = parse_seconds(start_cell), parse_seconds(end_cell)
    return start is not None and end is not None and start < end
