"""Whisper as a recognizer. It tells no times, so they are read from where it looked as it wrote each token."""

from itertools import accumulate, pairwise, product

import numpy as np

from dataprep.listen.languages import language_code, language_name
from dataprep.listen.models import read_json
from dataprep.listen.recognizer import Written
from dataprep.listen.records import RATE, Floats, Model, Token
from dataprep.listen.whisper.decoding import DecodingRequest, WhisperNetwork, decode, load_network
from dataprep.listen.whisper.faults import why_invented
from dataprep.listen.whisper.features import log_mel
from dataprep.listen.whisper.tokens import Tokens

_FRAME_SECONDS = 0.02


class Whisper:
    def __init__(self, model: Model, device: str, threads: int) -> None:
        self._name = model.name
        self._bands = read_json(model.folder, "config.json").get("num_mel_bins", 80)
        self._tokens = Tokens(model)
        self._heads = _timing_heads(model)
        self.network = load_network(model, device, threads)

    @property
    def batch_size(self) -> int:
        return self.network.batch_size

    def why_unknown(self, language: str | None) -> str | None:
        if (code := language_code(language)) and not self._tokens.code_for(language):
            return f"{self._name} does not know {language_name(code)}. Set listen.asr_model to a model that does."
        return None

    def write(self, pieces: list[tuple[Floats, str | None]]) -> list[Written]:
        requests = []
        for samples, language in pieces:
            most_tokens = self._tokens.most_for(len(samples))
            requests.append(
                DecodingRequest(log_mel(samples, self._bands), self._tokens.code_for(language), most_tokens)
            )
        written = []
        watched = _Watched(self.network, self._heads)
        for row, decoded in enumerate(decode(requests, watched, self._tokens)):
            seconds = len(pieces[row][0]) / RATE
            refusal = why_invented(decoded, seconds)
            tokens = [] if refusal else self._timed_tokens(watched, row, seconds)
            language = language_code(pieces[row][1]) if decoded.language == self._tokens.stored else None
            written.append(Written(tokens, language or self._tokens.iso_code(decoded.language), refusal))
        return written

    def _timed_tokens(self, watched: "_Watched", row: int, seconds: float) -> list[Token]:
        given = [*(tokens[row] for tokens in watched.given), self._tokens.end]
        first = next(step for step, token in enumerate(given) if token < self._tokens.end)
        ids = given[first : given.index(self._tokens.end)]
        frames = max(1, round(seconds / _FRAME_SECONDS))
        # Each token was chosen in the step before it was given. The step that chose the end takes what follows.
        attention = np.stack([looks[row, :, :frames] for looks in watched.looks[first - 1 : first + len(ids)]])
        times = [round(frame * _FRAME_SECONDS, 2) for frame in frames_looked_at(attention)]
        # A token may hold part of a letter, so the text is split where its growing starts end.
        text = self._tokens.text(ids)
        lengths = [len(self._tokens.text(ids[:count]).rstrip("\ufffd")) for count in range(len(ids))]
        spans = pairwise(accumulate([*lengths, len(text)], max))
        return [
            Token(text[start:stop], time) for (start, stop), time in zip(spans, times, strict=False) if start < stop
        ]


class _Watched:
    """A network that remembers the tokens that each step was given, and where some of its heads looked."""

    def __init__(self, network: WhisperNetwork, heads: list[tuple[int, int]]) -> None:
        self._network = network
        self._layers, self._heads = np.array(heads).T
        self.batch_size = network.batch_size

    def start(self, features: list[Floats]) -> None:
        self.given: list[list[int]] = []
        self.looks: list[Floats] = []
        self._network.start(features)

    def step(self, tokens: list[int]) -> Floats:
        logits = self._network.step(tokens)
        self.given.append(tokens)
        self.looks.append(self.attention()[:, self._layers, self._heads])
        return logits

    def read(self, tokens: list[int]) -> Floats:
        return self._network.read(tokens)

    def attention(self) -> Floats:
        return self._network.attention()


def _timing_heads(model: Model) -> list[tuple[int, int]]:
    """The layer and number of each head that follows the speech. Where a model lists none, those of its upper half."""
    config = read_json(model.folder, "config.json")
    every = list(product(range(config["decoder_layers"]), range(config["decoder_attention_heads"])))
    listed = read_json(model.folder, "generation_config.json").get("alignment_heads") or []
    return [head for head in every if list(head) in listed] or every[len(every) // 2 :]


def frames_looked_at(attention: Floats) -> list[int]:
    """For each step, the frame that it looked at most, of those that dynamic time warping gives it.

    `attention` has the shape (steps, heads, frames). The frames never fall.
    """
    shares = (attention / (attention.sum(axis=2, keepdims=True) + 1e-9)).mean(axis=1, dtype=np.float64)
    # totals[step, frame] is the most attention that the steps up to this one can gather before that frame ends.
    sums = np.sqrt(shares).cumsum(axis=1)
    totals = sums.copy()
    for step in range(1, len(shares)):
        totals[step] += np.maximum.accumulate(totals[step - 1] - sums[step])
    frames = []
    last = shares.shape[1] - 1
    for step in reversed(range(len(shares))):
        first = int((totals[step - 1] - sums[step])[: last + 1].argmax()) if step else 0
        frames.append(first + int(shares[step, first : last + 1].argmax()))
        last = first
    return frames[::-1]
