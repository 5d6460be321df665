"""Divide a recording into stretches of one voice, and what lies between them.

Two opinions count. The segmentation model hears overlaps and quick changes, but often takes two like voices for one.
So the speech is also cut into short pieces, whose vectors are clustered. Either opinion ends a stretch.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.audio.vad import speech_probabilities_of
from dataprep.listen.records import RATE, Floats, Progress, Samples
from dataprep.listen.voices.clustering import Encoder, Numbers, Voices, cluster, unit
from dataprep.listen.voices.segmentation import FRAME, FRAME_SECONDS, Activity, Segmenter, frames_in, sound_of

VERSION = 1

Mask = NDArray[np.bool_]
Frames = tuple[int, int]  # start and stop
Kind = Literal["voice", "overlap", "doubt"]


class Span(NamedTuple):
    start: float
    end: float
    kind: Kind


_OVERLAP_PROBABILITY = 0.15
_LEAST_LIKENESS = 0.6
_PAUSE = frames_in(0.15)  # a shorter one may lie within a word
_LONG_PAUSE = frames_in(2)  # it ends a stretch
_PIECE = frames_in(2)
_SHORTEST_PIECE = frames_in(0.5)  # whose vector says anything
_SHORTEST_STRETCH = frames_in(0.8)  # whose voice can be named
_EDGE = frames_in(0.8)
_CLEARLY = 0.25  # how much nearer to its own voice an edge must be
_MARGIN = frames_in(0.2)
_ENOUGH = frames_in(10)  # of a stretch, to tell speech from music
_LEAST_SPEECH = 0.2
_GUARD = frames_in(0.25)  # a second voice is often heard late
_REACH = frames_in(0.4)  # how far a cut within speech may move to find a quiet moment

_SILENCE, _OVERLAP, _DOUBT = -1, -2, -3  # other labels are the numbers of voices


def find_turns(samples: Samples, segmenter: Segmenter, encode: Encoder, progress: Progress) -> list[Span]:
    activity = segmenter.hear(samples, lambda seconds: progress(seconds / 2))
    labels, breaks = _first_opinion(activity)
    voices = _label_voices(labels, samples, encode, lambda seconds: progress(seconds / 2))
    _doubt_edges(labels, voices, samples, encode)
    spans = []
    for start, stop in _stretches(labels, breaks):
        start, stop = _start_of_clip(start, labels, samples), _stop_of_clip(stop, labels, samples)
        if stop - start >= _SHORTEST_STRETCH and _is_speech(start, stop, samples):
            spans.append((start, stop))
    seconds = len(samples) / RATE
    kinds = _left_out(labels, spans)
    kinds.update((span, "voice") for span in spans)
    return [
        Span(start * FRAME_SECONDS, min(stop * FRAME_SECONDS, seconds), kinds[start, stop])
        for start, stop in sorted(kinds)
    ]


def _first_opinion(activity: Activity) -> tuple[Numbers, Numbers]:
    """The labels, with 0 for any one voice, and the frames at which another voice begins after a pause."""
    labels = np.where(activity.is_speech, 0, _SILENCE)
    for start, stop in _runs(labels == _SILENCE):
        if stop - start < _PAUSE and start and stop < len(labels):
            labels[start:stop] = 0
    breaks = []
    for last, first in activity.changes:
        if (pause := np.flatnonzero(labels[last:first] == _SILENCE)).size:
            breaks.append(last + pause[-1])
        else:
            labels[max(last - _GUARD, 0) : first + _GUARD] = _DOUBT
    for start, stop in _runs(activity.overlap > _OVERLAP_PROBABILITY):
        labels[max(start - _GUARD, 0) : stop + _GUARD] = _OVERLAP
    return labels, np.sort(breaks)


def _label_voices(labels: Numbers, samples: Samples, encode: Encoder, progress: Progress) -> Floats:
    """Give each piece the number of its voice, and return the voices' vectors. A piece too short to tell keeps 0."""
    pieces = [piece for phrase in _runs(labels == 0) for piece in _pieces(*phrase)]
    if not pieces:
        return np.zeros((0, 0), np.float32)
    seconds = np.diff(pieces).ravel().astype(np.float32) * FRAME_SECONDS
    vectors = []
    for start, stop in pieces:
        vectors.append(encode(samples[start * FRAME : stop * FRAME]))
        progress(len(samples) / RATE / len(pieces))
    heard = Voices(np.array(vectors) * seconds[:, None], seconds)
    voices = cluster(heard, _LEAST_LIKENESS) + 1
    for (start, stop), voice in zip(pieces, voices, strict=True):
        labels[start:stop] = voice
    for ((start, stop), voice), ((next_start, next_stop), next_voice) in pairwise(zip(pieces, voices, strict=True)):
        if stop == next_start and voice != next_voice:  # the change may be anywhere in the two
            labels[start:next_stop] = _DOUBT
    return unit(heard.joined(voices, voices.max() + 1).sums)


def _doubt_edges(labels: Numbers, voices: Floats, samples: Samples, encode: Encoder) -> None:
    """The new voice may have cut in before the pause at which the pieces change, or the old may go on after it."""
    known = np.flatnonzero(labels > 0)
    turns = np.split(known, np.flatnonzero(np.diff(labels[known])) + 1)
    for (before, one), (after, other) in pairwise([(turn, labels[turn[0]]) for turn in turns if turn.size]):
        between = labels[before[-1] : after[0]]
        between[between == 0] = _DOUBT  # a word that is too short to tell may be either's
        labels[_unclear_end(before[::-1], voices[one] - voices[other], samples, encode)] = _DOUBT
        labels[_unclear_end(after, voices[other] - voices[one], samples, encode)] = _DOUBT


def _unclear_end(inwards: Numbers, towards_own: Floats, samples: Samples, encode: Encoder) -> Numbers:
    """The first of these frames, up to where they sound clearly like their own voice."""
    for start in range(0, len(inwards), _EDGE // 2):
        edge = inwards[start : start + _EDGE]
        phrase = edge[np.abs(edge - edge[0]) == np.arange(len(edge))]  # beyond a pause, the voice may be another
        heard = phrase if len(phrase) >= _EDGE // 2 else edge
        if len(edge) == _EDGE and encode(sound_of(np.sort(heard), samples)) @ towards_own > _CLEARLY:
            return inwards[:start]
    return inwards


def _is_speech(start: int, stop: int, samples: Samples) -> bool:
    """The segmentation model takes some music for a voice."""
    probabilities = speech_probabilities_of(samples[start * FRAME : min(stop, start + _ENOUGH) * FRAME])
    return bool((probabilities > 0.5).mean() > _LEAST_SPEECH)


def _pieces(start: int, stop: int) -> Iterator[Frames]:
    if stop - start >= _SHORTEST_PIECE:
        yield from pairwise(np.linspace(start, stop, math.ceil((stop - start) / _PIECE) + 1, dtype=int).tolist())


def _stretches(labels: Numbers, breaks: Numbers) -> Iterator[Frames]:
    """Phrases are joined while nothing but short pauses and the same voice come."""
    stretch: list[Frames] = []
    voice = 0
    for start, stop in _runs(labels >= 0):
        if stretch:
            end = stretch[-1][1]
            is_broken = (labels[end:start] != _SILENCE).any() or np.diff(breaks.searchsorted([end, start]))[0]
            if is_broken or start - end > _LONG_PAUSE or (voice and labels[start] not in (0, voice)):
                yield stretch[0][0], end
                stretch, voice = [], 0
        stretch.append((start, stop))
        voice = labels[start] or voice
    if stretch:
        yield stretch[0][0], stretch[-1][1]


def _start_of_clip(start: int, labels: Numbers, samples: Samples) -> int:
    if not start or labels[start - 1] == _SILENCE:
        return start - _margin(labels[:start][::-1])
    return _quietest(samples, start, start + _REACH)


def _stop_of_clip(stop: int, labels: Numbers, samples: Samples) -> int:
    if stop == len(labels) or labels[stop] == _SILENCE:
        return stop + _margin(labels[stop:])
    return _quietest(samples, max(stop - _REACH, 0), stop)


def _margin(beyond: Numbers) -> int:
    """At most half of the pause, since the rest is the neighbour's."""
    sounds = np.flatnonzero(beyond[: 2 * _MARGIN] != _SILENCE)
    return int(sounds[0]) // 2 if sounds.size else min(_MARGIN, len(beyond))


def _quietest(samples: Samples, start: int, stop: int) -> int:
    sound = samples[start * FRAME : stop * FRAME]
    return start + int(np.add.reduceat(sound**2, np.arange(0, len(sound), FRAME)).argmin())


def _left_out(labels: Numbers, spans: list[Frames]) -> dict[Frames, Kind]:
    is_left = labels != _SILENCE
    for start, stop in spans:
        is_left[start:stop] = False
    return {(start, stop): "overlap" if _OVERLAP in labels[start:stop] else "doubt" for start, stop in _runs(is_left)}


def _runs(mask: Mask) -> list[Frames]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
