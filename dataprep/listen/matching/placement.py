"""Place a text of any length on the frames, and score how well each part of it fits."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.listen.ctc.alphabet import ANYTHING, BLANK, Alphabet
from dataprep.listen.ctc.frames import WORST, Frames
from dataprep.listen.matching.anchors import WordAnchor, find_anchors
from dataprep.listen.matching.script import Break, Word
from dataprep.listen.matching.viterbi import Path, Prices, best_path, count_states
from dataprep.listen.records import Floats, Integers

_STRETCH_FRAMES, _STRETCH_WORDS = 1000, 100  # between the anchors that are used
# A stretch that is larger has no anchors, so its text is not what is said. Only its two ends are placed.
_MOST_FRAMES, _MOST_CELLS = 6000, 25_000_000

# Indexed by Break. A reader adds or leaves out whole sentences far more often than words.
_STRAY_FRAME = np.array([WORST, WORST, 5, 2], np.float32)
_JUMP = np.array([30, 30, 15, 2], np.float32)
_SKIPPED_LETTER = 1.5


class WordPlacement(NamedTuple):
    """For each word: its frames, which are -1 if it was left out, and its cost. For each frame: its stray cost."""

    start: Integers
    stop: Integers
    cost: Floats
    is_free: NDArray[np.bool_]  # it matched none of its known readings, and was taken on trust
    slack: Floats  # the cost of letters beside it that could be part of its reading
    stray: Floats  # of a frame outside all words; more than 0 where a letter was heard


def place(words: list[Word], frames: Frames, alphabet: Alphabet, *, loosely: bool) -> WordPlacement:
    """Find each word's frames, in time that is linear in both.

    With `loosely`, the speaker is expected to add and leave out sentences. Without, every word is expected.
    """
    start, stop = np.full(len(words), -1), np.full(len(words), -1)
    cost = np.zeros(len(words), np.float32)
    stray = frames.costs_of(np.array([BLANK]), np.arange(frames.length), alphabet)[:, 0]
    is_free = np.zeros(len(words), bool)
    spare_letters = np.array([word.readings.free_letters for word in words], np.float32)
    heard_letters = np.zeros(frames.length)
    tokens, token_frames = frames.letters()
    heard_letters[token_frames] = alphabet.lengths[tokens]

    for path in _paths(words, frames, alphabet, loosely):
        placed, firsts, counts = np.unique(path.word, return_index=True, return_counts=True)
        start[placed] = path.frame[firsts]
        stop[placed] = path.frame[firsts + counts - 1] + 1
        np.add.at(cost, path.word, path.cost)
        stray[path.frame] = 0
        anything = path.token == ANYTHING
        is_free[path.word[anything]] = True
        np.subtract.at(spare_letters, path.word[anything], heard_letters[path.frame[anything]])

    letters_left_out = np.where(start < 0, [word.letters for word in words], 0)
    cost += WORST * (letters_left_out + np.maximum(0, -spare_letters))
    slack = np.where(is_free, WORST * np.maximum(0, spare_letters), 0)
    return WordPlacement(start, stop, cost, is_free, slack, stray)


def _paths(words: list[Word], frames: Frames, alphabet: Alphabet, loosely: bool) -> Iterator[Path]:
    """The best path through each stretch between two anchors."""
    breaks = np.array([Break.SENTENCE] + [word.after for word in words])
    states = np.array([count_states(word) for word in words], np.int64)
    for first, last in pairwise(_stretch_edges(words, frames)):
        frame_numbers = _both_ends(first.frame, np.ones(last.frame - first.frame, np.int64), _MOST_FRAMES)
        most_states = _MOST_CELLS // max(len(frame_numbers), _STRETCH_FRAMES)
        word_numbers = _both_ends(first.word, states[first.word : last.word], most_states)
        if len(word_numbers) and len(frame_numbers):
            prices = _prices(breaks[np.append(word_numbers, last.word)], loosely)
            path = best_path([words[number] for number in word_numbers], frames, frame_numbers, alphabet, prices)
            yield path._replace(word=word_numbers[path.word])


def _prices(breaks: Integers, loosely: bool) -> Prices:
    if loosely:
        return Prices(_STRAY_FRAME[breaks], _JUMP[breaks], _SKIPPED_LETTER)
    worst = np.full(len(breaks), WORST, np.float32)
    return Prices(stray_frame=np.full_like(worst, np.inf), jump=worst, skipped_letter=WORST)


def _stretch_edges(words: list[Word], frames: Frames) -> list[WordAnchor]:
    edges, end = [WordAnchor(0, 0)], WordAnchor(len(words), frames.length)
    if frames.length > 2 * _STRETCH_FRAMES or len(words) > 2 * _STRETCH_WORDS:
        for anchor, following in pairwise([*find_anchors(words, frames), end]):
            # The last anchor that leaves a stretch short is kept, and so are those on both sides of a long gap.
            if following.frame - edges[-1].frame > _STRETCH_FRAMES or following.word - edges[-1].word > _STRETCH_WORDS:
                edges.append(anchor)
    return [*edges, end]


def _both_ends(start: int, sizes: Integers, most: int) -> Integers:
    """The numbers from `start` of things with these sizes, less those in the middle that take the sum over `most`."""
    numbers = np.arange(start, start + len(sizes))
    if sizes.sum() <= most:
        return numbers
    is_kept = (np.cumsum(sizes) <= most // 2) | (np.cumsum(sizes[::-1])[::-1] <= most // 2)
    return numbers[is_kept]
