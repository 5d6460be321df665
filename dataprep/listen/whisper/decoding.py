"""Greedy decoding: the likeliest token at each step. Nothing is sampled, so a clip always gets the same text."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from dataprep.listen.records import Floats, Model
from dataprep.listen.whisper.tokens import Tokens

Encoding = Any  # what the encoder made of one window, in a network's own form
Heads = list[tuple[int, int]]  # the layer and number of each


class WhisperNetwork(Protocol):
    """Each list has an entry for each window of a batch."""

    batch_size: int

    def shortens(self, features: Floats) -> bool:
        """Whether it would encode less than a whole window, which is quicker and a little less exact."""

    def encode(self, features: list[Floats]) -> list[Encoding]: ...

    def start(self, encodings: list[Encoding]) -> Floats:
        """Begin new texts, and give the log-probabilities of what follows their start."""

    def step(self, tokens: list[list[int]], *, is_first: bool) -> tuple[list[int], list[float]]:
        """Add to each text. Gives the likeliest next token of those that are allowed, and its log-probability."""

    def looks(self) -> Floats:
        """Where the heads that it was given looked in each step, of shape (texts, steps, heads, frames)."""

    def likelihoods(self, encodings: list[Encoding], texts: list[list[int]]) -> list[Floats]:
        """The log-probability of each token but the first."""


class Decoding(NamedTuple):
    text: str
    ids: list[int]  # of its tokens
    has_ended: bool  # within the most tokens that it was allowed
    log_probability: float  # the mean of the tokens'
    no_speech: float  # the model's probability that nobody speaks


def load_network(model: Model, tokens: Tokens, heads: Heads, threads: int, device: str) -> WhisperNetwork:
    if device == "cpu":
        from dataprep.listen.whisper import onnx_network

        if onnx_network.can_run(model):
            return onnx_network.OnnxWhisper(model, tokens, heads, threads)
    from dataprep.listen.whisper.torch_network import TorchWhisper

    return TorchWhisper(model, tokens, heads, threads, device)


def decode(
    network: WhisperNetwork, tokens: Tokens, openings: Floats, *, codes: list[str], most: list[int]
) -> list[Decoding]:
    """Write the texts that `network.start` has just given the `openings` of. `codes` are Whisper's for languages."""
    texts: list[list[int]] = [[] for _ in codes]
    totals = [0.0] * len(codes)
    unfinished = list(range(len(codes)))
    given = [tokens.prompt(code) for code in codes]
    while unfinished:
        best, log_probabilities = network.step(given, is_first=not texts[0])
        for row in unfinished:
            texts[row].append(best[row])
            totals[row] += log_probabilities[row]
        unfinished = [row for row in unfinished if best[row] != tokens.end and len(texts[row]) < most[row]]
        given = [[token] for token in best]
    return [
        Decoding(
            text=tokens.text(text),
            ids=[token for token in text if token != tokens.end],
            has_ended=text[-1] == tokens.end,
            log_probability=total / len(text),
            no_speech=float(np.exp(opening[tokens.no_speech])),
        )
        for text, total, opening in zip(texts, totals, openings, strict=True)
    ]
