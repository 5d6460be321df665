"""Whisper on a CPU, run by ONNX Runtime."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dataprep.listen.models import read_json
from dataprep.listen.onnx_graph import Layers
from dataprep.listen.records import Floats, Model
from dataprep.listen.weights import Weights
from dataprep.listen.whisper import brief
from dataprep.listen.whisper.decoding import Heads
from dataprep.listen.whisper.features import log_mel, with_silence
from dataprep.listen.whisper.tokens import Tokens


def can_run(model: Model) -> bool:
    return bool(read_json(model.folder, "config.json").get("activation_function", "gelu") == "gelu")


class _Encoding(NamedTuple):
    states: Floats  # of the encoded positions, and then of the stand-ins for silence
    bias: Floats


class OnnxWhisper:
    batch_size = 1  # so that no clip affects another

    def __init__(self, model: Model, tokens: Tokens, heads: Heads, threads: int) -> None:
        self._config, weights = read_json(model.folder, "config.json"), Weights(model)
        encoder, memorizer, decoder = (_Whisper(weights, self._config) for _ in range(3))
        self._encoder = encoder.session(encoder.encoder(), threads)
        self._memorizer = memorizer.session(memorizer.memorizer(), threads)
        self._decoder = decoder.session(decoder.decoder(), threads)
        self._embeddings = weights["decoder.embed_tokens.weight"]
        self._positions = weights["decoder.embed_positions.weight"]
        self._start_token = tokens.start
        self._never, self._never_first = np.array(tokens.never), np.array(tokens.never_first)
        self._heads = [layer * self._config["decoder_attention_heads"] + head for layer, head in heads]
        self._remembered: _Encoding | None = None

    def shortens(self, features: Floats) -> bool:
        return brief.positions_to_encode(features) < brief.POSITIONS

    def encode(self, features: list[Floats]) -> list[_Encoding]:
        [spectrogram] = features
        encoded = brief.positions_to_encode(spectrogram)
        silence = [part[brief.stand_ins(encoded)] for part in self._silence]
        states = self._encode(spectrogram, encoded, silence[1:])[0]
        return [_Encoding(np.concatenate([states, silence[0]]), brief.attention_bias(encoded))]

    @cached_property
    def _silence(self) -> list[Floats]:
        """A whole window's states, and then the keys and the values of each encoder layer."""
        nothing = [np.zeros((0, self._config["d_model"]), np.float32)] * 2 * self._config["encoder_layers"]
        return self._encode(log_mel(brief.babble(), self._config.get("num_mel_bins", 80)), brief.POSITIONS, nothing)

    def _encode(self, spectrogram: Floats, encoded: int, silence: list[Floats]) -> list[Floats]:
        inputs = {f"silence{number}": part for number, part in enumerate(silence)}
        inputs["features"] = np.ascontiguousarray(with_silence(spectrogram, 2 * encoded).T)
        inputs["bias"] = np.tile(brief.attention_bias(encoded), (1, 1, encoded, 1))
        return list(self._encoder.run(None, inputs))

    def start(self, encodings: list[_Encoding]) -> Floats:
        [encoding] = encodings
        self._begin(encoding)
        return _log_softmax(self._decode([self._start_token]))

    def step(self, tokens: list[list[int]], *, is_first: bool) -> tuple[list[int], list[float]]:
        [given] = tokens
        logits = self._decode(given)[-1]
        logits[self._never_first if is_first else self._never] = -np.inf
        best = int(logits.argmax())
        return [best], [float(_log_softmax(logits)[best])]

    def looks(self) -> Floats:
        return np.stack(self._looks[1:])[None]

    def likelihoods(self, encodings: list[_Encoding], texts: list[list[int]]) -> list[Floats]:
        found = []
        for encoding, text in zip(encodings, texts, strict=True):
            self._begin(encoding)
            found.append(_log_softmax(self._decode(text[:-1]))[np.arange(len(text) - 1), text[1:]])
        return found

    def _begin(self, encoding: _Encoding) -> None:
        if encoding is not self._remembered:
            memory = self._memorizer.run(None, {"states": encoding.states})
            self._audio = {"bias": encoding.bias} | {f"audio{number}": part for number, part in enumerate(memory)}
            self._remembered = encoding
        heads, _, width = self._audio["audio1"].shape
        no_keys, no_values = np.zeros((heads, width, 0), np.float32), np.zeros((heads, 0, width), np.float32)
        self._text = [no_keys, no_values] * self._config["decoder_layers"]
        self._looks: list[Floats] = []

    def _decode(self, tokens: list[int]) -> Floats:
        """Add to the text. Gives the logits of what follows each token."""
        start = self._text[1].shape[1]
        stop = start + len(tokens)
        inputs = {"token": self._embeddings[tokens] + self._positions[start:stop]}
        inputs["future"] = np.triu(np.full((len(tokens), stop), -np.inf, np.float32), start + 1)
        inputs |= {f"text{number}": memory for number, memory in enumerate(self._text)}
        logits, attention, *self._text = self._decoder.run(None, inputs | self._audio)
        self._looks.append(attention[self._heads, -1])
        return np.asarray(logits)


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


class _Whisper(Layers):
    """A memory is a list with the keys and then the values of each layer."""

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights)
        self._config = config
        self._heads = config["decoder_attention_heads"]
        self._width = config["d_model"] // self._heads
        self._decoder_layers = [f"decoder.layers.{number}" for number in range(config["decoder_layers"])]

    def encoder(self) -> list[str]:
        """From a spectrogram and the memory of the silence after it, to the states and their own memory."""
        x, bias = self.input("features"), self.input("bias", dimensions=4)
        for name, stride in [("encoder.conv1", 1), ("encoder.conv2", 2)]:
            padded = self.node("Pad", x, np.array([1, 0, 1, 0]))
            x = self.node("Gelu", self.convolution(padded, name, stride=stride, is_exact=stride == 1))
        positions = self.weights["encoder.embed_positions.weight"]
        x = self.node("Add", x, self.node("Slice", positions, np.array([0]), self.node("Shape", x, end=1)))
        memory = []
        for number in range(self._config["encoder_layers"]):
            layer = f"encoder.layers.{number}"
            normed = self.norm(x, f"{layer}.self_attn_layer_norm")
            query, *own = (self.linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv")
            memory += own
            keys, values = (
                self.node("Concat", own[part], self.input(f"silence{2 * number + part}"), axis=0) for part in (0, 1)
            )
            attended = self.attention(query, keys, values, heads=self._config["encoder_attention_heads"], bias=bias)
            x = self.node("Add", x, self.linear(attended, f"{layer}.self_attn.out_proj"))
            x = self._add_feed_forward(x, layer)
        return [self.norm(x, "encoder.layer_norm"), *memory]

    def memorizer(self) -> list[str]:
        """From the encoder's states to the memory of the audio, which is too large to keep for many windows."""
        x = self.input("states")
        return [part for layer in self._decoder_layers for part in self._keys_and_values(x, f"{layer}.encoder_attn")]

    def decoder(self) -> list[str]:
        """From tokens and the memories of the audio and the text, to logits, attention and the text's memory."""
        x, future, bias = self.input("token"), self.input("future"), self.input("bias", dimensions=1)
        text_memory, attention = [], []
        for number, layer in enumerate(self._decoder_layers):
            past_keys, past_values = (self.input(f"text{2 * number + part}", dimensions=3) for part in (0, 1))
            normed = self.norm(x, f"{layer}.self_attn_layer_norm")
            key, value = self._keys_and_values(normed, f"{layer}.self_attn")
            keys, values = self.node("Concat", past_keys, key, axis=2), self.node("Concat", past_values, value, axis=1)
            text_memory += [keys, values]
            x = self.node("Add", x, self._attend(normed, keys, values, f"{layer}.self_attn", future)[0])

            keys, values = (self.input(f"audio{2 * number + part}", dimensions=3) for part in (0, 1))
            normed = self.norm(x, f"{layer}.encoder_attn_layer_norm")
            attended, shares = self._attend(normed, keys, values, f"{layer}.encoder_attn", bias)
            attention.append(shares)
            x = self._add_feed_forward(self.node("Add", x, attended), layer)
        head = "proj_out.weight" if "proj_out.weight" in self.weights else "decoder.embed_tokens.weight"
        logits = self.product(self.norm(x, "decoder.layer_norm"), self.weights[head])
        return [logits, self.node("Concat", *attention, axis=0), *text_memory]

    def _keys_and_values(self, x: str, name: str) -> list[str]:
        """Of shapes (heads, width, frames) and (heads, frames, width)."""
        shape = np.array([-1, self._heads, self._width])
        keys, values = (self.node("Reshape", self.linear(x, f"{name}.{part}_proj"), shape) for part in "kv")
        return [self.node("Transpose", keys, perm=[1, 2, 0]), self.node("Transpose", values, perm=[1, 0, 2])]

    def _attend(self, x: str, keys: str, values: str, name: str, bias: str) -> tuple[str, str]:
        """The result, and the share that each frame has in it."""
        query = self.node("Mul", self.linear(x, f"{name}.q_proj"), np.array(self._width**-0.5, np.float32))
        query = self.node("Reshape", query, np.array([-1, self._heads, self._width]))
        scores = self.node("MatMul", self.node("Transpose", query, perm=[1, 0, 2]), keys)
        shares = self.node("Softmax", self.node("Add", scores, bias))
        x = self.node("Transpose", self.node("MatMul", shares, values), perm=[1, 0, 2])
        return self.linear(self.node("Reshape", x, np.array([0, -1])), f"{name}.out_proj"), shares

    def _add_feed_forward(self, x: str, layer: str) -> str:
        hidden = self.node("Gelu", self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self.node("Add", x, self.linear(hidden, f"{layer}.fc2"))
