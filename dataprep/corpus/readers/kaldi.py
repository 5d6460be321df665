"""Join the files of a Kaldi data folder: wav.scp, segments, text, utt2spk and utt2lang."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from dataprep.corpus.channels import channel_number
from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import folder_of
from dataprep.corpus.pattern import filled
from dataprep.corpus.readers.wav_scp import decoded_file
from dataprep.corpus.records import Claim, PlannedClip, Trust, UnreadableTranscript
from dataprep.corpus.times import parse_seconds
from dataprep.spill.hashes import HashSet, hash_text
from dataprep.spill.records import RecordFile
from dataprep.spill.sorted_map import SortedMap
from dataprep.spill.sorter import Sorter

_RECIPE_DEPTH = 3  # paths are relative to the recipe's folder, which is usually two above data/train


class _Segment(NamedTuple):
    id: str
    values: list[str]  # its recording, and then any times


class KaldiFolder:
    def __init__(self, file: CorpusFile, layout: Layout) -> None:
        """`file` is the wav.scp, or `segments` without one. FunASR has train_wav.scp and train_text.txt."""
        self.folder = folder_of(file.name)
        self.prefix = re.sub(r"(wav\.scp|segments)$", "", file.name)
        self.context = file.context
        self.layout = layout
        self.values = {role: filled(value, layout.match(file.path) or {}) for role, value in layout.values.items()}
        self.encoding_warnings: tuple[str, ...] = ()
        self.recordings = self._by_key("wav.scp")
        self.has_recordings = bool(self.recordings)
        self.sides = self._sides()
        self.speakers = self._by_key("utt2spk")
        self.languages = self._by_key("utt2lang")
        self.texts = Sorter(str)  # an id may have several
        for id, text in self._pairs("text"):
            self.texts.add(id, text)

    def join(self) -> None:
        """Claim the audio of each utterance, or reject it."""
        findings = self.context.findings
        ids = array("Q")
        matched = 0
        for id, (recording, *times) in self._segments():
            ids.append(hash_text(id))
            matched += self._join_utterance(id, recording, times)
        with_audio = HashSet(ids)
        strays = 0
        for id, lines in groupby(self.texts.items(), key=itemgetter(0)):
            if id not in with_audio:
                detail = f"it is in neither wav.scp nor segments; its text is {next(lines)[1]!r}"
                findings.reject(self.prefix + "text", "missing_audio", detail, id=id)
                strays += 1
        findings.use(self.prefix or "./", how="a Kaldi folder", matched=matched, entries=len(ids) + strays)

    def _segments(self) -> RecordFile[_Segment]:
        """Without a `segments` file, each recording is one utterance."""
        segments = RecordFile(_Segment)
        segments.extend(_Segment(id, value.split() or [id, ""]) for id, value in self._pairs("segments"))
        if not segments:
            segments.extend(_Segment(id, [id]) for id, _ in self._pairs("wav.scp"))
        return segments

    def _by_key(self, name: str) -> SortedMap[str]:
        values = SortedMap(str)
        values.update(self._pairs(name))
        return values

    def _pairs(self, name: str) -> Iterator[tuple[str, str]]:
        """The key and the rest of each line. A file that is not there has none."""
        other = self.context.companion(self.prefix + name) or self.context.companion(f"{self.prefix}{name}.txt")
        if other is None:
            return
        try:
            file = other.text(self.layout)
            for line in filter(str.strip, file.lines()):
                key, *value = line.split(maxsplit=1)
                yield key, "".join(value).strip()
        except UnreadableTranscript as error:
            self.context.findings.reject(other.name, "unreadable_transcript", str(error))
            return
        if file.guessed:
            self.encoding_warnings = ("encoding_guessed",)

    def _sides(self) -> dict[str, str]:
        """The channel, A or B, of each recording that shares its entry in wav.scp with another."""
        sides = {recording: value.rpartition(" ")[2] for recording, value in self._pairs("reco2file_and_channel")}
        uses = Counter(self.recordings.records() if sides else ())
        return {recording: side for recording, side in sides.items() if uses[self.recordings.get(recording, "")] > 1}

    def _its_text(self, id: str) -> str:
        texts = self.texts.find(id)
        return f"its text is {texts[0]!r}" if texts else "it has no text"

    def _join_utterance(self, id: str, recording: str, times: list[str]) -> bool:
        findings = self.context.findings

        def reject(file: str, reason: str, cause: str) -> bool:
            findings.reject(file, reason, f"{cause}; {self._its_text(id)}", id=id)
            return False

        # Without a wav.scp, a recording's id is its file's name.
        entry = self.recordings.get(recording, "") if self.has_recordings else recording
        decoded = decoded_file(entry)
        if entry and not decoded:
            cause = f"{entry!r} does more than decode a file, and is not run; name its output instead"
            return reject(self.prefix + "wav.scp", "unsupported_command", cause)
        path, picked_channel = decoded or (recording, None)
        match = self.context.index.find(path, self.folder, climb=_RECIPE_DEPTH) if decoded else None
        if not match and self.context.index.find_excluded(path, self.folder):
            return reject(path, "excluded", f"{self.prefix}wav.scp names a file that corpus.exclude leaves out")
        if not match or match.ambiguous:
            cause = f"{self.prefix}wav.scp leads to no single file for {recording}"
            return reject(path, "ambiguous_audio" if match else "missing_audio", cause)
        audio = match.files[0]
        span = _span(times)
        if span is None:
            return reject(audio, "bad_span", f"in {self.prefix}segments, {' '.join(times)!r} is no span")
        side = times[2] if len(times) > 2 else self.sides.get(recording)
        channel = channel_number(side, first=0) if side and picked_channel is None else None
        speaker = self.speakers.get(id)
        is_annotated, screen = "annotation" in self.layout.remove, self.layout.screen
        for text in self.texts.find(id) or [""]:
            clip = PlannedClip(
                id=id,
                start=span[0],
                end=span[1],
                text=text or None,
                speaker=self.values.get(
                    "speaker", None if speaker == id else speaker
                ),  # Kaldi's way to say that it is unknown
                split=self.values.get("split"),
                language=self.values.get("language", self.languages.get(id)),
                warnings=() if text.isascii() else self.encoding_warnings,
                channel=channel,
                clock=None if span[0] is None else "samples",
            )
            claim = Claim(clip, self.prefix + "text", Trust.TABLE, 0, picked_channel, None, is_annotated, screen)
            findings.claim(audio, claim)
        return True


def _span(times: list[str]) -> tuple[float | None, float | None] | None:
    """None if the times cannot be read. An end of -1 is the end of the recording."""
    if not times:
        return None, None
    start = parse_seconds(times[0])
    if start is None or len(times) < 2:
        return None
    if re.fullmatch(r"-1(\.0*)?", times[1]):
        return start, None
    end = parse_seconds(times[1])
    return (start, end) if end is not None and end > start else None
