"""The stand-in's networks, as e6c1346 calls them. It names both TorchNetwork."""

from functools import cache
from itertools import zip_longest

import numpy as np
import waiting

from dataprep.listen.records import RATE
from dataprep.listen.whisper.tokens import Tokens


class _Ctc:
    stride = 320

    def __init__(self, model, device, threads):
        from dataprep.listen.ctc.onnx_network import OnnxNetwork

        self._true_one = cache(lambda: OnnxNetwork(model, threads))

    def logits(self, batch):
        waiting.wait(sum(map(len, batch)) / RATE)
        return [waiting.logits_for(one, lambda samples: self._true_one().logits([samples])[0]) for one in batch]


class _Whisper:
    batch_size = 16

    def __init__(self, model, device, threads):
        self._tokens = Tokens(model)
        self._vocabulary = max(self._tokens.never) + 1

    def start(self, features):
        seconds = [np.count_nonzero(one[10] != one[10, -1]) / 100 for one in features]  # the rest is padding
        waiting.wait(sum(seconds))
        tokens = self._tokens
        texts = [waiting.text_for(one, lambda text: self._encode(text).ids, tokens.end) for one in seconds]
        self._steps = zip_longest(*([tokens.start, *tokens.prompt("en")[:-1], *text] for text in texts))

    def _encode(self, text):
        return self._tokens._tokenizer.encode(text, add_special_tokens=False)

    def step(self, tokens):
        logits = np.zeros((len(tokens), self._vocabulary), np.float32)
        logits[range(len(tokens)), [token or self._tokens.end for token in next(self._steps)]] = 20
        return logits


TorchNetwork = _Ctc if ".ctc." in __name__ else _Whisper
