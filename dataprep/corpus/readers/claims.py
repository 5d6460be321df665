"""Read a file as a layout says, and claim the audio that it speaks of."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, repeat

from msgspec.structs import asdict, replace

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout, listed
from dataprep.corpus.matching import Match
from dataprep.corpus.pairing import Pairing
from dataprep.corpus.paths import folder_of, name_of, split_extension, without_audio_extension
from dataprep.corpus.pattern import BRACES, filled, path_pattern
from dataprep.corpus.readers.kaldi import KaldiFolder
from dataprep.corpus.readers.row_matching import MatchedRows
from dataprep.corpus.readers.rows import Reject, RowReader, Said
from dataprep.corpus.readers.speech import end_at_the_next, phrases, speaker_in, take_names
from dataprep.corpus.records import Claim, Doubt, PlannedClip, Trust
from dataprep.wording import some

GUESS = "; a guess"
_LONGEST_PATH = 1024
_DESCRIBED_ROLES = ("audio", "text", "speaker", "start", "end", "duration", "channel", "label", "split", "text_file")
_DEFAULTS = asdict(Layout())

Matched = tuple[Said, Match | None]


class FileReader:
    """One file, as one layout says that it is."""

    def __init__(self, file: CorpusFile, layout: Layout) -> None:
        self.file, self.layout, self.context = file, layout, file.context
        self.namesake = file.namesake
        self.from_path = (layout.match(file.path) if layout.files != "*" else None) or {}
        if "name" in self.from_path and not layout.audio and not file.is_followed:
            name = f"{folder_of(file.name)}{self.from_path['name']}.{file.extension}"
            self.namesake = self.context.namesake_of(name)
        self.rows: RowReader | None = None

    def said(self, reject: Reject = lambda *_: None) -> Iterable[Said]:
        """What the file says. This claims nothing."""
        layout, namesake = self.layout, self.namesake
        if _is_plain(layout):  # most files of a large corpus are
            text = self.file.text(layout)
            content = text.read().strip()
            warnings = ("encoding_guessed",) if text.guessed else ()
            rows: Iterable[Said] = [Said("", PlannedClip(text=content, warnings=warnings))] if content else []
        else:
            name = without_audio_extension(namesake.audio[0]) if namesake else split_extension(self.file.name)[0]
            own = {"name": name_of(name), "qualifier": namesake.qualifier if namesake else ""}
            rows = self.rows = RowReader(self.file, layout, own | self.from_path, reject)
        if "own name" in layout.remove and namesake:
            rows = map(_without_own_name, repeat(name_of(namesake.audio[0])), rows)
        if "names" in layout.remove:
            take_names(rows := list(rows))
        if "overlaps" in layout.remove:
            end_at_the_next(rows := list(rows))
        if layout.words:
            rows = phrases(rows, layout.pause)
        has_tiers = self.rows and (not layout.fields or "tier" in layout.fields or "tier" in layout.values)
        return map(_with_speaker_of_tier, rows) if has_tiers else rows

    def matched(self, rows: Iterable[Said]) -> Iterator[Matched]:
        """Each row with its audio, found without regard to the other rows."""
        return ((row, self._match(row.key)) for row in rows)

    def _match(self, key: str) -> Match | None:
        if not key:
            return Match(self.namesake.audio, self.namesake.distance) if self.namesake else None
        if not self.layout.audio:
            return self.context.index.find(key, self.file.folder)
        files = self._by_pattern(key)
        return Match(files) if files else None

    def _by_pattern(self, key: str) -> list[str]:
        values = iter(key.split("\0"))
        files = []
        for text in listed(self.layout.audio):
            pattern = path_pattern(text, is_given=True)
            files += self.context.audio_by_pattern.find(
                pattern, [next(values, "") for _ in pattern.names], self.file.folder
            )
        return sorted(set(files))

    def _judged(self, rows: Iterable[Said]) -> Iterable[Matched]:
        if self.rows is None:
            return zip(rows, repeat(self._match("")))
        rows = iter(rows)
        first = next(rows, None)
        if first is None or not first.key or self.layout.audio:
            return self.matched(chain([first] if first else [], rows))
        return MatchedRows(chain([first], rows), self.file, has_starts="start" in self.layout.fields)

    def claim(self, *, is_guess: bool = False) -> str | None:
        """Returns any sign that the layout is not that of the file."""
        file, layout, findings = self.file, self.layout, self.context.findings
        if layout.format == "kaldi":
            KaldiFolder(file, layout).join()
            return None
        doubt = Doubt(layout.suspect) if layout.suspect else None
        is_annotated = "annotation" in layout.remove
        matched = entries = 0
        example = ""
        names_audio = bool(layout.audio)
        for row, match in self._judged(self.said(self._reject)):
            entries += 1
            names_audio |= bool(row.key)
            if not match and not row.key:
                findings.strays.append(file.name)
                return None
            if not match or match.ambiguous:
                self._reject_unmatched(row, match)
                continue
            matched += 1
            if row.withdrawn:
                findings.withdrawn[match.files[0]] = f"{file.name} withdraws it ({row.withdrawn})"
                continue
            example = example or row.clip.text or ""
            trust, screen = self._trust(row), layout.screen
            claim = Claim(row.clip, file.name, trust, match.distance, None, doubt, is_annotated, screen, row.words)
            for audio in match.files:
                findings.claim(audio, claim)
            if row.text_file:
                self._follow(row.text_file, list(match.files))
        problem = self.rows.problem(has_read_some=entries > 0) if self.rows else None
        entries += self.rows.faults if self.rows else 0
        how = self._how(names_audio) + (GUESS if is_guess else "")
        uses = findings.use(file.name, how=how, matched=matched, entries=entries, example=example)
        if layout.rank in ("words", "turns") or (layout.words and not layout.rank):
            uses.weak_files.append(file.name)
        return problem

    def _trust(self, row: Said) -> Trust:
        layout = self.layout
        if self.file.is_named:
            return Trust.NAMED
        if layout.rank or layout.words:
            return Trust[(layout.rank or "words").upper()]
        if layout.format == "text":
            return Trust.SIDECAR
        # A file about one recording covers all of it, so its segments do not add to another file's.
        return Trust.SUBTITLES if not row.key and row.clip.start is not None else Trust.TABLE

    def _how(self, names_audio: bool) -> str:
        layout = self.layout
        is_table = layout.format in ("table", "sheet", "json", "parquet") and layout.header
        if layout.use or (layout.name and not (is_table and layout.extra)):
            how = layout.name or layout.use
        elif layout.fields and (names_audio or is_table):
            roles = [role for role in _DESCRIBED_ROLES if role in layout.fields]
            how = f"{layout.name}, columns " if layout.name else "columns "
            how += ", ".join(f"{role}={layout.fields[role]}" for role in roles)
            how += f"; texts {', '.join(layout.texts)}" if layout.texts else ""
            how += "" if layout.texts or {"text", "text_file"} & set(roles) else "; no text column"
        else:
            return layout.format if names_audio else f".{self.file.extension} with the audio's name"
        if isinstance(layout.units_per_second, float) and layout.units_per_second != 1 and not layout.name:
            how += f"; {layout.units_per_second:g} to a second"
        guessed = self.file.guessed_encoding(layout)
        return f"{how}, read as {guessed}" if guessed else how

    def _shown(self, key: str) -> str:
        patterns = ", ".join(listed(self.layout.audio))
        return filled(patterns, dict(zip(BRACES.findall(patterns), key.split("\0"), strict=False))) or key

    def _reject(self, key: str, reason: str, detail: str, id: str) -> None:
        match = None if reason == "unreadable_transcript" else self._match(key)
        source = match.files[0] if match and not match.ambiguous else self._shown(key) or self.file.name
        self.context.findings.reject(source, reason, detail, id=id)

    def _reject_unmatched(self, row: Said, match: Match | None) -> None:
        name, key, clip = self.file.name, self._shown(row.key), row.clip
        if match:
            detail = f"{key} in {name} fits {some(match.files)}; give its folder too, or see `dataprep layout DATA`"
            self.context.findings.reject(key, "ambiguous_audio", detail, id=clip.id)
        elif self.layout.texts or self.layout.tracks or "text" in (self.layout.fields or ["text"]):
            detail = f"{name} names {key}, which is not there or not readable"
            detail += "" if self.layout.tracks else f"; its text is {clip.text or clip.texts!r}"
            self.context.reject_missing(
                key, key, self.file.folder, named_by=f"a row of {name}", detail=detail, id=clip.id
            )

    def _follow(self, path: str, audio: list[str]) -> None:
        """Read the transcript that a row names, as if it lay beside the audio."""
        findings = self.context.findings
        other = transcript_at(path, self.file)
        if other is None:
            detail = f"{self.file.name} names it, but it is not in DATA; correct the path"
            findings.reject(path, "unreadable_transcript", detail)
            return
        findings.followed.add(other.name)
        if not self.file.is_followed and not any(
            claim.origin == other.name for claim in findings.claims.find(audio[0])
        ):
            other.namesake, other.is_followed = Pairing(audio, qualifier="", distance=0), True
            self.context.follow(other)


@lru_cache(maxsize=64)
def _is_plain(layout: Layout) -> bool:
    changed = {key for key, value in asdict(layout).items() if value != _DEFAULTS[key]}
    allowed = {"files", "exclude", "format", "encoding", "remove", "screen", "rank"}
    return layout.format == "text" and changed <= allowed and "{" not in str(layout.files)


def _with_speaker_of_tier(row: Said) -> Said:
    if row.tier and not row.clip.speaker:
        row.clip = replace(row.clip, speaker=speaker_in(row.tier))
    return row


def _without_own_name(name: str, row: Said) -> Said:
    """A line of a Kaldi `text` file may have been saved as it was. A name that is a mere word may be spoken."""
    text = row.clip.text or ""
    if text[:1] != name[:1]:
        return row
    stem = without_audio_extension(name)
    for prefix in (name, stem) if not stem.isdecimal() and re.search(r"\d", stem) else (name,):
        if text.startswith(prefix) and (found := re.match(r"\s*[|:\t ]\s*(?=\S)", text[len(prefix) :])):
            return replace(row, clip=replace(row.clip, text=text[len(prefix) + found.end() :]))
    return row


def transcript_at(path: str, file: CorpusFile) -> CorpusFile | None:
    """The transcript in DATA that a path in a file leads to. It may have been written on another machine."""
    if len(path) > _LONGEST_PATH:
        return None
    texts = file.context.listing.texts
    path = path.replace("\\", "/")
    parts = path.split("/")
    is_absolute = path.startswith("/") or ":/" in path
    endings = ["/".join(parts[first:]) for first in range(len(parts))] if is_absolute else [path]
    for ending in endings:
        for candidate in (posixpath.normpath(file.folder + ending), posixpath.normpath(ending)):
            if candidate in texts:
                return CorpusFile(texts[candidate], file.context)
    return None
