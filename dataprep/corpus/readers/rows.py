"""Turn a table's rows into claims on the audio, or into rejections."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec.structs import replace

from dataprep.corpus.channels import channel_number, first_channel_number
from dataprep.corpus.context import Context
from dataprep.corpus.detect.tables.questions import column_setting
from dataprep.corpus.detect.tables.records import BrokenRow, Cells, Columns, Reading, Table
from dataprep.corpus.detect.tables.time_units import is_from_whisper
from dataprep.corpus.pairing import Pairing
from dataprep.corpus.paths import extension_of, has_audio_extension, without_audio_extension
from dataprep.corpus.readers.claims import claim_sidecar, follow_path
from dataprep.corpus.readers.row_matching import KeyedClip, MatchedRows
from dataprep.corpus.records import Claim, Clip, Clock, Trust, UnreadableTranscript
from dataprep.corpus.splits import split_in_cell, split_of_table, split_word_in
from dataprep.corpus.text.evidence import is_pinyin
from dataprep.corpus.times import parse_seconds
from dataprep.wording import some

_COMMENT = ("#", ";", "//", "```")
_UNKNOWN_SPEAKERS = frozenset(("", "N/A", "n/a", "<NA>", "unknown", "Unknown", "UNKNOWN"))
_TO_THE_END = re.compile(r"-1([.,]0*)?")


def claim_rows(table: Table, reading: Reading, columns: Columns, context: Context) -> None:
    findings = context.findings
    roles = columns.roles
    if columns.is_bare_list:  # MLS lists where each clip lies in the book that it was cut from
        for role in ("start", "end"):
            roles.pop(role, None)
    reader = _RowReader(table, reading, columns, context)
    _note_column_that_is_not_speech(table, reading, columns, context)
    if columns.is_bare_list and not reader.split and "split" not in roles:
        if len(columns.names) == 2 and not columns.not_speech and any(row[1:] != [""] for row in reading.sample()):
            findings.note(
                f"{table.name} has no words beside its names; for spoken numbers, --set transcripts.text_column=2"
            )
        return
    rows = MatchedRows(reader.clips(), table, context.index)
    with_channel = _channel_setter(rows, table, columns, context) if "channel" in roles else None
    origin = table.name
    is_chosen = "text" in columns.chosen
    has_starts = "start" in roles
    trust = _trust(table, columns)
    matched = 0
    for key, clip, match in rows:
        if with_channel:
            clip = with_channel(clip)
        if has_starts and clip.start is None and clip.end is not None and key in rows.repeated_keys:
            clip = replace(clip, start=0.0)  # NeMo leaves out the offset of a first segment
        if match and not match.ambiguous:
            matched += 1
            claim = Claim(clip, origin, trust, match.distance, doubt=columns.doubt, is_chosen=is_chosen)
            for audio in match.files:
                findings.claim(audio, claim)
            if "text_file" in roles:
                _follow(clip, list(match.files), table, columns, context)
        elif match:
            detail = f"{key} in {table.name} fits {some(match.files)}; give its folder too"
            findings.reject(key, "ambiguous_audio", detail, id=clip.id)
        elif "text" in roles:
            detail = f"{table.name} names {key}, which is not there or not readable; its text is {clip.text!r}"
            context.reject_missing(key, key, table.folder, named_by=f"a row of {table.name}", detail=detail, id=clip.id)
    findings.use(table.name, how=_how(table, reading, columns, reader.split), matched=matched, entries=len(rows))
    if matched and not table.is_namesake and "split" not in roles and reader.split is None:
        _note_possible_split(table, context)


def _how(table: Table, reading: Reading, columns: Columns, split: str | None) -> str:
    how = columns.describe(table)
    if reading.guessed_encoding:
        how += f", read as {reading.guessed_encoding}"
    if "text_file" in columns.roles:
        return f"{how}, transcript files={columns.title(columns.roles['text_file'])}"
    if "text" in columns.roles:
        return how
    if split and columns.is_bare_list:
        return "a list of the files in a split"
    return how + "; no text column"


def _note_possible_split(table: Table, context: Context) -> None:
    if word := split_word_in(table.name):
        context.findings.note(
            f"{table.name} was not taken for a split. If it lists one, rename it {word}.{extension_of(table.name)}."
        )


def _note_column_that_is_not_speech(table: Table, reading: Reading, columns: Columns, context: Context) -> None:
    roles = columns.roles
    if columns.not_speech and not roles.keys() & {"text", "text_file"}:
        column, doubt = columns.not_speech
        cells = (columns.fitted(row)[column] for row in reading.sample()[columns.first_row :])
        context.findings.doubt(table.name, doubt, example=next(filter(None, cells), ""), kept=False)
    elif columns.text_guessed and not columns.doubt:
        setting = column_setting("label", columns.names, roles["text"])
        context.findings.note(
            f"Single words in tables like {table.name} were taken as text. If they are classes, add {setting}."
        )


def _channel_setter(rows: MatchedRows, table: Table, columns: Columns, context: Context) -> Callable[[Clip], Clip]:
    """Whether channels count from 0 or from 1 shows only in the column as a whole."""
    name = columns.extra_name(columns.roles["channel"])

    def cell_of(clip: Clip) -> str:
        return (clip.extra or {}).get(name, "")

    distinct = {cell_of(clip) for _, clip in rows.clips()}
    is_lhotse = "recording_id" in columns.names
    first = 0 if is_lhotse else first_channel_number(distinct, usual=0)
    if first == 1 or (distinct == {"1"} and not is_lhotse):
        side = "first" if first == 1 else "second"
        context.findings.note(
            f"{table.name} names no channel 0; channel 1 was taken to be the {side}, where there are two."
        )
    numbers = {cell: channel_number(cell, first) for cell in distinct}
    return lambda clip: replace(clip, channel=numbers[cell_of(clip)])


def _follow(clip: Clip, audio: list[str], table: Table, columns: Columns, context: Context) -> None:
    """Read the transcript that a row names, as if it lay beside the audio."""
    findings = context.findings
    path = (clip.extra or {}).get(columns.extra_name(columns.roles["text_file"]))
    if not path:
        return
    entry = follow_path(path, table.folder, context)
    try:
        if entry is None:
            raise UnreadableTranscript(f"{table.name} names it, but it is not in DATA; correct the path")
        findings.followed.add(entry.name)
        if not any(claim.origin == entry.name for claim in findings.claims.find(audio[0])):
            claim_sidecar(entry, Pairing(audio, qualifier="", distance=0), context)
    except UnreadableTranscript as error:
        findings.reject(path, "unreadable_transcript", str(error))


def withdraw_reported(table: Table, reading: Reading, columns: Columns, context: Context) -> None:
    """Note the audio that a table marks as not for use."""
    for _, clip, match in MatchedRows(_RowReader(table, reading, columns, context).clips(), table, context.index):
        if match and not match.ambiguous:
            reason = (clip.extra or {}).get("reason", "no reason given")
            context.findings.withdrawn[match.files[0]] = f"{table.name} lists it as reported ({reason})"


def _clock(table: Table, columns: Columns) -> Clock | None:
    """Toolkits and recognisers count decoded samples. Where a person's table counts from is unknown."""
    names = set(columns.names)
    is_from_toolkit = "recording_id" in names or {"audio_filepath", "offset"} <= names
    counts_samples = columns.unstated_unit < 1e-3
    return "samples" if is_from_toolkit or counts_samples or is_from_whisper(table, columns) else None


def _trust(table: Table, columns: Columns) -> Trust:
    if table.named:
        return Trust.NAMED
    if table.is_namesake and "start" in columns.roles:
        return Trust.SUBTITLES  # it covers the whole recording, so its segments do not add to another file's
    return Trust.GUESSED if columns.text_guessed else Trust.TABLE


class _RowReader:
    """Makes a clip of each row, and rejects the rows that cannot be read."""

    def __init__(self, table: Table, reading: Reading, columns: Columns, context: Context) -> None:
        self.table = table
        self.reading = reading
        self.columns = columns
        self.findings = context.findings
        self.split = None if table.is_namesake else split_of_table(table.name, context.listing.texts)
        self.clock = _clock(table, columns) if "start" in columns.roles else None
        roles = columns.roles
        used = {column for role, column in roles.items() if role not in ("other", "label", "channel", "text_file")}
        self.extra_columns = [(columns.extra_name(n), n) for n in range(len(columns.names)) if n not in used]
        # The text as it was written serves where the spelled-out one is empty.
        self.raw_column = roles.get("raw")
        if self.raw_column is None and "original_text" in columns.names:
            self.raw_column = columns.names.index("original_text")
        self.units: dict[str, float] = {
            role: columns.stated_unit(role) or columns.unstated_unit
            for role in ("start", "end", "duration")
            if role in roles
        }
        # A key that serves several clips is no id, and nor is one in a mere list of files.
        self.keys_are_ids = not columns.is_bare_list and roles.keys().isdisjoint(("start", "channel"))
        self.segmented: set[int] = set()  # hashes of the keys that have had a segment

    def clips(self) -> Iterator[KeyedClip]:
        columns = self.columns
        key_column = columns.roles["audio"]
        for row in islice(self.reading.rows(), columns.first_row, None):
            cells = columns.fitted(row)
            is_rule_or_empty = not cells[key_column].strip("-:") and not "".join(cells).strip("-:")
            if is_rule_or_empty or cells == columns.names:
                continue
            if keyed_clip := self._read(row, cells):
                yield keyed_clip

    def _read(self, row: Cells, cells: Cells) -> KeyedClip | None:
        values = {role: cells[column] for role, column in self.columns.roles.items()}
        key = values["audio"]
        text = values.get("text", "")
        if not text and self.raw_column is not None:
            text = cells[self.raw_column]
        if key.startswith(("'", '"')) and key[-1] == key[0]:  # quoted in a way that the reading did not expect
            text = text.removeprefix(key[0]).removesuffix(key[0])
            key = key[1:-1]
        if cells[0].startswith(_COMMENT) and (self.reading.keyed or not text):
            return None
        if not key or isinstance(row, BrokenRow) or (len(row) == 1 and not text and " " in key):
            if is_pinyin(" ".join(row).split()):  # Baker has each sentence's syllables on the next line
                return None
            line = self.reading.separator.join(row)[:300]
            detail = f"a line of {self.table.name} names no audio, or is broken: {line!r}; correct it"
            self.findings.reject(self.table.name, "unreadable_transcript", detail)
            return None
        id = values.get("id") or self._id_from_key(key)
        try:
            start, end = self._span(key, values) if self.units else (None, None)
        except ValueError as error:
            self.findings.reject(key, "bad_span", f"in {self.table.name}, {error}; its text is {text!r}", id=id)
            return None
        extra = {}
        for name, column in self.extra_columns:
            if cells[column] and cells[column] != text:
                extra[name] = cells[column]
        if channel := values.get("channel"):
            extra[self.columns.extra_name(self.columns.roles["channel"])] = channel
        speaker = values.get("speaker", "")
        split = values.get("split")
        is_guessed = not text.isascii() and self.reading.guessed_encoding
        return key, Clip(
            id=without_audio_extension(id),
            start=start,
            end=end,
            text=text or None,
            speaker=None if speaker in _UNKNOWN_SPEAKERS else speaker,
            split=split_in_cell(split) if split else self.split,
            language=values.get("language") or None,
            warnings=("encoding_guessed",) if is_guessed else (),
            extra=extra or None,
            label=values.get("label") or None,
            clock=self.clock,
        )

    def _id_from_key(self, key: str) -> str:
        """A key is an id too, unless it is a path."""
        if not self.keys_are_ids or "/" in key or "\\" in key or has_audio_extension(key):
            return ""
        return key

    def _span(self, key: str, values: dict[str, str]) -> tuple[float | None, float | None]:
        """Raises ValueError for times that cannot be read, or are out of order."""
        if "start" not in values:
            return None, parse_seconds(values["duration"]) or None
        start = self._seconds("start", values)
        if "end" in values:
            end = self._seconds("end", values)
            if start is None and end is not None:
                start = 0.0
        else:
            duration = self._seconds("duration", values)
            end = None if duration is None else round((start or 0) + duration, 9)
        if end is not None and end <= (start or 0):
            raise ValueError(f"the end, {end:g} s, is not after the start, {start or 0:g} s")
        if values.get("end") and not values["start"] and hash(key) in self.segmented:
            raise ValueError("the start is missing")  # only a first segment starts at 0
        if "end" in values:
            self.segmented.add(hash(key))
        return start, end

    def _seconds(self, role: str, values: dict[str, str]) -> float | None:
        cell = values.get(role)
        if not cell or (role != "start" and _TO_THE_END.fullmatch(cell)):
            return None
        seconds = parse_seconds(cell, self.units[role])
        if seconds is None:
            raise ValueError(f"the {role} {cell!r} is not a time")
        return seconds
