"""Read a sidecar, and claim its audio."""

import posixpath
import re
from dataclasses import dataclass

from dataprep.corpus.context import Context
from dataprep.corpus.detect.sidecars import SIDECARS, SUBTITLES, TIMED_PARSERS, has_header, parse_timed, read_fields
from dataprep.corpus.pairing import Pairing
from dataprep.corpus.paths import extension_of, folder_of, name_of, without_audio_extension
from dataprep.corpus.readers.timed.cues import Cue, TimedText
from dataprep.corpus.records import Claim, Clip, Doubt, Trust
from dataprep.corpus.text.encoding import Text
from dataprep.corpus.text.evidence import SILENCES, is_plain_sentence
from dataprep.sources.entries import Entry

_NOT_FOR_USE = ("ignore_time_segment_in_scoring", "inter_segment_gap", "excluded_region")
_LONGEST_PATH = 1024
# One line without these is plain text, as most sidecars are.
_SIGN_OF_STRUCTURE = re.compile(r"[0-9\n:=/\\]")


@dataclass
class Sidecar:
    """A transcript file with the audio that it serves."""

    name: str
    text: Text
    pairing: Pairing
    context: Context

    def __post_init__(self) -> None:
        self.extension = extension_of(self.name)

    def claim(self) -> bool:
        """Claim the audio. Returns False, having claimed nothing, if the file is a table with a header."""
        content = self.text.content.strip()
        if self.extension in TIMED_PARSERS:
            self.claim_cues(parse_timed(self.extension, self.text.content))
        elif " " in content and (not _SIGN_OF_STRUCTURE.search(content) or is_plain_sentence(content)):
            self._claim_whole(content)
        elif target := follow_path(content, folder_of(self.name), self.context):
            self.context.findings.followed.add(target.name)
            self.text = self.context.read_text(target)
            return self._claim_structured(extension_of(target.name))
        else:
            return self._claim_structured(self.extension)
        return True

    def _claim_structured(self, extension: str) -> bool:
        from dataprep.corpus.readers.timed.subtitles import looks_like_subtitles  # on first use, as all the parsers are

        content = self.text.content
        lines = content.strip().split("\n", 200)[:200]
        if extension in TIMED_PARSERS:
            self.claim_cues(parse_timed(extension, content))
        elif lines[0].startswith('File type = "ooTextFile'):
            self.claim_cues(parse_timed("textgrid", content))
        elif len(lines) > 1 and looks_like_subtitles(lines):
            self.claim_cues(parse_timed("srt", content))
        elif len(lines) > 1 and has_header(lines):
            return False
        elif (fields := read_fields(lines)) is not None:
            if "text" not in fields:
                self.context.findings.doubt(self.name, Doubt("options or fields"), lines[0], kept=False)
            self._claim_whole(fields.get("text", ""), speaker=fields.get("speaker"))
        elif not self.claim_labels():
            self._claim_whole(self._without_own_name(content.strip()))
        return True

    def claim_labels(self) -> bool:
        """Claim the audio if the file has one cue to a line, and say whether it has."""
        from dataprep.corpus.detect.labels import parse_labels

        labels = parse_labels(self.text.content, self.context.settings.units_per_second)
        if labels is None:
            return False
        timed = labels.timed
        if not labels.counts_units or timed.not_speech:
            # Audacity works on decoded samples. It is the only one to write six decimals and tabs.
            if re.match(r"\d+[.,]\d{6}\t|\[", self.text.content.lstrip()):
                timed.clock = "samples"
            self.claim_cues(timed)
            return True
        self._reject_bad_cues(timed)
        words = [cue.text for cue in timed.cues if cue.text.lower() not in SILENCES]
        if sum(" " in text for text in words) > 1:
            self.context.findings.note(
                f"The times in .{self.extension} files are not seconds, so their recordings were not cut. "
                "To cut them, say how many make a second, as with --set transcripts.units_per_second=1000."
            )
        self._claim_whole(" ".join(words))
        return True

    def _without_own_name(self, text: str) -> str:
        """A line of a Kaldi `text` file may have been saved as it was. A name that is a mere word may be spoken."""
        name = name_of(self.pairing.audio[0])
        stem = without_audio_extension(name)
        is_id = not stem.isdecimal() and re.search(r"\d", stem)
        for prefix in (name, stem) if is_id else (name,):
            if text.startswith(prefix) and (found := re.match(r"\s*[|:\t ]\s*(?=\S)", text[len(prefix) :])):
                return text[len(prefix) + found.end() :]
        return text

    def _claim_whole(self, text: str, speaker: str | None = None) -> None:
        if text:
            clip = Clip(text=text, speaker=speaker or None, warnings=self._warnings(text))
            self._claim(clip, Trust.GUESSED if self.pairing.qualifier == "original" else Trust.SIDECAR)
        self._count(matched=int(bool(text)), entries=int(bool(text)))

    def claim_cues(self, timed: TimedText) -> None:
        findings = self.context.findings
        self._reject_bad_cues(timed)
        if timed.not_speech:
            findings.doubt(self.name, timed.not_speech, example="", kept=False)
            return
        language = self.pairing.qualifier if self.pairing.qualifier and self.extension in SUBTITLES else None
        trust = Trust.SIDECAR if self.extension in ("txt", "lab", "trn") else Trust.SUBTITLES
        matched = 0
        for cue in timed.cues:
            if cue.text.lower() in _NOT_FOR_USE:
                detail = f"{self.name} marks {cue.start:g} to {cue.end:g} s as {cue.text}"
                findings.reject(self.pairing.audio[0], "excluded", detail)
                continue
            clip = Clip(
                start=cue.start,
                end=cue.end,
                text=cue.text,
                speaker=self._speaker(cue),
                language=language,
                warnings=self._warnings(cue.text),
                channel=cue.channel,
                clock=timed.clock,
            )
            self._claim(clip, Trust.ALIGNMENT if timed.is_alignment else trust)
            matched += 1
        self._count(matched=matched, entries=len(timed.cues) + len(timed.bad))

    def _speaker(self, cue: Cue) -> str | None:
        """Side A of one call is not side A of another."""
        if cue.channel is not None and cue.speaker and re.fullmatch(r"[AB]\d?", cue.speaker):
            return f"{without_audio_extension(name_of(self.pairing.audio[0]))}-{cue.speaker}"
        return cue.speaker

    def _reject_bad_cues(self, timed: TimedText) -> None:
        for bad in timed.bad:
            place = f"line {bad.line} of {self.name}"
            detail = f"in {place}, the times of {bad.content[:300]!r} cannot be read or are out of order; correct them"
            self.context.findings.reject(self.pairing.audio[0], "bad_span", detail)

    def _warnings(self, text: str) -> tuple[str, ...]:
        return () if text.isascii() else self.text.warnings

    def _claim(self, clip: Clip, trust: Trust) -> None:
        claim = Claim(clip, self.name, trust, self.pairing.distance)
        for audio in self.pairing.audio:
            self.context.findings.claim(audio, claim)

    def _count(self, matched: int, entries: int) -> None:
        how = f".{self.extension} with the audio's name"
        self.context.findings.use(self.name, how=how, matched=matched, entries=entries)


def claim_sidecar(entry: Entry, pairing: Pairing, context: Context) -> bool:
    """Returns False, having claimed nothing, if the file is a table with a header."""
    return Sidecar(entry.name, context.read_text(entry), pairing, context).claim()


def claim_stm(entry: Entry, namesake: Pairing | None, context: Context) -> None:
    """An STM file names its recordings. Where it has one by an unknown name, the file's own name counts."""
    from dataprep.corpus.readers.timed.stm import parse_stm

    text = context.read_text(entry)
    folder = folder_of(entry.name)
    recordings = parse_stm(text.content)
    only_one = sum(bool(timed.cues) for timed in recordings.values()) <= 1
    for key, timed in recordings.items():
        match = context.index.find(key, folder)
        pairing = Pairing(list(match.files), "", match.distance) if match and not match.ambiguous else None
        if namesake and only_one:
            pairing = namesake
        if pairing:
            Sidecar(entry.name, text, pairing, context).claim_cues(timed)
        elif match:
            context.findings.reject(key, "ambiguous_audio", f"{key} in {entry.name} fits files in several folders")
        else:
            detail = f"{entry.name} names {key}, which is not there or not readable"
            context.reject_missing(key, key, folder, named_by=entry.name, detail=detail)


def follow_path(path: str, folder: str, context: Context) -> Entry | None:
    """The transcript in DATA that a path leads to from `folder`. It may have been written on another machine."""
    if len(path) > _LONGEST_PATH or extension_of(path) not in SIDECARS:
        return None
    texts = context.listing.texts
    path = path.replace("\\", "/")
    parts = path.split("/")
    is_absolute = path.startswith("/") or ":/" in path
    endings = ["/".join(parts[first:]) for first in range(len(parts))] if is_absolute else [path]
    for ending in endings:
        for candidate in (posixpath.normpath(folder + ending), posixpath.normpath(ending)):
            if candidate in texts:
                return texts[candidate]
    return None
