"""Find words whose place in a recording is plain, so that the rest can be placed a stretch at a time."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dataprep.listen.ctc.frames import Frames
from dataprep.listen.matching.script import Word

_SEED_LETTERS = 10  # this many letters in a row seldom match by chance
_MOST_PLACES = 16  # tried for a phrase that the script repeats
_SUPPORT = 3  # an anchor needs this many seeds on either side that agree with it
_SUPPORT_TOKENS = 150  # within this distance


class WordAnchor(NamedTuple):
    word: int
    frame: int  # where that word starts


def find_anchors(words: list[Word], frames: Frames) -> list[WordAnchor]:
    """Words that were heard as they are written, among others that were too, in the order of both."""
    heard, heard_frames = frames.letters()
    written = [token for word in words for token in word.readings.spellings[0]]
    starts = np.cumsum([0] + [len(word.readings.spellings[0]) for word in words[:-1]]).tolist()
    letters_for_a_token = max(1, sum(word.letters for word in words) / max(1, len(written)))
    size = max(4, round(_SEED_LETTERS / letters_for_a_token))
    chain = _longest_chain(_seeds(written, starts, heard.tolist(), size))
    anchors = []
    for before, (position, word), after in zip(chain, chain[_SUPPORT:], chain[2 * _SUPPORT :], strict=False):
        heard_span, written_span = after[0] - before[0], starts[after[1]] - starts[before[1]]
        if written_span <= _SUPPORT_TOKENS and abs(heard_span - written_span) <= 2 + written_span // 10:
            anchors.append(WordAnchor(word, int(heard_frames[position])))
    return anchors


def _seeds(written: list[int], starts: list[int], heard: list[int], size: int) -> list[tuple[int, list[int]]]:
    """For positions in what was heard, the words of the script that start with the same `size` tokens."""
    places = defaultdict(list)
    for word, start in enumerate(starts):
        places[tuple(written[start : start + size])].append(word)
    seeds = []
    for position in range(len(heard) - size + 1):
        if found := places.get(tuple(heard[position : position + size])):
            # Trying every place of a refrain would take quadratic time, so try those about as far into the script.
            nearest = bisect_left(found, position / len(heard) * len(starts))
            first = max(0, min(nearest - _MOST_PLACES // 2, len(found) - _MOST_PLACES))
            seeds.append((position, found[first : first + _MOST_PLACES]))
    return seeds


def _longest_chain(seeds: list[tuple[int, list[int]]]) -> list[tuple[int, int]]:
    """The most pairs of a position and a word in which both rise: a longest increasing subsequence."""
    last_words: list[int] = []  # the earliest word on which a chain of each length can end
    last_links: list[int] = []
    links: list[tuple[int, int, int]] = []  # a position, a word and the link before
    for position, candidates in seeds:
        for word in reversed(candidates):  # so that no chain uses a position twice
            length = bisect_left(last_words, word)
            if last_words[length : length + 1] == [word]:
                continue
            links.append((position, word, last_links[length - 1] if length else -1))
            last_words[length : length + 1] = [word]
            last_links[length : length + 1] = [len(links) - 1]
    chain = []
    link = last_links[-1] if last_links else -1
    while link >= 0:
        position, word, link = links[link]
        chain.append((position, word))
    return chain[::-1]
