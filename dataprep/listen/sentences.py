"""Cut a dictation where its sentences end. This runs no model."""

import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from dataprep.listen.dictation import LONG_PAUSE, has_hole, times_of, words_of
from dataprep.listen.matching.cutting import Choice, cheapest_clips
from dataprep.listen.matching.pauses import Levels, pause_between
from dataprep.listen.matching.script import Break, ends_sentence, split_words
from dataprep.listen.matching.timeline import REAL_PAUSE, Cut
from dataprep.listen.recognizer import text_of
from dataprep.listen.records import Dictation, Phrase, Token

VERSION = 2

_EDGE = 0.5  # seconds from either end of a phrase within which its sound ends


class Spoken(Struct, frozen=True):
    """One clip: a sentence, several short ones, or a part of a long one."""

    start: float
    end: float
    text: str
    language: str | None


class Sentences(Struct, frozen=True):
    clips: list[Spoken]
    unwritten: list[tuple[float, float]]  # speech that is in no clip


class _Word(NamedTuple):
    tokens: list[Token]
    phrase: int  # its number


def cut_sentences(dictation: Dictation, *, min_seconds: float, max_seconds: float) -> Sentences:
    """A sentence under `min_seconds` joins a neighbour where it fits. One over `max_seconds` is cut at its clauses."""
    levels = np.frombuffer(zlib.decompress(dictation.levels), np.uint8)
    dictation = replace(dictation, phrases=_with_late_words_moved(dictation.phrases))
    clips = []
    for words in _passages(dictation.phrases):
        choices = {choice.word: choice for choice in _choices(words, dictation, levels, max_seconds)}
        for clip in cheapest_clips(list(choices.values()), min_seconds, max_seconds):
            start, end = round(choices[clip.start].cut.start, 3), round(choices[clip.stop].cut.end, 3)
            own = words[clip.start : clip.stop]
            [(language, _)] = Counter(dictation.phrases[word.phrase].language for word in own).most_common(1)
            if 0 < end - start <= max_seconds:
                clips.append(Spoken(start, end, text_of([token for word in own for token in word.tokens]), language))
    return Sentences(clips, list(_unwritten(dictation.phrases, [(clip.start, clip.end) for clip in clips])))


def _with_late_words_moved(phrases: list[Phrase]) -> list[Phrase]:
    """Whisper may time a sentence's last word in the pause after it, which puts it at the start of the next phrase."""
    moved = phrases[:1]
    for phrase in phrases[1:]:
        before, words = moved[-1], list(words_of(phrase.tokens))
        is_open = before.tokens and not ends_sentence(text_of(before.tokens)) and phrase.start - before.end < LONG_PAUSE
        if is_open and len(words) > 1 and ends_sentence(text_of(words[0])) and times_of(words[0])[-1] <= phrase.start:
            late = [Token(text, before.tokens[-1].time) for text, _ in words[0]]
            moved[-1] = replace(before, tokens=before.tokens + late)
            phrase = replace(phrase, tokens=phrase.tokens[len(late) :])
        moved.append(phrase)
    return moved


def _passages(phrases: list[Phrase]) -> Iterator[list[_Word]]:
    """The words between long pauses and speech that has no text. No clip spans either."""
    words: list[_Word] = []
    for number, phrase in enumerate(phrases):
        if words and phrase.tokens:
            last = words[-1].phrase
            is_after_sentence = last < number - 1 and ends_sentence(text_of(phrases[last].tokens))
            is_after_hole = any(map(has_hole, phrases[last + 1 : number]))
            if phrase.start - phrases[last].end >= LONG_PAUSE or is_after_sentence or is_after_hole:
                yield words
                words = []
        words += [_Word(tokens, number) for tokens in words_of(phrase.tokens)]
    if words:
        yield words


def _choices(words: list[_Word], dictation: Dictation, levels: Levels, max_seconds: float) -> Iterator[Choice]:
    """The ends of sentences and of phrases. Other places are tried only where those lie too far apart."""
    kinds = _breaks(words)

    def choice(number: int) -> Choice:
        before, after = words[number - 1] if number else None, words[number] if number < len(words) else None
        return Choice(number, _cut_between(before, after, dictation, levels), kinds[number - 1])

    last = choice(0)
    yield last
    for number in range(1, len(words) + 1):
        if kinds[number - 1] == Break.SENTENCE or words[number].phrase != words[number - 1].phrase:
            following = choice(number)
            is_far = following.cut.end - last.cut.start > max_seconds
            yield from (choice(at) for at in range(last.word + 1, number) if is_far or kinds[at - 1] == Break.CLAUSE)
            yield (last := following)


def _breaks(words: list[_Word]) -> list[Break]:
    """What follows each word."""
    texts = ["".join(token.text for token in word.tokens) for word in words]
    at_ends = {span.stop: after for span, after in split_words("".join(texts))}
    ends = np.cumsum([len(text) for text in texts]).tolist()
    return [at_ends.get(end, Break.NONE) for end in ends[:-1]] + [Break.SENTENCE]


def _cut_between(before: _Word | None, after: _Word | None, dictation: Dictation, levels: Levels) -> Cut:
    """The sound decides where it stops. Where it does not, as over music, the voice detector does."""
    phrases = dictation.phrases
    if before and after and before.phrase == after.phrase:
        pause = pause_between(levels, times_of(before.tokens)[-1], times_of(after.tokens)[0])
        return Cut(pause.end, pause.start, pause.quiet, has_speech=False)
    # Each side keeps to the pause beside its own phrase, since a phrase without words may lie between.
    end, start, quiet = 0.0, dictation.seconds, LONG_PAUSE
    if before:
        end = phrases[before.phrase].end
        following = phrases[before.phrase + 1].start if before.phrase + 1 < len(phrases) else dictation.seconds
        pause = pause_between(levels, max(times_of(before.tokens)[-1], end - _EDGE), following + REAL_PAUSE)
        end, quiet = pause.end if pause.quiet >= REAL_PAUSE else end, max(pause.quiet, following - end)
    if after:
        start = phrases[after.phrase].start
        previous = phrases[after.phrase - 1].end if after.phrase else 0
        pause = pause_between(levels, max(0, previous - REAL_PAUSE), min(times_of(after.tokens)[0], start + _EDGE))
        start = pause.start if pause.quiet >= REAL_PAUSE else start
    return Cut(min(end, start), max(end, start), quiet, has_speech=False)


def _unwritten(phrases: list[Phrase], spans: list[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    """The runs of phrases that none of these clips has a part of, beyond its margins."""
    ends = [end for _, end in spans]

    def is_in_clip(phrase: Phrase) -> bool:
        margin = min(_EDGE, phrase.end - phrase.start) / 2
        number = bisect_right(ends, phrase.start + margin)
        return number < len(spans) and spans[number][0] <= phrase.end - margin

    for is_kept, run in groupby(phrases, is_in_clip):
        if not is_kept:
            left = list(run)
            yield round(left[0].start, 3), round(left[-1].end, 3)
