"""What a CTC model heard, frame by frame, in a form whose size does not depend on its vocabulary."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.listen.ctc.alphabet import BLANK, FIRST_LETTER, SPACE, Alphabet
from dataprep.listen.records import Floats, Integers

CHOICES = 8  # tokens kept for each frame
WORST = 10.0  # a model that is sure can still be wrong, so no token costs more than this in one frame
_CLOSE = 3.0
_STEPS = 16  # costs are stored in sixteenths


class Frames(NamedTuple):
    """The likeliest tokens of each frame, best first. A cost is how far a log-probability is below the best."""

    tokens: NDArray[np.uint16]
    costs: NDArray[np.uint8]
    seconds: float  # of one frame

    @property
    def length(self) -> int:
        return len(self.tokens)

    def part(self, frames: range) -> "Frames":
        return Frames(self.tokens[frames.start : frames.stop], self.costs[frames.start : frames.stop], self.seconds)

    def costs_of(self, wanted: Integers, frames: Integers, alphabet: Alphabet) -> Floats:
        """A table of what each of the `wanted` tokens costs in each of the `frames`. A space serves as a blank.

        A token of several letters costs that many times as much, and so does a blank in its place.
        """
        tokens, costs = self.tokens[frames], np.minimum(self.costs[frames] / np.float32(_STEPS), WORST)
        tokens[tokens == SPACE] = BLANK
        table = np.full((len(frames), len(wanted)), WORST, np.float32)
        for choice in reversed(range(CHOICES)):
            table = np.where(tokens[:, choice, None] == wanted, costs[:, choice, None], table)
        letters = np.where(wanted == BLANK, alphabet.lengths[tokens[:, :1]], alphabet.lengths[wanted])
        return np.asarray(table * np.maximum(letters, 1), np.float32)

    def letters(self) -> tuple[Integers, Integers]:
        """The letters of the best path, and the frame at which each starts."""
        best = self.tokens[:, 0].astype(np.int64)
        starts = np.flatnonzero((np.diff(best, prepend=BLANK) != 0) & (best >= FIRST_LETTER))
        return best[starts], starts

    def doubt(self) -> float:
        """The share of the letters that had a close rival."""
        _, starts = self.letters()
        return float(np.mean(self.costs[starts, 1] < _CLOSE * _STEPS)) if len(starts) else 0.0

    def text(self, alphabet: Alphabet) -> str:
        """The best path, as words in lower case."""
        best = self.tokens[:, 0].astype(np.int64)
        tokens = best[np.diff(best, prepend=BLANK) != 0]
        text = " ".join("".join(alphabet.pieces[token] for token in tokens).split())
        return re.sub(r"\Bσ\b", "ς", text)


def frames_from(logits: Floats, tokens_of_outputs: Integers, seconds: float) -> Frames:
    """Reduce a model's output, of shape (frames, outputs)."""
    likeliest = np.argsort(-logits, axis=1, kind="stable")[:, :CHOICES]
    likeliest = np.pad(likeliest, ((0, 0), (0, CHOICES - likeliest.shape[1])), mode="edge")
    kept = np.take_along_axis(logits, likeliest, axis=1)
    costs = np.minimum(kept[:, :1] - kept, WORST)
    tokens = np.where(costs < WORST, tokens_of_outputs[likeliest], BLANK)  # the same filler compresses well
    return Frames(tokens.astype(np.uint16), np.rint(costs * _STEPS).astype(np.uint8), seconds)


def joined(parts: list[Frames]) -> Frames:
    tokens = np.concatenate([part.tokens for part in parts])
    return Frames(tokens, np.concatenate([part.costs for part in parts]), parts[0].seconds)
