"""The general join: a file is a transcript table when its keys match the audio that was found."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from sys import intern

from msgspec.structs import replace as changed

from dataprep.corpus import layouts
from dataprep.corpus.columns import Cells, Columns, choose_columns, find_header
from dataprep.corpus.discover import has_audio_extension, split_extension, without_audio_extension
from dataprep.corpus.grids import Grid, read_grids
from dataprep.corpus.index import AudioIndex, Match, fold, folder_of, name_of
from dataprep.corpus.names import parse_seconds, role_of_name
from dataprep.corpus.records import Claim, Clip, Findings, Trust
from dataprep.settings.schema import TranscriptSettings
from dataprep.wording import some

_SAMPLE_ROWS = 200
_SEARCHED_ROWS = 100_000  # of a list that does not look like a table, before it is taken for prose
_COMMENT = ("#", ";", "//")


@dataclass(frozen=True)
class Table:
    """A file that may hold transcripts."""

    source: str
    path: str
    named: bool = False  # by the user

    @property
    def folder(self) -> str:
        return "" if self.source.startswith("../") else folder_of(self.source)


@dataclass(frozen=True)
class Unmatched:
    """A table that looks like transcripts, though it names none of the audio."""

    table: Table
    grid: Grid
    labels: list[str]
    columns: Columns | None  # if its names or cells show where the audio should be
    example: str


def join_table(
    table: Table, index: AudioIndex, settings: TranscriptSettings, findings: Findings
) -> list[Unmatched] | None:
    """Claim the audio that a table names. Returns None if any was claimed, else its likely parts, if any."""
    names_audio = lru_cache(4096)(partial(index.knows, folder=table.folder))
    unmatched, joined = [], False
    for readings in read_grids(table.path, settings.encoding, names_audio):
        found = _best_reading(table, readings, names_audio) or _about_its_namesake(table, readings, index)
        columns = choose_columns(table.source, *found, names_audio, settings) if found else None
        if found and columns:
            joined = True
            findings.chosen |= columns.chosen
            claim_rows(table, found[0], columns, index, findings)
        elif likely := _as_unmatched(table, readings):
            unmatched.append(likely)
    return None if joined else unmatched


def _best_reading(
    table: Table, readings: list[Grid], names_audio: Callable[[str], bool]
) -> tuple[Grid, list[Cells]] | None:
    likely = table.named or layouts.is_named_like_transcripts(table.source)

    def matches(grid: Grid, row: Cells) -> bool:
        return len(row) > 1 and (names_audio(row[0]) if grid.keyed else any(map(names_audio, row)))

    def score(grid: Grid, sample: list[Cells]) -> int:
        keys = [row[0] for row in sample if matches(grid, row)]
        is_prose = len(keys) * 3 < sum(len(row) > 1 for row in sample) and all(key.strip().isalpha() for key in keys)
        return 0 if grid.keyed and is_prose and not likely else len(keys)

    samples = [list(islice(grid.rows(), _SAMPLE_ROWS)) for grid in readings]
    scores = list(map(score, readings, samples))
    if not any(scores):  # with part of a corpus, the first match may be far down
        for grid, sample in zip(readings, samples, strict=True):
            rest = islice(grid.rows(), _SAMPLE_ROWS, _SEARCHED_ROWS if grid.keyed and not likely else None)
            sample.extend(islice((row for row in rest if matches(grid, row)), _SAMPLE_ROWS))
        scores = list(map(score, readings, samples))
    # A real separator wins over `id text`, which fits any line that starts with a name and a space.
    good = (number for number, found in enumerate(scores) if found * 2 > max(scores))
    return next(((readings[number], samples[number]) for number in good), None)


def _about_its_namesake(table: Table, readings: list[Grid], index: AudioIndex) -> tuple[Grid, list[Cells]] | None:
    """talk.csv or talk.json beside talk.wav needs no column for the file."""
    sources = index.beside(split_extension(table.source)[0])
    for grid in readings if sources else ():
        header, first_row = find_header(grid, list(islice(grid.rows(), _SAMPLE_ROWS)), lambda cell: False)
        if header and "text" in map(role_of_name, header) and not grid.keyed:

            def rows(grid: Grid = grid, first_row: int = first_row) -> Iterator[Cells]:
                return ([name_of(sources[0]), *row] for row in islice(grid.rows(), first_row, None) if any(row))

            return replace(grid, rows=rows, names=["audio_filepath", *header]), list(islice(rows(), _SAMPLE_ROWS))
    return None


def _as_unmatched(table: Table, readings: list[Grid]) -> Unmatched | None:
    likely = table.named or layouts.is_named_like_transcripts(table.source)

    def looks_like_key(cell: str) -> bool:
        return has_audio_extension(cell) or (likely and bool(re.fullmatch(r"(?=.*\d)[\w./\\-]{2,}", cell.strip())))

    for grid in readings:
        sample = list(islice(grid.rows(), _SAMPLE_ROWS))
        header, first_row = find_header(grid, sample, looks_like_key)
        rows = [row for row in sample[first_row:] if len(row) > 1]
        roles = set(map(role_of_name, header or ()))
        keyed = [row for row in rows if any(map(looks_like_key, row[:1] if grid.keyed else row))]
        if rows and (("text" in roles and not grid.keyed) or len(keyed) * 2 > len(rows)):
            is_key = looks_like_key if keyed or not roles & {"audio", "id"} else bool
            try:
                columns = choose_columns(table.source, grid, sample, is_key, TranscriptSettings())
            except ValueError:
                columns = None
            if "text" in roles or (columns and "text" in columns.roles):
                labels = [name.strip() for name in header or () if name.strip()] or [
                    str(n + 1) for n in range(len(rows[0]))
                ]
                example = columns.fitted(rows[0])[columns.roles["audio"]] if columns else rows[0][0]
                return Unmatched(table, grid, labels, columns, example)
    return None


def claim_rows(table: Table, grid: Grid, columns: Columns, index: AudioIndex, findings: Findings) -> None:
    roles = columns.roles
    if "text" not in roles and (grid.keyed or not any(columns.names)) and not roles.keys() & {"speaker", "language"}:
        return  # a bare list of files or numbers
    entries = list(_entries(table, grid, columns, findings))
    table_name = split_extension(name_of(table.source))[0]
    matches = [index.find(key, table.folder, (clip.split, table_name, clip.speaker)) for key, clip in entries]
    if any(match and (match.weak or match.distance) for match in matches):
        _drop_doubtful(entries, matches)
    repeats = Counter(key for key, _ in entries) if "start" in roles else Counter()
    trust = Trust.NAMED if table.named else Trust.GUESSED if columns.text_guessed else Trust.TABLE
    matched = 0
    for (key, clip), match in zip(entries, matches, strict=True):
        if clip.start is None and clip.end is not None:  # NeMo leaves out the offset of a first segment
            clip = changed(clip, start=0.0) if repeats[key] > 1 else changed(clip, end=None)
        if match and not match.ambiguous:
            matched += 1
            for source in match.sources:
                findings.claim(source, Claim(clip, table.source, trust, match.distance))
        elif match:
            detail = f"{key} in {table.source} fits {some(match.sources)}; give its folder too"
            findings.reject(clip.id or without_audio_extension(key), key, "ambiguous_audio", detail)
        elif "text" in roles:
            detail = f"{table.source} names {key}, which is not there; its text is {clip.text!r}"
            findings.reject(clip.id or without_audio_extension(key), key, "missing_audio", detail)
    encoding = f", read as {grid.guessed_encoding}" if grid.guessed_encoding else ""
    no_text = "" if "text" in roles else "; no text column, name one with --set transcripts.text_column=NAME"
    findings.use(columns.describe() + encoding + no_text, table.source, matched, len(entries))


def _entries(table: Table, grid: Grid, columns: Columns, findings: Findings) -> Iterator[tuple[str, Clip]]:
    roles = columns.roles
    table_split = layouts.split_of_table(table.source)
    used = {column for role, column in roles.items() if role != "other"}
    extras = [
        (name or f"column_{column + 1}", column) for column, name in enumerate(columns.names) if column not in used
    ]
    raw = roles.get("raw", columns.names.index("original_text") if "original_text" in columns.names else None)
    warnings = ("encoding_guessed",) if grid.guessed_encoding else ()
    for row in islice(grid.rows(), columns.first_row, None):
        cells = columns.fitted(row)
        if not any(cells) or cells == columns.names or (grid.keyed and cells[0].startswith(_COMMENT)):
            continue
        values = {role: cells[column] for role, column in roles.items()}
        key, text = values["audio"], values.get("text") or (cells[raw] if raw is not None else "")
        if cells[0].startswith(_COMMENT) and not text:
            continue
        if not key or (len(row) == 1 and not text and " " in key):
            detail = (
                f"a line of {table.source} names no audio, or is broken: {grid.separator.join(row)[:300]!r}; correct it"
            )
            findings.reject(table.source, table.source, "unreadable_transcript", detail)
            continue
        id = values.get("id") or ("" if "start" in roles or "/" in fold(key) or has_audio_extension(key) else key)
        try:
            start, end = _span(values, columns) if "start" in roles else (None, None)
        except ValueError as error:
            findings.reject(
                id or without_audio_extension(key), key, "bad_span", f"in {table.source}, {error}; its text is {text!r}"
            )
            continue
        text = one_line(text)
        yield key, Clip(
            without_audio_extension(id), start, end, text or None,
            intern(values.get("speaker", "")) or None,
            intern(values.get("split", "").lower()) or table_split,
            intern(values.get("language", "")) or None,
            warnings if warnings and not text.isascii() else (),
            {name: cells[column] for name, column in extras if cells[column] and cells[column] != text} or None,
        )  # fmt: skip


def one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(line.strip() for line in text.splitlines() if line.strip())


def _span(values: dict[str, str], columns: Columns) -> tuple[float | None, float | None]:
    times = {}
    for role in ("start", "end" if "end" in values else "duration"):
        if values.get(role) and not (role != "start" and re.fullmatch(r"-1([.,]0*)?", values[role])):
            seconds = parse_seconds(values[role], columns.unit(role))
            if seconds is None:
                raise ValueError(f"the {role} {values[role]!r} is not a time")
            times[role] = seconds
    start, end = times.get("start"), times.get("end")
    if "duration" in times:
        end = round((start or 0) + times["duration"], 9)
    elif end is not None:
        start = start or 0.0
    if end is not None and end <= (start or 0):
        raise ValueError(f"the end, {end:g} s, is not after the start, {start or 0:g} s")
    return start, end


def _drop_doubtful(entries: list[tuple[str, Clip]], matches: list[Match | None]) -> None:
    """Undo matches that the rest of the table speaks against: their audio is missing, and they hit a namesake."""
    reach = min((match.distance for match in matches if match), default=0)
    taken = {source for match in matches if match and not match.weak for source in match.sources}
    folders_agree = any(
        match and not match.weak and "/" in fold(key) for (key, _), match in zip(entries, matches, strict=True)
    )
    rivals = Counter(
        source
        for source, _ in {
            (m.sources[0], fold(key)) for (key, _), m in zip(entries, matches, strict=True) if m and m.weak
        }
    )
    for number, match in enumerate(matches):
        if match and (match.weak or match.distance > reach):
            path = fold(entries[number][0])
            is_absolute = path.startswith("/") or ":/" in path
            if not match.weak:
                matches[number] = match if "/" in path else None
            elif match.sources[0] in taken or (folders_agree and not is_absolute):
                matches[number] = None
            elif rivals[match.sources[0]] > 1:
                matches[number] = match._replace(ambiguous=True)
