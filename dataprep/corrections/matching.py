"""Find the clip that each correction means.

Ids can change: a recording that is cut differently gives its piece 3 other audio. So where a row has a source and a
span, they decide. A row never applies to a clip with another span. Nor does a row with an anchor apply to other audio
that has taken its name: it follows its own.
"""

import posixpath
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterable
from enum import IntEnum
from pathlib import PurePosixPath

from dataprep.corrections.cells import Span
from dataprep.corrections.table import CHANGES, FINE, AudioAnchor, Correction
from dataprep.dataset.manifest import Row

# A cut may move by this much and still hold the same words.
_MOST_SECONDS_MOVED = 0.25
_MOST_SHARE_MOVED = 0.1
_ROUNDING_SECONDS = 0.01


class _Match(IntEnum):
    NONE = 0
    SAME_AUDIO = 1  # in a file of another name
    SAME_ID = 2  # but the file has moved or has another extension, or the id is typed a little differently
    SAME_PLACE = 3  # under another id
    EXACT = 4


class Matcher:
    def __init__(self, corrections: Iterable[Correction]) -> None:
        self._by_id: dict[str, list[Correction]] = defaultdict(list)
        self._by_place: dict[tuple[str, int | None], list[Correction]] = defaultdict(list)
        self._by_audio: dict[str, list[Correction]] = defaultdict(list)  # by both hashes of the anchor
        for correction in corrections:
            if (anchor := correction.anchor) and not anchor.has_twins:
                for known_hash in filter(None, (anchor.checksum, anchor.content)):
                    self._by_audio[known_hash].append(correction)
            self._by_id[comparable(correction.id)].append(correction)
            for second in _possible_starts(correction.span):
                self._by_place[named_file(correction), second].append(correction)

    def may_mean(self, clip: Row) -> bool:
        return bool(self._named_like(clip)) or self.follows(clip.checksum)

    def follows(self, audio_hash: str) -> bool:
        """Whether a correction goes wherever these samples, or the clips of this file, are."""
        return audio_hash in self._by_audio

    def match(self, clips: Iterable[Row], content: str = "") -> dict[int, list[Correction]]:
        """The corrections of one recording's clips, by each clip's place in `clips` and in the table's order.

        A correction goes to the clip that fits it best, and to neither of two that fit equally well. One recording
        is enough to decide, so the tasks of an array agree though each sees only its share. `content` is the hash
        of the recording's file.
        """
        fits: dict[Correction, dict[int, _Match]] = defaultdict(dict)
        for place, clip in enumerate(clips):
            with_its_audio = self._by_audio.get(clip.checksum, []) + self._by_audio.get(content, [])
            for correction in self._named_like(clip) + with_its_audio:
                if fit := _fit(correction, clip, content):
                    fits[correction][place] = fit

        matches: dict[int, list[Correction]] = {}
        for correction in sorted(fits, key=lambda correction: correction.row):
            best_fit = max(fits[correction].values())
            best_places = [place for place, fit in fits[correction].items() if fit == best_fit]
            if len(best_places) == 1:
                matches.setdefault(best_places[0], []).append(correction)
        return matches

    def displaced(self, clip: Row, content: str) -> list[Correction]:
        """The corrections that name this clip, but were written for other audio."""
        named = (correction for correction in self._named_like(clip) if _fit_by_name(correction, clip))
        return [correction for correction in named if not _fit(correction, clip, content)]

    def _named_like(self, clip: Row) -> list[Correction]:
        second = None if clip.source_start is None else int(clip.source_start)
        return self._by_id.get(comparable(clip.id), []) + self._by_place.get((comparable(clip.source), second), [])


def with_anchors_of(earlier: Iterable[Correction], corrections: Iterable[Correction]) -> list[Correction]:
    """Each row that is still the same gets its anchor back. One that was edited means the clip that it names now."""
    anchors: dict[tuple[object, ...], deque[AudioAnchor | None]] = defaultdict(deque)
    for correction in earlier:
        anchors[correction.cells()].append(correction.anchor)
    return [row._replace(anchor=same.popleft()) if (same := anchors[row.cells()]) else row for row in corrections]


def is_exact(correction: Correction, clip: Row) -> bool:
    """Whether no other clip could fit the correction better."""
    return _fit(correction, clip, content="") == _Match.EXACT


def merged(corrections: Iterable[Correction]) -> dict[str, str]:
    """The action, text and speaker that one clip's rows come to. Where they disagree, the later row holds."""
    changes = dict.fromkeys(CHANGES, "")
    for correction in corrections:
        for name in CHANGES:
            is_mere_mark = name == "action" and correction.action == FINE and changes[name]
            if not is_mere_mark:
                changes[name] = getattr(correction, name) or changes[name]
    return changes


def comparable(name: str) -> str:
    """macOS stores the accents in a file's name apart from their letters, and a keyboard does not."""
    return unicodedata.normalize("NFC", name).strip()


def is_in_its_part(correction: Correction, clip: Row, part: str) -> bool:
    """Merged datasets may have recordings of the same name, so the folders of the id must name the right one.

    That holds too where the dataset in DATA is itself a merge, and `part` is empty.
    """
    if correction.anchor and not correction.anchor.has_twins and correction.anchor.checksum == clip.checksum:
        return True
    id = comparable(correction.anchor.id if correction.anchor else correction.id)
    if not part and id in ("", comparable(clip.source)):
        return True
    return posixpath.dirname(id) == posixpath.dirname(comparable(clip.id))


def named_file(correction: Correction) -> str:
    """People also write a file's name in the id column."""
    return comparable(correction.source or correction.id)


def span_of(clip: Row) -> Span | None:
    if clip.source_start is None or clip.source_end is None:
        return None
    return clip.source_start, clip.source_end


def channel_of(clip: Row) -> int | None:
    return clip.source_channel if isinstance(clip.source_channel, int) else None


def _possible_starts(span: Span | None) -> set[int | None]:
    """The whole seconds in which a matching clip may start."""
    if span is None:
        return {None}
    return {int(span[0] - _MOST_SECONDS_MOVED), int(span[0] + _MOST_SECONDS_MOVED)}


def _fit(correction: Correction, clip: Row, content: str) -> _Match:
    by_name = _fit_by_name(correction, clip)
    anchor = correction.anchor
    if anchor is None:
        return by_name
    has_same_samples = anchor.checksum == clip.checksum
    has_same_file = bool(content) and anchor.content == content
    if by_name and (has_same_samples or has_same_file or not anchor.content):
        return by_name
    has_same_place = _is_same_span(anchor.span, span_of(clip)) and anchor.channel == channel_of(clip)
    is_its_audio = has_same_samples or (has_same_file and has_same_place)
    return _Match.SAME_AUDIO if is_its_audio and not anchor.has_twins else _Match.NONE


def _fit_by_name(correction: Correction, clip: Row) -> _Match:
    if correction.channel not in (None, channel_of(clip)):
        return _Match.NONE
    has_same_span = _is_same_span(correction.span, span_of(clip))
    if correction.span is not None and not has_same_span:
        return _Match.NONE
    has_same_file = named_file(correction) == comparable(clip.source)
    if correction.id == clip.id and (has_same_file or not correction.source):
        return _Match.EXACT
    if has_same_file and has_same_span and correction.channel == channel_of(clip):
        return _Match.SAME_PLACE
    if correction.source and PurePosixPath(named_file(correction)).stem != PurePosixPath(comparable(clip.source)).stem:
        return _Match.NONE
    return _Match.SAME_ID if comparable(correction.id) == comparable(clip.id) else _Match.NONE


def _is_same_span(written: Span | None, actual: Span | None) -> bool:
    if written is None or actual is None:
        return written is actual
    start, end = written
    allowed = min(_MOST_SECONDS_MOVED, _MOST_SHARE_MOVED * (end - start) + _ROUNDING_SECONDS)
    return abs(actual[0] - start) <= allowed and abs(actual[1] - end) <= allowed
