"""Greedy decoding: the likeliest token at each step. Nothing is sampled, so a clip always gets the same text."""

from typing import NamedTuple, Protocol

import numpy as np

from dataprep.listen.records import Floats, Model
from dataprep.listen.whisper.tokens import Tokens


class WhisperNetwork(Protocol):
    batch_size: int

    def start(self, features: list[Floats]) -> None:
        """Hear a batch of spectrograms."""

    def step(self, tokens: list[int]) -> Floats:
        """Take the next token of each text, and give the logits of the one after it."""

    def read(self, tokens: list[int]) -> Floats:
        """The logits after each token of a whole text, for a batch of one. The steps are not affected."""

    def attention(self) -> Floats:
        """Where in the audio the last step looked, of shape (texts, layers, heads, frames)."""


class DecodingRequest(NamedTuple):
    features: Floats
    language: str | None  # Whisper's code, or None to detect it
    most_tokens: int


class Decoding(NamedTuple):
    text: str
    language: str
    has_ended: bool  # within the request's tokens
    log_probability: float  # the mean of the tokens'
    no_speech: float  # the model's probability that nobody speaks


def load_network(model: Model, device: str, threads: int) -> WhisperNetwork:
    from dataprep.listen.whisper import onnx_network

    if device == "cpu" and onnx_network.can_run(model):
        return onnx_network.OnnxWhisper(model, threads)
    from dataprep.listen.whisper.torch_network import TorchWhisper

    return TorchWhisper(model, device, threads)


def decode(requests: list[DecodingRequest], network: WhisperNetwork, tokens: Tokens) -> list[Decoding]:
    network.start([request.features for request in requests])
    return decode_started(requests, network, tokens)


def decode_started(requests: list[DecodingRequest], network: WhisperNetwork, tokens: Tokens) -> list[Decoding]:
    """Where the network has just heard the requests' features."""
    opening = log_softmax(network.step([tokens.start] * len(requests)))
    languages = [
        request.language or tokens.likeliest_language(row) for request, row in zip(requests, opening, strict=True)
    ]
    for column in zip(*map(tokens.prompt, languages), strict=True):
        logits = network.step(list(column))

    texts: list[list[int]] = [[] for _ in requests]
    totals = np.zeros(len(requests))
    unfinished = set(range(len(requests)))
    logits[:, tokens.never_first] = -np.inf
    while True:
        logits[:, tokens.never] = -np.inf
        best = logits.argmax(axis=1).tolist()
        for row in sorted(unfinished):
            texts[row].append(best[row])
            totals[row] += log_softmax(logits[row])[best[row]]
            if best[row] == tokens.end or len(texts[row]) == requests[row].most_tokens:
                unfinished.remove(row)
        if not unfinished:
            break
        logits = network.step(best)
    return [
        Decoding(
            text=tokens.text(text),
            language=languages[row],
            has_ended=text[-1] == tokens.end,
            log_probability=totals[row] / len(text),
            no_speech=float(np.exp(opening[row, tokens.no_speech])),
        )
        for row, text in enumerate(texts)
    ]


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result
