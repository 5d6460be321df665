"""Find a word in millions of short texts. They are stored end to end, so that NumPy compares many bytes at once."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

_BYTES_COMPARED_EVERYWHERE = 3


def searchable(text: str) -> bytes:
    """The form in which texts and words are compared."""
    return unicodedata.normalize("NFC", text).casefold().encode()


class TextBlock:
    """A few thousand texts: few enough to stay in the processor's cache while they are searched."""

    def __init__(self, texts: list[str]) -> None:
        self._bytes = _joined(texts)
        ends = np.flatnonzero(self._bytes == 0)
        if len(ends) != len(texts):  # some text holds the separator
            self._bytes = _joined([text.replace("\0", " ") for text in texts])
            ends = np.flatnonzero(self._bytes == 0)
        self._starts = np.concatenate([[0], ends[:-1] + 1])
        self._frequencies = np.bincount(self._bytes[:8192], minlength=256)

    def containing(self, word: bytes) -> NDArray[np.bool_]:
        """For each text, whether it holds this searchable word."""
        return np.logical_or.reduceat(self._beginnings(word), self._starts)

    def _beginnings(self, word: bytes) -> NDArray[np.bool_]:
        """For each byte, whether the word begins there."""
        begins = np.zeros(len(self._bytes), bool)
        room = max(len(self._bytes) - len(word) + 1, 0)
        begins[:room] = True
        # Look for the word's rarest bytes everywhere, and for the others only where those were found.
        places = sorted(range(len(word)), key=lambda place: self._frequencies[word[place]])
        for place in places[:_BYTES_COMPARED_EVERYWHERE]:
            begins[:room] &= self._bytes[place : place + room] == word[place]
        if others := places[_BYTES_COMPARED_EVERYWHERE:]:
            candidates = np.flatnonzero(begins)
            begins[candidates] = False
            for place in others:
                candidates = candidates[self._bytes[candidates + place] == word[place]]
            begins[candidates] = True
        return begins


def _joined(texts: list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(searchable("\0".join(texts) + "\0"), np.uint8)
