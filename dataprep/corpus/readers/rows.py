"""Make a clip of each record, as its layout says."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from dataprep.corpus.channels import channel_number
from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import ROLES, TIMES, Layout, check_names, listed
from dataprep.corpus.paths import has_audio_extension, without_audio_extension
from dataprep.corpus.pattern import BRACES, filled
from dataprep.corpus.readers.columns import NamedRows
from dataprep.corpus.readers.nested import Broken, Record, as_text, search, unflat
from dataprep.corpus.readers.texts import TextColumns
from dataprep.corpus.records import PlannedClip, Word
from dataprep.corpus.text.evidence import SILENCES
from dataprep.corpus.times import parse_seconds
from dataprep.errors import UsageError, suggestion
from dataprep.wording import some

_UNKNOWN_SPEAKERS = frozenset(("", "N/A", "n/a", "<NA>", "unknown", "Unknown", "UNKNOWN"))
_TO_THE_END = re.compile(r"-1([.,]0*)?")
_KEPT_IN_EXTRA = ("label", "channel", "text_file")
_DOCUMENTS = ("xml", "parquet", "python")


class Said(Struct, gc=False, array_like=True, omit_defaults=True):
    """What one record says."""

    key: str  # it names the audio. For a layout's pattern, it holds the values in braces, each ended by a zero byte
    clip: PlannedClip
    tier: str = ""
    text_file: str = ""
    withdrawn: str = ""  # why the corpus says that the audio is not for use
    words: Sequence[Word] = ()  # where the clip was put together from them


Reject = Callable[[str, str, str, str], None]  # takes the record's key, the reason, the detail and the clip's id


class RowReader:
    def __init__(self, file: CorpusFile, layout: Layout, from_path: Mapping[str, str], reject: Reject) -> None:
        self._file, self._layout, self._reject = file, layout, reject
        self._rows = rows = NamedRows(file, layout)
        tracks = {rows.required_key(column, f"tracks.{name}") for name, column in layout.tracks.items()}
        # Where a format or a pattern names its own columns, those that are named as fields are fields.
        fields = layout.fields or {role: role for role in ROLES if rows.keys is None or role in rows.keys}
        self._fields = {role: rows.required_key(column, f"the {role}") for role, column in fields.items()}
        self._paths = {}
        for role, key in self._fields.items():
            if layout.format == "json" and rows.keys is None and not key.isidentifier():
                with suppress(ValueError):
                    self._paths[role] = search(key)
        self._texts = TextColumns(layout, rows)
        self._used = {key for role, key in self._fields.items() if role not in _KEPT_IN_EXTRA} | self._texts.used
        self._used |= tracks
        self._from_path = from_path
        self._fixed = {role: value for role, value in from_path.items() if role in ROLES}
        self._constants = {role: value for role, value in layout.values.items() if "{" not in value}
        self._own_extras = [role for role in (*self._fields, *layout.values) if role.startswith("extra_")]
        self._has_strings = rows.keys is not None and layout.format != "json"
        templates = [*(value for value in layout.values.values() if "{" in value), *listed(layout.audio)]
        groups = re.findall(r"\(\?P<(\w+)>", str(layout.extract)) if layout.extract else ()
        for name in (*BRACES.findall("".join(templates)), *layout.extract, *layout.only, *layout.skip, *layout.reject):
            if name not in (*ROLES, *from_path, *groups):
                rows.required_key(name, "its rules")
        self._has_rules = any((layout.extract, layout.replace, layout.only, layout.skip, layout.reject, templates))
        rates = layout.units_per_second
        self._units = {role: 1 / (rates.get(role, 1) if isinstance(rates, dict) else rates) for role in TIMES}
        # A key that serves several clips is no id, and nor is one in a mere list of files.
        is_list = not layout.header and self._fields.keys().isdisjoint(("text", "text_file", "speaker", "label"))
        self._keys_are_ids = not is_list and not layout.audio and layout.fields.keys().isdisjoint(("start", "channel"))
        self._segmented: set[int] = set()  # hashes of the keys that have had a segment
        self._last_end = "0"
        self._is_timed = {"start", "end"} <= layout.fields.keys()
        self.faults = 0
        self._columns: list[str] = []
        self._names: set[str] = set()
        self._names_its_fields = not layout.fields and layout.format in ("python", "lines")
        self._mark = "extra_" if self._names_its_fields else ""
        self._unseen = {"audio", "text", "start"} & layout.fields.keys()  # no record has had their columns

    def __iter__(self) -> Iterator[Said]:
        for place, record in self._rows:
            if isinstance(record, Broken):
                self._reject_broken(place, record)
            elif said := self._read(place, record):
                yield said

    def problem(self, has_read_some: bool) -> str | None:
        """After all the rows: a sign that the layout is not that of the file."""
        if (self._unseen or self._texts.unseen) and self._columns:
            wanted = self._fields[min(self._unseen)] if self._unseen else min(self._texts.unseen)
            return f"No record of {self._file.name} has {wanted!r}. {suggestion(wanted, self._columns).rstrip('.')}"
        is_empty = self._layout.records and not has_read_some and not self.faults
        return f"Its `records` find nothing in {self._file.name}" if is_empty else None

    def _check_names(self, record: Record) -> None:
        self._names.update(record)
        reader = self._layout.use or f"the pattern for {some(listed(self._layout.files))}"
        try:
            others = check_names(self._layout, list(map(str, self._names)))
        except ValueError as error:
            raise UsageError(f"in the rows of {reader}, {error}") from None
        if others and not self._layout.texts and not {"text", "text_file"} & {*self._names, *self._layout.values}:
            self._file.context.findings.note(
                f"The rows of {reader} have no `text`. No field is called {some(sorted(others))}; see docs/layouts.md."
            )

    def _place(self, place: int) -> str:
        is_document = self._layout.format in _DOCUMENTS or self._file.parsed.get("json") is not None
        return f"{'record' if is_document else 'line'} {place} of {self._file.name}"

    def _fault(self, key: str, reason: str, detail: str, id: str = "") -> None:
        self.faults += 1
        self._reject(key, reason, detail, id)

    def _reject_broken(self, place: int, row: Broken) -> None:
        is_label = self._layout.format == "lines" and "end" in self._fields and "audio" not in self._fields
        if row.has_bad_times or is_label:
            problem = f"the times of {row.content[:300]!r} cannot be read or are out of order"
            self._fault("", "bad_span", f"in {self._place(place)}, {problem}; correct them")
        else:
            detail = f"{self._place(place)} {row.cause}: {row.content[:300]!r}; correct it"
            self._fault("", "unreadable_transcript", detail)

    def _read(self, place: int, record: Record) -> Said | None:
        layout = self._layout
        text_of = str if self._has_strings else as_text
        values = {role: text_of(record[key]).strip() for role, key in self._fields.items() if key in record}
        for role, path in self._paths.items():
            if role not in values and (found := path(unflat(record))) is not None:
                values[role] = as_text(found).strip()
        texts = self._texts.of(record) if layout.texts else None
        if self._unseen or self._texts.unseen:
            self._unseen -= values.keys()
            self._columns = list(record)
        if self._names_its_fields and not self._names.issuperset(record):
            self._check_names(record)
        if self._fixed:
            values = self._fixed | values
        values |= self._constants
        key = self._apply_rules(place, record, values) if self._has_rules else values.get("audio", "")
        if key is None:
            return None
        text = values.get("text") or values.get("raw", "")
        if layout.lenient and key[:1] in ("'", '"') and key[-1] == key[0]:
            key, text = key[1:-1], text.removeprefix(key[0]).removesuffix(key[0])
        if not key and (layout.audio or "audio" in layout.fields or "audio" in values):
            self._reject_broken(place, Broken(" ".join(map(as_text, record.values())), cause="names no audio"))
            return None
        if "end" in values and "start" not in self._fields and "start" not in values:
            values["start"], self._last_end = self._last_end, values["end"]
        is_silence = "silences" in layout.remove and not texts and (not text or text.lower() in SILENCES)
        if is_silence and parse_seconds(values.get("start", "0")) is not None:
            return None
        id = without_audio_extension(values["id"]) if values.get("id") else self._id_from_key(key, values)
        is_timed = self._is_timed or not values.keys().isdisjoint(TIMES)
        try:
            start, end = self._span(key, values) if is_timed else (None, None)
        except ValueError as error:
            self._fault(key, "bad_span", f"in {self._place(place)}, {error}; its text is {text!r}", id)
            return None
        speaker = values.get("speaker", "")
        channel = values.get("channel")
        is_ascii = text.isascii() and (not texts or str(texts).isascii())
        clip = PlannedClip(
            id=id,
            start=start,
            end=end,
            text=text or None,
            speaker=None if speaker in _UNKNOWN_SPEAKERS else speaker,
            split=values.get("split", "").lower() or None,
            language=values.get("language") or None,
            warnings=("encoding_guessed",) if not is_ascii and self._file.guessed_encoding(layout) else (),
            extra=self._extra(record, values, text, text_of) or None,
            channel=channel_number(channel, layout.first_channel) if channel else None,
            label=values.get("label") or None,
            clock=layout.clock,
            texts=texts or None,
        )
        return Said(key, clip, values.get("tier", ""), values.get("text_file", ""), values.get("withdrawn", ""))

    def _apply_rules(self, place: int, record: Record, values: dict[str, str]) -> str | None:
        """Changes `values`, and returns the record's key. None if the record is not to be used."""
        layout = self._layout
        known = ChainMap(values, {}, _Cells(record, self._rows), self._from_path)  # type: ignore[arg-type]
        for name, regexes in layout.extract.items():
            whole = known.get(name, "")
            for found in filter(None, (re.search(regex, whole) for regex in listed(regexes))):
                for group, value in found.groupdict("").items():
                    known.maps[group not in ROLES][group] = value.strip()
        if not all(re.fullmatch(regex, known.get(name, ""), re.DOTALL) for name, regex in layout.only.items()):
            return None
        if any(re.fullmatch(regex, known.get(name, ""), re.DOTALL) for name, regex in layout.skip.items()):
            return None
        for role, template in layout.values.items():
            values[role] = filled(template, known) or values.get(role, "")
        apply_replacements(layout, values)
        for name, regex in layout.reject.items():
            if re.fullmatch(regex, known.get(name, "")):
                self._reject(values.get("audio", ""), "excluded", f"{self._place(place)} says {known[name]!r}", "")
                return None
        if layout.audio:
            names = BRACES.findall("".join(listed(layout.audio)))
            return "".join(known[name] + "\0" for name in names) or "\0" if all(map(known.get, names)) else ""
        return values.get("audio", "")

    def _extra(
        self, record: Record, values: dict[str, str], text: str, text_of: Callable[[Any], str]
    ) -> dict[str, str]:
        extra = {}
        for role in self._own_extras:
            if values.get(role) not in (None, "", text):
                extra[role.removeprefix("extra_")] = values[role]
        for name, cell in record.items() if self._layout.extra else ():
            if name not in self._used and cell != "" and (value := text_of(cell).strip()) and value != text:
                extra[text_of(name).removeprefix("extra.").removeprefix(self._mark)] = value  # as our exports have it
        return extra

    def _id_from_key(self, key: str, values: dict[str, str]) -> str:
        """A key is an id too, unless it is a path."""
        is_path = ("." in key and has_audio_extension(key)) or "/" in key or "\\" in key
        return key if self._keys_are_ids and not is_path and "start" not in values else ""

    def _span(self, key: str, values: dict[str, str]) -> tuple[float | None, float | None]:
        """Raises ValueError for times that cannot be read, or are out of order."""
        if "start" not in self._fields and "start" not in values:
            return None, parse_seconds(values["duration"], self._units["duration"]) or None
        start = self._seconds("start", values)
        layout = self._layout
        if "end" in values or ("end" in layout.fields and "duration" not in values):
            end = self._seconds("end", values)
            given = bool(values.get("start")) + bool(values.get("end"))
            if given < 2 and (given or not layout.words) and not layout.lenient and "overlaps" not in layout.remove:
                raise ValueError("its start or its end is missing")
            if start is None and end is not None:
                start = 0.0
        else:
            duration = self._seconds("duration", values)
            end = None if duration is None else round((start or 0) + duration, 9)
        if end is not None and (end < (start or 0) or (end == (start or 0) and not self._layout.words)):
            raise ValueError(f"the end, {end:g} s, is not after the start, {start or 0:g} s")
        if values.get("end") and not values.get("start") and hash(key) in self._segmented:
            raise ValueError("the start is missing")  # only a first segment starts at 0
        if "end" in values:
            self._segmented.add(hash(key))
        return start, end

    def _seconds(self, role: str, values: dict[str, str]) -> float | None:
        cell = values.get(role)
        if not cell or (role != "start" and _TO_THE_END.fullmatch(cell)):
            return None
        seconds = parse_seconds(cell, self._units[role])
        if seconds is None:
            raise ValueError(f"the {role} {cell!r} is not a time")
        return seconds


def apply_replacements(layout: Layout, values: dict[str, str]) -> None:
    for role in layout.replace.keys() & values.keys():
        for regex, replacement in layout.replace[role].items():
            values[role] = re.sub(regex, replacement, values[role]).strip()


class _Cells:
    """A record's cells, by their columns' names or numbers."""

    def __init__(self, record: Record, rows: NamedRows) -> None:
        self._record, self._rows = record, rows

    def __contains__(self, name: str) -> bool:
        return self._rows.key(name) in self._record

    def __getitem__(self, name: str) -> str:
        return as_text(self._record[self._rows.key(name) or ""]).strip()
