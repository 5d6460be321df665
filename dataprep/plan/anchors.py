"""Tie each correction to the audio that it was written for: the clip that it fits in the dataset as published.

The anchors are stored with the plan, and each run takes them over from the last. So a row stays with its audio when
ids shift, as they do when a Parquet file without paths loses a row.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dataprep.corrections.matching import Matcher, channel_of, span_of, with_anchors_of
from dataprep.corrections.table import AudioAnchor, Correction
from dataprep.dataset.manifest import MANIFEST, REJECTED_CLIPS, STATE, RejectedClip, Row, read_lines
from dataprep.errors import DataprepError
from dataprep.passes.convert.run import converted_recordings
from dataprep.plan import state


def anchored(corrections: list[Correction], out: Path) -> list[Correction]:
    """A row that fits no published clip keeps the anchor that it had, or stays without one."""
    if not corrections:
        return corrections
    with suppress(DataprepError), state.open_plan(out, published=True) as plan:
        corrections = with_anchors_of(plan.overview.corrections, corrections)
    matcher = Matcher(corrections)
    fitting: dict[Correction, list[AudioAnchor]] = defaultdict(list)
    for content, clips in _candidates(matcher, out):
        for place, matches in matcher.match(clips, content).items():
            clip = clips[place]
            for correction in matches:
                fitting[correction].append(
                    AudioAnchor(clip.id, clip.checksum, content, span_of(clip), channel_of(clip))
                )
    anchors = {correction: _choose(correction, found) for correction, found in fitting.items()}
    copies = _count_copies({anchor.checksum for anchor in anchors.values() if anchor}, out)

    def renewed(correction: Correction) -> Correction:
        if anchor := anchors.get(correction):
            return correction._replace(anchor=anchor._replace(has_twins=copies[anchor.checksum] > 1))
        return correction

    return list(map(renewed, corrections))


def _choose(correction: Correction, fitting: list[AudioAnchor]) -> AudioAnchor | None:
    """A row that names the clips of several files stays as it is."""
    if len(fitting) > 1:
        fitting = [anchor for anchor in fitting if anchor.id == (correction.anchor or correction).id]
    return fitting[0] if len(fitting) == 1 else None


def _candidates(matcher: Matcher, out: Path) -> Iterator[tuple[str, list[Row]]]:
    """For each recording with a clip that a row may mean: the hash of its file if that is known, and those clips."""
    contents = {(clip.place, clip.checksum): "" for clip in _published_clips(out) if matcher.may_mean(clip)}
    for _, outcome in converted_recordings(out):
        for piece in outcome.pieces:
            if (piece.place, piece.checksum) in contents or matcher.follows(outcome.content):
                contents[piece.place, piece.checksum] = outcome.content
    by_recording = defaultdict(list)
    for clip in _published_clips(out):
        if (content := contents.get((clip.place, clip.checksum))) is not None:
            by_recording[clip.source, content].append(clip)
    return ((content, clips) for (_, content), clips in by_recording.items())


def _count_copies(checksums: set[str], out: Path) -> Counter[str]:
    return Counter(clip.checksum for clip in _published_clips(out) if clip.checksum in checksums)


def _published_clips(out: Path) -> Iterator[Row]:
    with suppress(FileNotFoundError, DataprepError):
        yield from read_lines(out / MANIFEST, Row)
    with suppress(FileNotFoundError, DataprepError):
        yield from (rejected.clip for rejected in read_lines(out / STATE / REJECTED_CLIPS, RejectedClip))
