"""Whisper as a recognizer. It tells no times, so they are read from where it looked as it wrote each token."""

from itertools import accumulate, pairwise, product
from typing import NamedTuple

import numpy as np

from dataprep.execution.gpu_queue import Device, load_on
from dataprep.execution.networks import Network
from dataprep.listen.languages import language_code, language_name
from dataprep.listen.models import read_json
from dataprep.listen.recognizer import Written
from dataprep.listen.records import RATE, Floats, Model, Token
from dataprep.listen.whisper.decoding import Heads, decode, load_network
from dataprep.listen.whisper.faults import why_invented
from dataprep.listen.whisper.features import log_mel, with_silence
from dataprep.listen.whisper.odds import likeliest, odds_by_sound
from dataprep.listen.whisper.tokens import Tokens

_FRAME_SECONDS = 0.02


class _Piece(NamedTuple):
    features: Floats
    samples: int
    language: str | None


class Whisper:
    def __init__(self, model: Model, device: Device, threads: int, *, is_timed: bool) -> None:
        self._name = model.name
        self._bands = read_json(model.folder, "config.json").get("num_mel_bins", 80)
        self._tokens = Tokens(model)
        self._write = load_on(device, _Writer, model, _timing_heads(model) if is_timed else [], threads)

    def why_unknown(self, language: str | None) -> str | None:
        if (code := language_code(language)) and not self._tokens.code_for(language):
            return f"{self._name} does not know {language_name(code)}. Set listen.asr_model to a model that does."
        return None

    def write(self, pieces: list[tuple[Floats, str | None]]) -> list[Written]:
        return self._write([_Piece(log_mel(audio, self._bands), len(audio), language) for audio, language in pieces])


class _Writer(Network[_Piece, Written]):
    """Without `heads` to tell the times, a text is one token."""

    def __init__(self, model: Model, heads: Heads, threads: int, device: str) -> None:
        self._tokens = Tokens(model)
        self._is_timed = bool(heads)
        self._network = load_network(model, self._tokens, heads, threads, device)
        self.batch_size = self._network.batch_size

    def run(self, batch: list[_Piece]) -> list[Written]:
        """Only a whole window may refuse a piece."""
        written = self._write(batch)
        for row, piece in enumerate(batch):
            if written[row].refusal and self._network.shortens(piece.features):
                [written[row]] = self._write([piece._replace(features=with_silence(piece.features))])
        return written

    def _write(self, batch: list[_Piece]) -> list[Written]:
        network, tokens = self._network, self._tokens
        openings = network.start(network.encode([piece.features for piece in batch]))
        codes = [
            tokens.code_for(piece.language) or tokens.likeliest_language(opening)
            for piece, opening in zip(batch, openings, strict=True)
        ]
        decodings = decode(network, tokens, openings, codes=codes, most=[tokens.most_for(one.samples) for one in batch])
        looks = network.looks() if self._is_timed else None
        written = []
        for row, (piece, code, decoded) in enumerate(zip(batch, codes, decodings, strict=True)):
            seconds, stated = piece.samples / RATE, language_code(piece.language)
            language = stated if stated and code == tokens.stored else tokens.iso_code(code)
            if refusal := why_invented(decoded, seconds):
                written.append(Written([], language, refusal))
                continue
            text = [Token(decoded.text, 0)] if looks is None else self._timed(decoded.ids, looks[row], seconds)
            odds = likeliest(odds_by_sound(openings[row], tokens, stated, seconds), stated)
            written.append(Written(text, language, languages=odds))
        return written

    def _timed(self, ids: list[int], looks: Floats, seconds: float) -> list[Token]:
        frames = max(1, round(seconds / _FRAME_SECONDS))
        # The step that chose the end takes what follows the last token.
        times = [round(frame * _FRAME_SECONDS, 2) for frame in frames_looked_at(looks[: len(ids) + 1, :, :frames])]
        # A token may hold part of a letter, so the text is split where its growing starts end.
        text = self._tokens.text(ids)
        lengths = [len(self._tokens.text(ids[:count]).rstrip("\ufffd")) for count in range(len(ids))]
        spans = pairwise(accumulate([*lengths, len(text)], max))
        return [
            Token(text[start:stop], time) for (start, stop), time in zip(spans, times, strict=False) if start < stop
        ]


def _timing_heads(model: Model) -> Heads:
    """Those that follow the speech. Where a model lists none, those of its upper half."""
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
