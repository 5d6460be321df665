"""Make a recording of each audio file, with its finished clips."""

import shlex
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec.structs import replace

from dataprep.corpus.channels import count_channels
from dataprep.corpus.discover import Listing
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import folder_of, without_audio_extension
from dataprep.corpus.records import Claim, Findings, Recording, Remarks, Trust
from dataprep.corpus.resolve.ids import ids_of, with_ids, with_unique_ids
from dataprep.corpus.resolve.merge import settle
from dataprep.corpus.resolve.pattern import (
    PathLayouts,
    check_fit,
    corpus_pattern,
    hint_about_speaker_folders,
    with_fields,
)
from dataprep.corpus.resolve.screen import screen, sidecars_name_classes
from dataprep.corpus.resolve.turns import with_overlaps_flagged, with_turns_applied
from dataprep.corpus.splits import pattern_for_split_word
from dataprep.corpus.text.evidence import CLASS_NAMES
from dataprep.execution.blocks import map_blocks
from dataprep.settings.schema import Pipeline
from dataprep.sources.entries import Entry
from dataprep.spill.hashes import hash_texts
from dataprep.spill.records import Block, RecordFile, decode_block, encode_block
from dataprep.wording import some

_BLOCK_RECORDS = 5000  # files and claims
_MOST_EXAMPLES = 3


def resolve(
    listing: Listing, findings: Findings, pipeline: Pipeline, layouts: list[Layout], jobs: int | None
) -> RecordFile[Recording]:
    resolver = _Resolver(listing, findings, pipeline, layouts)
    recordings = RecordFile(Recording)
    id_hashes = array("Q")
    unfit_examples: list[str] = []
    unfit = 0
    knows_speakers_or_labels = False
    accented_speakers: set[str] = set()
    possible_splits: dict[str, str] = {}
    size = max(len(listing.audio), len(findings.claims))
    for resolved in map_blocks(resolver.resolve, _files_with_claims(listing, findings), records=size, jobs=jobs):
        recordings.add_block(resolved.recordings)
        findings.add_remarks(resolved.remarks)
        id_hashes += resolved.id_hashes
        unfit_examples = [*unfit_examples, *resolved.unfit][:_MOST_EXAMPLES]
        unfit += len(resolved.unfit)
        knows_speakers_or_labels |= resolved.knows_speakers_or_labels
        accented_speakers |= resolved.accented_speakers
        possible_splits |= resolved.possible_splits
    if possible_splits and not pipeline.layout:
        findings.note(_note_on_possible_splits(possible_splits))
    if pipeline.corpus.pattern:
        note = check_fit(pipeline.corpus.pattern, unfit_examples, unfit=unfit, files=len(listing.audio))
    else:
        note = None if knows_speakers_or_labels else hint_about_speaker_folders(_paths_outside_shards(listing))
    if note:
        findings.note(note)
    return with_unique_ids(_with_one_spelling(recordings, accented_speakers), id_hashes)


def _note_on_possible_splits(folders: dict[str, str]) -> str:
    patterns = sorted(folders, key=lambda pattern: "train" in folders[pattern].lower())
    return (
        f"A split's word is in the name of {some([folders[pattern] for pattern in patterns])}, which was not taken for "
        f"a split. To take it for one, add --set {shlex.quote('corpus.pattern=' + patterns[0])}."
    )


def _with_one_spelling(recordings: RecordFile[Recording], speakers: set[str]) -> RecordFile[Recording]:
    """A name in two Unicode forms is one speaker. A name in one form keeps it, and with it its split."""
    composed = {name: unicodedata.normalize("NFC", name) for name in speakers}
    forms = Counter(composed.values())
    names: dict[str | None, str] = {name: form for name, form in composed.items() if forms[form] > 1}
    if not names:
        return recordings

    def renamed(recording: Recording) -> Recording:
        clips = (replace(clip, speaker=names.get(clip.speaker, clip.speaker)) for clip in recording.clips)
        return replace(recording, clips=tuple(clips))

    return RecordFile(Recording, map(renamed, recordings))


def _files_with_claims(listing: Listing, findings: Findings) -> Iterator[Block]:
    """Both come in the order of the files' names. The claims are passed on without being decoded."""
    claims = findings.claims.lines()
    audio, line = next(claims, (None, b""))
    files = []
    records = 0
    for entry in listing.audio.entries():
        own_claims = []
        while audio == entry.name:
            own_claims.append(msgspec.Raw(line))
            audio, line = next(claims, (None, b""))
        files.append((entry, own_claims))
        records += 1 + len(own_claims)
        if records >= _BLOCK_RECORDS:
            yield encode_block(files)
            files = []
            records = 0
    assert audio is None, f"{audio} has a transcript, but was not listed"
    yield encode_block(files)


@dataclass
class _Resolved:
    """What came of one block of files."""

    recordings: Block = b""
    id_hashes: "array[int]" = field(default_factory=lambda: array("Q"))
    remarks: Remarks = field(default_factory=Remarks)
    unfit: list[str] = field(default_factory=list)  # the paths that corpus.pattern does not fit
    knows_speakers_or_labels: bool = False
    accented_speakers: set[str] = field(default_factory=set)
    possible_splits: dict[str, str] = field(default_factory=dict)  # the pattern that would find one, and its folder


class _Resolver:
    """It holds only what concerns the whole corpus, since each worker gets a copy."""

    def __init__(self, listing: Listing, findings: Findings, pipeline: Pipeline, layouts: list[Layout]) -> None:
        self.pattern = corpus_pattern(pipeline.corpus.pattern) if pipeline.corpus.pattern else None
        self._keep_lines = pipeline.listen.align
        self._language = pipeline.text.language
        self._from_paths = PathLayouts(layouts, listing.source.name)
        self._data_prefix = listing.source.prefix
        self._sidecars_name_classes = sidecars_name_classes(findings)
        self._mono = _mono_files_with_named_channels(listing, findings)
        self._withdrawn = findings.withdrawn
        self._has_turns = Trust.TURNS in findings.trusts

    def resolve(self, block: Block) -> _Resolved:
        resolved = _Resolved()
        recordings: list[Recording] = []
        for entry, claims in decode_block(block, tuple[Entry, list[Claim]]):
            claims = self._screened(entry, claims, resolved.remarks)
            if entry.name in self._withdrawn and not any(claim.clip.text for claim in claims):
                resolved.remarks.reject(entry.name, "excluded", self._withdrawn[entry.name])
            else:
                recordings += self._recordings_of(entry, claims, resolved)
        clips = [clip for recording in recordings for clip in recording.clips]
        resolved.accented_speakers = {clip.speaker for clip in clips if clip.speaker and not clip.speaker.isascii()}
        resolved.knows_speakers_or_labels = any(clip.speaker or clip.label for clip in clips)
        resolved.recordings = encode_block(recordings)
        resolved.id_hashes = hash_texts(ids_of(recordings))
        return resolved

    def _screened(self, audio: Entry, claims: list[Claim], remarks: Remarks) -> list[Claim]:
        if self._sidecars_name_classes:
            claims = [
                replace(claim, doubt=CLASS_NAMES) if claim.trust == Trust.SIDECAR and claim.screen else claim
                for claim in claims
            ]
        if audio.name in self._mono:
            claims = [replace(claim, clip=replace(claim.clip, channel=None)) for claim in claims]
        return [screen(claim, audio, remarks, self._keep_lines) for claim in claims]

    def _recordings_of(self, entry: Entry, claims: list[Claim], resolved: _Resolved) -> Iterator[Recording]:
        path = entry.name.removeprefix(self._data_prefix)
        stem, folder = without_audio_extension(path), folder_of(path)
        hints = self._from_paths.fields(path, stem, folder)
        id = hints.pop("id", stem)
        fields = self.pattern.fields(path) if self.pattern else None
        if self.pattern and fields is None:
            resolved.unfit.append(path)
        if self._has_turns:
            claims = with_turns_applied(claims, "speaker" in hints, resolved.remarks)
        for channel, clips in settle(entry.name, claims, resolved.remarks, self._language).items():
            if len(clips) > 1:
                clips = with_overlaps_flagged(clips)
            clips = with_ids(clips, id, channel)
            if hints:
                clips = [with_fields(clip, hints, win=False) for clip in clips]
            if fields:
                clips = [with_fields(clip, fields, win=True) for clip in clips]
            if entry.place and entry.place.is_suspect:
                clips = [clip.warned("suspect_archive") for clip in clips]
            if clips[0].split is None and (pattern := pattern_for_split_word(folder)):
                resolved.possible_splits.setdefault(pattern, folder)
            yield Recording(entry, channel, tuple(clips))


def _paths_outside_shards(listing: Listing) -> Iterator[str]:
    """An archive in DATA is a part of the corpus far more often than it is a speaker."""
    source = listing.source
    if not source.only and next(listing.audio.unusual_entries(), None) is None:
        return iter(listing.audio)
    return (source.inner_name(entry.name) for entry in listing.audio.entries() if source.only or not entry.place)


def _mono_files_with_named_channels(listing: Listing, findings: Findings) -> set[str]:
    """Transcripts name channel 1 of mono files, and sides A and B of calls that have since been mixed."""
    named = [listing.audio[audio] for audio in sorted(findings.with_channels)]
    channels = listing.source.measure("channels", named, partial(count_channels, listing.source))
    return {audio for audio, number in channels.items() if number == 1}
