"""Join the files of a Kaldi data folder: wav.scp, segments, text, utt2spk and utt2lang."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace

from dataprep.corpus.channels import channel_number
from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.pattern import filled
from dataprep.corpus.readers.wav_scp import decoded_file
from dataprep.corpus.records import Claim, PlannedClip, Trust, UnreadableTranscript
from dataprep.corpus.times import parse_seconds
from dataprep.spill.sorted_map import SortedMap
from dataprep.spill.sorter import Sorter

_RECIPE_DEPTH = 3  # paths are relative to the recipe's folder, which is usually two above data/train


class KaldiFolder:
    def __init__(self, file: CorpusFile, layout: Layout) -> None:
        """`file` is the wav.scp, or `segments` without one. FunASR has train_wav.scp and train_text.txt."""
        self.file, self.layout, self.context = file, layout, file.context
        self.prefix = re.sub(r"(wav\.scp|segments)$", "", file.name)
        from_path = layout.match(file.path) or {}
        self.values = from_path | {role: filled(value, from_path) for role, value in layout.values.items()}
        self.encoding_warnings: tuple[str, ...] = ()
        self.recordings = SortedMap(str)
        self.recordings.update(self._pairs("wav.scp"))
        self.sides = self._sides()

    def join(self) -> None:
        """Claim the audio of each utterance, or reject it."""
        lines = Sorter(tuple[str, str])  # by id, each with its file's name
        for id, value in self._pairs("segments"):
            lines.add(id, ("segments", value or f"{id} ?"))
        for id in () if lines else self.recordings:  # each recording is one utterance
            lines.add(id, ("segments", id))
        for name in ("text", "utt2spk", "utt2lang"):
            for id, value in self._pairs(name):
                lines.add(id, (name, value))
        matched = entries = 0
        for id, group in groupby(lines.items(), key=itemgetter(0)):
            found = defaultdict(list)
            for _, (name, value) in group:
                found[name].append(value)
            matched += sum(self._claim(id, segment.split(), found) for segment in found["segments"])
            entries += len(found["segments"]) or bool(found["text"])
            if found["text"] and not found["segments"]:
                detail = f"it is in neither wav.scp nor segments; its text is {found['text'][0]!r}"
                self.context.findings.reject(self.prefix + "text", "missing_audio", detail, id=id)
        self.context.findings.use(self.prefix or "./", how="a Kaldi folder", matched=matched, entries=entries)

    def _pairs(self, name: str) -> Iterator[tuple[str, str]]:
        """The key and the rest of each line. A file that is not there has none."""
        other = self.context.companion(self.prefix + name) or self.context.companion(f"{self.prefix}{name}.txt")
        if other is None:
            return
        try:
            for line in filter(str.strip, other.text(self.layout).lines()):
                key, *value = line.split(maxsplit=1)
                yield key, "".join(value).strip()
        except UnreadableTranscript as error:
            self.context.findings.reject(other.name, "unreadable_transcript", str(error))
        if other.guessed_encoding(self.layout):
            self.encoding_warnings = ("encoding_guessed",)

    def _sides(self) -> dict[str, str]:
        """The channel, A or B, of each recording that shares its entry in wav.scp with another."""
        sides = {recording: value.rpartition(" ")[2] for recording, value in self._pairs("reco2file_and_channel")}
        uses = Counter(self.recordings.records() if sides else ())
        return {recording: side for recording, side in sides.items() if uses[self.recordings.get(recording, "")] > 1}

    def _claim(self, id: str, segment: list[str], found: dict[str, list[str]]) -> bool:
        """`found` has what each file says of this id."""
        findings, index, folder = self.context.findings, self.context.index, self.file.folder
        recording, *times = segment

        def reject(file: str, reason: str, cause: str) -> bool:
            text = f"its text is {found['text'][0]!r}" if found["text"] else "it has no text"
            findings.reject(file, reason, f"{cause}; {text}", id=id)
            return False

        # Without a wav.scp, a recording's id is its file's name.
        entry = self.recordings.get(recording) or ("" if self.recordings else recording)
        decoded = decoded_file(entry)
        if entry and not decoded:
            cause = f"{entry!r} does more than decode a file, and is not run; name its output instead"
            return reject(self.prefix + "wav.scp", "unsupported_command", cause)
        path, picked = decoded or (recording, None)
        match = index.find(path, folder, climb=_RECIPE_DEPTH) if decoded else None
        if not match and index.find_excluded(path, folder):
            return reject(path, "excluded", f"{self.prefix}wav.scp names a file that corpus.exclude leaves out")
        if not match or match.ambiguous:
            cause = f"{self.prefix}wav.scp leads to no single file for {recording}"
            return reject(path, "ambiguous_audio" if match else "missing_audio", cause)
        span = _span(*times) if times else (None, None)
        if span is None:
            return reject(match.files[0], "bad_span", f"in {self.prefix}segments, {' '.join(times)!r} is no span")
        side = times[2] if len(times) > 2 else self.sides.get(recording)
        speaker, language = (found[name][-1] if found[name] else None for name in ("utt2spk", "utt2lang"))
        clip = PlannedClip(
            id=id,
            start=span[0],
            end=span[1],
            speaker=self.values.get("speaker", None if speaker == id else speaker),  # Kaldi's way to say unknown
            split=self.values.get("split", "").lower() or None,
            language=self.values.get("language", language),
            channel=channel_number(side, first=0) if side and picked is None else None,
            clock="samples" if times else None,
        )
        is_annotated, screen = "annotation" in self.layout.remove, self.layout.screen
        for text in found["text"] or [""]:
            clip = replace(clip, text=text or None, warnings=() if text.isascii() else self.encoding_warnings)
            claim = Claim(clip, self.prefix + "text", Trust.TABLE, 0, picked, None, is_annotated, screen)
            findings.claim(match.files[0], claim)
        return True


def _span(first: str, last: str = "", *_: str) -> tuple[float, float | None] | None:
    """None if the times cannot be read. An end of -1 is the end of the recording."""
    start, end = parse_seconds(first), parse_seconds(last)
    is_sound = re.fullmatch(r"-1(\.0*)?", last) or (end or 0) > (start or 0)
    return (start, end) if start is not None and is_sound else None
