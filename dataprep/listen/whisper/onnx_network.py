"""Whisper on a CPU, run by ONNX Runtime."""

from typing import Any

import numpy as np

from dataprep.listen.models import read_json
from dataprep.listen.onnx_graph import Layers
from dataprep.listen.records import Floats, Model
from dataprep.listen.weights import Weights


def can_run(model: Model) -> bool:
    return bool(read_json(model.folder, "config.json").get("activation_function", "gelu") == "gelu")


class OnnxWhisper:
    batch_size = 1  # so that no clip affects another

    def __init__(self, model: Model, threads: int) -> None:
        config, weights = read_json(model.folder, "config.json"), Weights(model)
        encoder = _Whisper(weights, config)
        self._encoder = encoder.session(encoder.encoder(), threads)
        decoder = _Whisper(weights, config)
        self._decoder = decoder.session(decoder.decoder(), threads)
        self._embeddings = weights["decoder.embed_tokens.weight"]
        self._positions = weights["decoder.embed_positions.weight"]

    def start(self, features: list[Floats]) -> None:
        [spectrogram] = features
        self._audio = self._encoder.run(None, {"features": np.ascontiguousarray(spectrogram.T)})
        heads, _, width = self._audio[1].shape
        no_keys, no_values = np.zeros((heads, width, 0), np.float32), np.zeros((heads, 0, width), np.float32)
        self._text = self._no_text = [no_keys, no_values] * (len(self._audio) // 2)

    def step(self, tokens: list[int]) -> Floats:
        logits, self._attention, *self._text = self._decode(tokens, self._text)
        return np.asarray(logits)

    def read(self, tokens: list[int]) -> Floats:
        return np.asarray(self._decode(tokens, self._no_text)[0])

    def _decode(self, tokens: list[int], text: list[Any]) -> Any:
        start = text[1].shape[1]
        stop = start + len(tokens)
        inputs = {"token": self._embeddings[tokens] + self._positions[start:stop]}
        inputs["future"] = np.triu(np.full((len(tokens), stop), -np.inf, np.float32), start + 1)
        inputs |= {f"audio{number}": memory for number, memory in enumerate(self._audio)}
        inputs |= {f"text{number}": memory for number, memory in enumerate(text)}
        return self._decoder.run(None, inputs)

    def attention(self) -> Floats:
        return np.asarray(self._attention)


class _Whisper(Layers):
    """A memory is a list with the keys and then the values of each decoder layer."""

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights)
        self._config = config
        self._heads = config["decoder_attention_heads"]
        self._width = config["d_model"] // self._heads
        self._decoder_layers = [f"decoder.layers.{number}" for number in range(config["decoder_layers"])]

    def encoder(self) -> list[str]:
        """From a spectrogram to the memory of the audio."""
        x = self.input("features")
        for name, stride in [("encoder.conv1", 1), ("encoder.conv2", 2)]:
            padded = self.node("Pad", x, np.array([1, 0, 1, 0]))
            x = self.node("Gelu", self.convolution(padded, name, stride=stride, is_exact=stride == 1))
        x = self.node("Add", x, self.weights["encoder.embed_positions.weight"])
        for number in range(self._config["encoder_layers"]):
            layer = f"encoder.layers.{number}"
            normed = self.norm(x, f"{layer}.self_attn_layer_norm")
            attended = self.self_attention(normed, f"{layer}.self_attn", self._config["encoder_attention_heads"])
            x = self._add_feed_forward(self.node("Add", x, attended), layer)
        x = self.norm(x, "encoder.layer_norm")
        return [part for layer in self._decoder_layers for part in self._keys_and_values(x, f"{layer}.encoder_attn")]

    def decoder(self) -> list[str]:
        """From tokens and the memories of the audio and the text, to logits, attention and the text's memory."""
        x, future = self.input("token"), self.input("future")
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
            attended, shares = self._attend(normed, keys, values, f"{layer}.encoder_attn")
            attention.append(shares)
            x = self._add_feed_forward(self.node("Add", x, attended), layer)
        head = "proj_out.weight" if "proj_out.weight" in self.weights else "decoder.embed_tokens.weight"
        logits = self.product(self.norm(x, "decoder.layer_norm"), self.weights[head])
        shape = np.array([1, len(attention), self._heads, -1])
        return [logits, self.node("Reshape", self.node("Concat", *attention, axis=0), shape), *text_memory]

    def _keys_and_values(self, x: str, name: str) -> list[str]:
        """Of shapes (heads, width, frames) and (heads, frames, width)."""
        shape = np.array([-1, self._heads, self._width])
        keys, values = (self.node("Reshape", self.linear(x, f"{name}.{part}_proj"), shape) for part in "kv")
        return [self.node("Transpose", keys, perm=[1, 2, 0]), self.node("Transpose", values, perm=[1, 0, 2])]

    def _attend(self, x: str, keys: str, values: str, name: str, mask: str = "") -> tuple[str, str]:
        """The result, and the share that each frame has in it."""
        query = self.node("Mul", self.linear(x, f"{name}.q_proj"), np.array(self._width**-0.5, np.float32))
        query = self.node("Reshape", query, np.array([-1, self._heads, self._width]))
        scores = self.node("MatMul", self.node("Transpose", query, perm=[1, 0, 2]), keys)
        shares = self.node("Softmax", self.node("Add", scores, mask) if mask else scores)
        x = self.node("Transpose", self.node("MatMul", shares, values), perm=[1, 0, 2])
        return self.linear(self.node("Reshape", x, np.array([0, -1])), f"{name}.out_proj"), shares

    def _add_feed_forward(self, x: str, layer: str) -> str:
        hidden = self.node("Gelu", self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self.node("Add", x, self.linear(hidden, f"{layer}.fc2"))
