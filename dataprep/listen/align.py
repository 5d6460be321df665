"""Cut a long recording into clips of the sentences of its script.

Hearing or dictating a recording runs the model, and needs no script. Aligning runs no model, and takes seconds.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, pairwise

import numpy as np

from dataprep.execution.gpu_queue import Device
from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import CHOICES, Frames
from dataprep.listen.ctc.listener import Listener
from dataprep.listen.dictation import times_of, words_of
from dataprep.listen.languages import language_code, text_languages
from dataprep.listen.matching.cutting import choose_clips
from dataprep.listen.matching.dictated import LatinLetters, frames_of, on_written_letters
from dataprep.listen.matching.fitness import why_foreign, why_unfit
from dataprep.listen.matching.mismatch import MISMATCH_LIMIT
from dataprep.listen.matching.pauses import Levels, levels_of
from dataprep.listen.matching.placement import place
from dataprep.listen.matching.script import read_words, wording
from dataprep.listen.matching.timeline import Timeline
from dataprep.listen.matching.timing import timed_words
from dataprep.listen.matching.uncovered import weigh_uncovered
from dataprep.listen.recognizer import text_of
from dataprep.listen.records import (
    RATE,
    Alignment,
    Dictation,
    Hearing,
    Model,
    Progress,
    Samples,
    Sentence,
    Speech,
    Unaligned,
    Unspoken,
)

HEARING_VERSION = 2
VERSION = 5

# A script is the wrong one when it explains less than this share of the speech, and most of it is never read.
_LEAST_SPEECH, _LEAST_SCRIPT = 0.2, 0.5
_FEWEST_LETTERS = 3  # of unaligned speech; a model hears one or two in a breath
_NO_WORDS = "The script has no words."
_NO_SPEECH = "No speech is heard in the recording."

_alphabet_of = cache(Alphabet)

HeardBetween = Callable[[float, float], str]  # what the model heard from one time to another


class Aligner:
    """Holds a CTC `model` on a `device`.

    aligner = Aligner(fetch_model("facebook/wav2vec2-base-960h", "ctc", "listen.ctc_model"), "cpu")
    alignment = aligner.align(Speech(samples, script, "en"), min_seconds=1, max_seconds=15)
    """

    def __init__(self, model: Model, device: Device, *, threads: int = 1) -> None:
        self._model = model
        self._listener = Listener(model, device, threads)

    def hear(self, samples: Samples, progress: Progress | None = None) -> Hearing:
        """Run the model over a recording, which is read a few seconds at a time."""
        [frames] = self._listener.hear([samples], progress)
        return Hearing(
            seconds=len(samples) / RATE,
            frame_seconds=frames.seconds,
            tokens=zlib.compress(frames.tokens.astype("<u2").tobytes()),
            costs=zlib.compress(frames.costs.tobytes()),
            levels=zlib.compress(levels_of(samples).tobytes()),
        )

    def align(
        self, speech: Speech, *, min_seconds: float, max_seconds: float, progress: Progress | None = None
    ) -> Alignment:
        """Hear a recording, and align its script."""
        text = speech.text or ""
        if reason := script_refusal(self._model, text, speech.language):
            return Alignment(refusal=reason)
        hearing = self.hear(speech.samples, progress)
        return align_script(
            hearing, self._model, text, speech.language, min_seconds=min_seconds, max_seconds=max_seconds
        )


def script_refusal(model: Model, text: str, language: str | None) -> str | None:
    """Why `model` cannot align a script, as far as that is known without hearing the recording.

    if not script_refusal(model, script, "de"):
        hearing = aligner.hear(samples)
    """
    alphabet = _alphabet_of(model)
    words = read_words(text, alphabet, language)
    if not words:
        return _NO_WORDS
    return why_unfit(model, alphabet, words, language) or why_foreign(model, alphabet, text, language)


def align_script(
    hearing: Hearing, model: Model, text: str, language: str | None, *, min_seconds: float, max_seconds: float
) -> Alignment:
    """Cut a recording that `model` has heard into clips of whole sentences of `text`.

    A sentence under `min_seconds` joins a neighbour where it fits. One over `max_seconds` is cut at its clauses.

        alignment = align_script(aligner.hear(samples), model, script, "en", min_seconds=1, max_seconds=15)
    """
    if reason := script_refusal(model, text, language):
        return Alignment(refusal=reason)
    alphabet = _alphabet_of(model)
    frames = Frames(
        tokens=np.frombuffer(zlib.decompress(hearing.tokens), "<u2").reshape(-1, CHOICES),
        costs=np.frombuffer(zlib.decompress(hearing.costs), np.uint8).reshape(-1, CHOICES),
        seconds=hearing.frame_seconds,
    )
    if not frames.letters()[0].size:
        return Alignment(refusal=_NO_SPEECH)
    words = read_words(text, alphabet, language)
    placement = weigh_uncovered(place(words, frames, alphabet, loosely=True), words, frames, alphabet)
    timeline = Timeline(words, frames, placement, _levels(hearing), alphabet, hearing.seconds)

    def heard(start: float, end: float) -> str:
        return frames.part(timeline.frames_of(start, end)).text(alphabet)

    return _align(timeline, text, heard, min_seconds, max_seconds)


def align_to_dictation(
    dictation: Dictation, text: str, language: str | None, *, min_seconds: float, max_seconds: float
) -> Alignment:
    """The same for a recording that a recognizer has written down, in any language and script."""
    if dictation.refusal:
        return Alignment(refusal=dictation.refusal)
    alphabet = LatinLetters()
    code = language_code(language) or next(iter(text_languages(text)))
    words, frames = read_words(text, alphabet, code), frames_of(dictation, alphabet, code)
    if not words or not frames.letters()[0].size:
        return Alignment(refusal=_NO_SPEECH if words else _NO_WORDS)
    written = [word for phrase in dictation.phrases for word in words_of(phrase.tokens)]
    times = [times_of(word)[-1] for word in written]

    def heard(start: float, end: float) -> str:
        return text_of(list(chain(*written[bisect_left(times, start) : bisect_left(times, end)])))

    placement = on_written_letters(place(words, frames, alphabet, loosely=True), frames)
    timeline = Timeline(words, frames, placement, _levels(dictation), alphabet, dictation.seconds)
    return _align(timeline, text, heard, min_seconds, max_seconds)


def _levels(heard: Hearing | Dictation) -> Levels:
    return np.frombuffer(zlib.decompress(heard.levels), np.uint8)


def _align(timeline: Timeline, text: str, heard: HeardBetween, min_seconds: float, max_seconds: float) -> Alignment:
    clips = choose_clips(timeline, MISMATCH_LIMIT, min_seconds, max_seconds)
    if reason := _why_wrong_script(timeline, clips, text, heard):
        return Alignment(refusal=reason)
    return Alignment(
        sentences=[_sentence(timeline, clip, text, heard) for clip in clips],
        unspoken=list(_unspoken(timeline, clips, text)),
        unaligned=list(_unaligned(timeline, clips, heard)),
        counts_length=True,
    )


def _why_wrong_script(timeline: Timeline, clips: list[range], text: str, heard: HeardBetween) -> str | None:
    words = timeline.words
    aligned = sum(words[number].letters for clip in clips for number in clip)
    letters = int(timeline.alphabet.lengths[timeline.frames.letters()[0]].sum())
    if clips and (aligned >= _LEAST_SPEECH * letters or aligned >= _LEAST_SCRIPT * sum(word.letters for word in words)):
        return None
    opening = " ".join(heard(0, timeline.seconds).split()[:12])[:100]
    return (
        f"The script fits only {aligned / letters:.0%} of the speech. It starts “{wording(text, words[:12])}”, "
        f"and the recording starts “{opening}”. Check that it is this recording's text."
    )


def _sentence(timeline: Timeline, clip: range, text: str, heard: HeardBetween) -> Sentence:
    start, end = (round(time, 3) for time in timeline.span(clip))
    return Sentence(
        start=start,
        end=end,
        text=wording(text, timeline.words[clip.start : clip.stop]),
        words=timed_words(text, timeline.words, timeline.placement, clip, timeline.frames.seconds, (start, end)),
        heard=heard(start, end),
        mismatch=timeline.mismatch(clip),
    )


def _unspoken(timeline: Timeline, clips: list[range], text: str) -> Iterator[Unspoken]:
    line_ends = [position for position, character in enumerate(text) if character == "\n"]
    count = len(timeline.words)
    for before, after in pairwise([range(0), *clips, range(count, count)]):
        if words := timeline.words[before.stop : after.start]:
            at = round(timeline.span(before)[1], 3) if before else 0.0
            yield Unspoken(wording(text, words), line=bisect_right(line_ends, words[0].start) + 1, at=at)


def _unaligned(timeline: Timeline, clips: list[range], heard: HeardBetween) -> Iterator[Unaligned]:
    for (_, start), (end, _) in pairwise([(0.0, 0.0), *map(timeline.span, clips), (timeline.seconds, 0.0)]):
        part = timeline.frames.part(timeline.frames_of(start, end))
        tokens, frames = part.letters()
        if timeline.alphabet.lengths[tokens].sum() >= _FEWEST_LETTERS:
            first, last = (start + int(frame) * part.seconds for frame in (frames[0], frames[-1] + 1))
            yield Unaligned(round(max(start, first - 0.2), 3), round(min(end, last + 0.3), 3), heard(start, end))
