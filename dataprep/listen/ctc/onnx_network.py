"""wav2vec 2.0 and HuBERT on a CPU, run by ONNX Runtime."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dataprep.execution.networks import Network
from dataprep.listen.models import feature_settings, read_json, weight_files
from dataprep.listen.onnx_graph import Layers
from dataprep.listen.records import Floats, Model
from dataprep.listen.weights import Weights

_CHUNK_FRAMES = 25
_NEEDED_SETTINGS = ("conv_kernel", "conv_stride", "feat_extract_norm", "num_conv_pos_embedding_groups")
_FIRST_LAYER = "feature_extractor.conv_layers.0"
_MOST_BYTES = 4 * 10**9  # of weights, so that in 8 bits they fit the 2 GB of an ONNX message


def can_run(model: Model) -> bool:
    """Whether the model is of a plain kind that this module knows."""
    config = read_json(model.folder, "config.json")
    return (
        config["architectures"][0] in ("Wav2Vec2ForCTC", "HubertForCTC")
        and config.get("hidden_act", "gelu") == config.get("feat_extract_activation", "gelu") == "gelu"
        and not any(config.get(key) for key in ("add_adapter", "adapter_attn_dim", "conv_pos_batch_norm"))
        and all(key in config for key in _NEEDED_SETTINGS)
        and sum(path.stat().st_size for path in weight_files(Path(model.folder))) < _MOST_BYTES
    )


class OnnxCtc(Network[Floats, Floats]):
    """The convolutions see only a few samples, so they run a chunk at a time, which keeps their large outputs small."""

    def __init__(self, model: Model, threads: int) -> None:
        config, weights = read_json(model.folder, "config.json"), Weights(model)
        strides = config["conv_stride"]
        self._stride = math.prod(strides)
        self._reach = 1 + sum((width - 1) * math.prod(strides[:at]) for at, width in enumerate(config["conv_kernel"]))
        self._normalizes = feature_settings(model.folder).get("do_normalize", True)
        self._time_norm = _TimeNorm(weights, strides[0]) if config["feat_extract_norm"] == "group" else None
        graph = _Wav2Vec2(weights, config)
        self._convolutions = graph.session([graph.features()], threads)
        graph = _Wav2Vec2(weights, config)
        self._transformer = graph.session([graph.logits()], threads)

    def run(self, batch: list[Floats]) -> list[Floats]:
        return [self._transformer.run(None, {"features": self._features(samples)})[0] for samples in batch]

    def _features(self, samples: Floats) -> Floats:
        if self._normalizes:
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + np.float32(1e-7))
        inputs = self._time_norm.for_samples(samples) if self._time_norm else {}
        chunks = []
        for start in range(0, len(samples) - self._reach + 1, _CHUNK_FRAMES * self._stride):
            chunk = samples[start : start + (_CHUNK_FRAMES - 1) * self._stride + self._reach]
            chunks += self._convolutions.run(None, inputs | {"samples": chunk[:, None]})
        return np.concatenate(chunks)


class _TimeNorm:
    """Base models normalize each channel of the first convolution over all time.

    That convolution is linear, so its means and variances follow from those of its windows, without running it.
    """

    def __init__(self, weights: Weights, stride: int) -> None:
        self._stride = stride
        self._filters = weights[f"{_FIRST_LAYER}.conv.weight"][:, 0]
        self._gain, self._offset = (weights[f"{_FIRST_LAYER}.layer_norm.{part}"] for part in ("weight", "bias"))
        self._bias = np.zeros_like(self._gain)
        if f"{_FIRST_LAYER}.conv.bias" in weights:
            self._bias = weights[f"{_FIRST_LAYER}.conv.bias"]

    def for_samples(self, samples: Floats) -> dict[str, Floats]:
        """What to multiply each channel by, and what to add then."""
        windows = sliding_window_view(samples, self._filters.shape[1])[:: self._stride].astype(np.float64)
        means = self._filters @ windows.mean(axis=0) + self._bias
        variances = np.sum(self._filters @ np.cov(windows.T, bias=True) * self._filters, axis=1)
        scale = self._gain / np.sqrt(variances + 1e-5)
        return {"scale": scale.astype(np.float32), "shift": (self._offset - means * scale).astype(np.float32)}


class _Wav2Vec2(Layers):
    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        super().__init__(weights)
        self._config = config
        self._epsilon = config.get("layer_norm_eps", 1e-5)

    def logits(self) -> str:
        return self.linear(self._encoder(self.input("features")), "lm_head", is_exact=True)

    def features(self) -> str:
        """The smallest layers are exact, since that costs next to nothing."""
        x, strides = self.input("samples"), self._config["conv_stride"]
        for number, stride in enumerate(strides):
            layer = f"feature_extractor.conv_layers.{number}"
            x = self.convolution(x, f"{layer}.conv", stride=stride, is_exact=number in (0, len(strides) - 1))
            if self._config["feat_extract_norm"] == "layer":
                x = self.norm(x, f"{layer}.layer_norm")
            elif number == 0:
                x = self.node("Mul", x, self.input("scale", dimensions=1))
                x = self.node("Add", x, self.input("shift", dimensions=1))
            x = self.node("Gelu", x)
        if "feature_projection.layer_norm.weight" in self.weights:
            x = self.norm(x, "feature_projection.layer_norm", self._epsilon)
        return self.linear(x, "feature_projection.projection", is_exact=True)

    def _encoder(self, x: str) -> str:
        norms_first = self._config.get("do_stable_layer_norm", False)
        x = self.node("Add", x, self._positions(x, "encoder.pos_conv_embed.conv"))
        if not norms_first:
            x = self.norm(x, "encoder.layer_norm", self._epsilon)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layers.{number}"
            for block, norm in [(self._attention, "layer_norm"), (self._feed_forward, "final_layer_norm")]:
                if norms_first:
                    x = self.node("Add", x, block(self.norm(x, f"{layer}.{norm}", self._epsilon), layer))
                else:
                    x = self.norm(self.node("Add", x, block(x, layer)), f"{layer}.{norm}", self._epsilon)
        return self.norm(x, "encoder.layer_norm", self._epsilon) if norms_first else x

    def _positions(self, x: str, name: str) -> str:
        """A wide convolution over time, whose weight is stored as a length and a direction."""
        parts = ["weight_g", "weight_v"]
        if f"{name}.weight_g" not in self.weights:
            parts = ["parametrizations.weight.original0", "parametrizations.weight.original1"]
        length, direction = (self.weights[f"{name}.{part}"] for part in parts)
        weight = length * direction / np.sqrt(np.square(direction).sum(axis=(0, 1), keepdims=True))
        width, batch = weight.shape[2], np.array([0])
        x = self.node("Unsqueeze", self.node("Transpose", x), batch)
        groups = self._config["num_conv_pos_embedding_groups"]
        x = self.node("Conv", x, weight, group=groups, pads=[width // 2, (width - 1) // 2])
        return self.node("Gelu", self.biased(self.node("Transpose", self.node("Squeeze", x, batch)), name))

    def _attention(self, x: str, layer: str) -> str:
        projections = (self.linear(x, f"{layer}.attention.{part}_proj") for part in "qkv")
        attended = self.attention(*projections, heads=self._config["num_attention_heads"])
        return self.linear(attended, f"{layer}.attention.out_proj")

    def _feed_forward(self, x: str, layer: str) -> str:
        x = self.node("Gelu", self.linear(x, f"{layer}.feed_forward.intermediate_dense"))
        return self.linear(x, f"{layer}.feed_forward.output_dense")
