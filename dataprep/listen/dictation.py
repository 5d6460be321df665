"""Write down a long recording, with the time of each token. Cutting at sentences and aligning both start from this."""

import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import numpy as np
from msgspec.structs import replace

from dataprep.audio.buffer import Excerpt
from dataprep.audio.cut import cut_at_pauses
from dataprep.audio.records import as_float
from dataprep.listen.matching.pauses import levels_of
from dataprep.listen.matching.script import ends_sentence, spaced, split_words
from dataprep.listen.recognizer import Recognizer, text_of
from dataprep.listen.records import RATE, Dictation, Floats, Phrase, Progress, Token

VERSION = 1

# In seconds.
LONG_PAUSE = 2.0  # no window spans one, since Whisper fills it with inventions
LONGEST_SILENT_TOKEN = 1.5  # speech that goes on for longer without a token was passed over
_LONGEST_PHRASE = 10
_WINDOW = 29.4
_MARGIN = 0.25  # heard around a window, since the voice detector misses soft edges
_SURE_OF_LANGUAGE = 8  # less speech than this takes the language that was heard most


class _ExcerptSamples:
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt = excerpt

    def __len__(self) -> int:
        return self._excerpt.length

    def __getitem__(self, span: slice) -> Floats:
        buffer, offset, _ = self._excerpt
        start, stop, _ = span.indices(len(self))
        return np.nan_to_num(as_float(buffer.read(offset + start, offset + stop))[:, 0], posinf=0, neginf=0)


class Dictator:
    """Writes down the stretches of one recording. Give it the longest first, which tell the language best."""

    def __init__(self, recognizer: Recognizer, progress: Progress) -> None:
        self._recognizer, self._progress = recognizer, progress
        self._languages = Counter[str | None]()  # how many tokens each was detected for

    def dictate(self, audio: Excerpt, language: str | None) -> Dictation:
        """`audio` is mono at RATE. Times count from its start."""
        self._samples = _ExcerptSamples(audio)
        seconds = audio.length / RATE
        if refusal := self._recognizer.why_unknown(language):
            self._progress(seconds)
            return Dictation(seconds, [], zlib.compress(b""), refusal)
        phrases = [
            Phrase((speech.start - audio.start) / RATE, (speech.stop - audio.start) / RATE, [], None)
            for speech in cut_at_pauses(audio, max_seconds=_LONGEST_PHRASE, min_pause=0)
        ]
        done, reported = 0, 0.0
        while done < len(phrases):
            done = self._write_window(phrases, done, language)
            self._progress(phrases[done - 1].end - reported)
            reported = phrases[done - 1].end
        self._progress(seconds - reported)
        return Dictation(seconds, phrases, zlib.compress(levels_of(self._samples).tobytes()))

    def _write_window(self, phrases: list[Phrase], first: int, language: str | None) -> int:
        """Fill in some phrases from `first` on, and return the number of the next."""
        stop = first + 1
        while _goes_on(phrases, stop) and phrases[stop].end - phrases[first].start <= _WINDOW:
            stop += 1
        window = self._written(phrases, range(first, stop), language)
        if phrases[first].tokens:
            window[0] = _with_case_of(phrases[first], window[0])
        phrases[first:stop] = window
        is_alone = len(window) == 1
        if _goes_on(phrases, stop) and not is_alone:
            stop = first + _sure_phrases(window)
        for number in range(first, stop):
            if has_hole(phrases[number]) and not is_alone:
                [again] = self._written(phrases, range(number, number + 1), language)
                phrases[number] = max(phrases[number], again, key=lambda phrase: len(text_of(phrase.tokens)))
        return stop

    def _written(self, phrases: list[Phrase], numbers: range, language: str | None) -> list[Phrase]:
        """These phrases, heard together."""
        window = phrases[numbers.start : numbers.stop]
        start = max(window[0].start - _MARGIN, phrases[numbers.start - 1].end if numbers.start else 0)
        end = min([window[-1].end + _MARGIN, *(phrase.start for phrase in phrases[numbers.stop : numbers.stop + 1])])
        if not language and end - start < _SURE_OF_LANGUAGE:
            language = max(self._languages, key=self._languages.__getitem__, default=None)
        [written] = self._recognizer.write([(self._samples[round(start * RATE) : round(end * RATE)], language)])
        if not language and written.tokens:
            self._languages[written.language] += len(written.tokens)
        borders = [(before.end + after.start) / 2 for before, after in pairwise(window)]
        tokens: list[list[Token]] = [[] for _ in window]
        timed = [Token(text, round(start + time, 2)) for text, time in written.tokens]
        for word in words_of([Token(spaced(text), time) for text, time in timed[:1]] + timed[1:]):
            number = bisect_right(borders, median(times_of(word)))
            first, last = window[number].start, window[number].end
            tokens[number] += [Token(text, min(max(time, first), last)) for text, time in word]
        return [
            replace(phrase, tokens=own, language=written.language) for phrase, own in zip(window, tokens, strict=True)
        ]


def words_of(tokens: list[Token]) -> Iterator[list[Token]]:
    """The tokens of each word, with its punctuation and the space before it."""
    text = "".join(token.text for token in tokens)
    ends = {span.stop for span, _ in split_words(text)}
    word, length = [], 0
    for token in tokens:
        word.append(token)
        length += len(token.text)
        if length in ends:
            yield word
            word = []
    if word:
        yield word


def times_of(tokens: list[Token]) -> list[float]:
    """Punctuation has no sound, so its time counts only where there is no other."""
    return [time for text, time in tokens if any(map(str.isalnum, text))] or [token.time for token in tokens]


def _goes_on(phrases: list[Phrase], number: int) -> bool:
    return number < len(phrases) and phrases[number].start - phrases[number - 1].end < LONG_PAUSE


def _sure_phrases(window: list[Phrase]) -> int:
    """A model ends a sentence wherever its audio ends. So what follows the last true end is heard again."""
    for count in reversed(range(1, len(window))):
        if window[count].start - window[0].start > _WINDOW / 3 and ends_sentence(text_of(window[count - 1].tokens)):
            return count
    return len(window) - 1


def _with_case_of(earlier: Phrase, phrase: Phrase) -> Phrase:
    """A model also starts a sentence wherever its audio starts. The window before knew better."""
    if not phrase.tokens:
        return phrase
    (text, time), *rest = phrase.tokens
    letter = text_of(earlier.tokens)[:1]
    if letter.islower() and text.lstrip().startswith(letter.upper()):
        text = text.replace(letter.upper(), letter, 1)
    return replace(phrase, tokens=[Token(text, time), *rest])


def has_hole(phrase: Phrase) -> bool:
    times = [phrase.start, *times_of(phrase.tokens), phrase.end]
    return any(after - before > LONGEST_SILENT_TOKEN for before, after in pairwise(times))
