"""The stand-in's networks."""

from functools import cache
from itertools import zip_longest

import numpy as np
import waiting

from dataprep.execution.networks import Network
from dataprep.listen.records import RATE


class TorchCtc(Network):
    batch_size = 128

    def __init__(self, model, threads, device):
        from dataprep.listen.ctc.onnx_network import OnnxCtc

        self._true_one = cache(lambda: OnnxCtc(model, threads))

    def size_of(self, one):
        return len(one)

    def run(self, batch):
        waiting.wait(sum(map(len, batch)) / RATE)
        return [waiting.logits_for(one, lambda samples: self._true_one().run([samples])[0]) for one in batch]


class TorchWhisper:
    batch_size = 256

    def __init__(self, model, tokens, heads, threads, device):
        self._tokens = tokens
        self._opening = np.full(max(tokens.never) + 1, -20, np.float32)
        self._opening[tokens.languages["en"]] = 0

    def shortens(self, features):
        return False

    def encode(self, features):
        seconds = [one.shape[1] / 100 for one in features]
        waiting.wait(sum(seconds))
        return seconds

    def start(self, encodings):
        end = self._tokens.end
        texts = [waiting.text_for(seconds, lambda text: self._tokens.encode(text)[0], end) for seconds in encodings]
        self._steps = zip_longest(*texts, fillvalue=end)
        return np.tile(self._opening, (len(encodings), 1))

    def step(self, tokens, *, is_first):
        return list(next(self._steps)), [-0.1] * len(tokens)

    def likelihoods(self, encodings, texts):
        return [np.full(len(text) - 1, -0.1, np.float32) for text in texts]
