"""Write a model as a graph for ONNX Runtime, with 8-bit products.

Graphs are written straight from the weights. That takes a second or two, where an export from torch takes a minute
and needs a cache. It also lets each frame have its own scale, which ONNX Runtime's own quantizer does not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from dataprep.audio.onnx_session import open_session
from dataprep.listen.records import Floats
from dataprep.listen.weights import Weights

_CONTRIBUTED = ("DynamicQuantizeMatMul", "MultiHeadAttention")  # operators of ONNX Runtime's own


class Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self) -> None:
        self._model = onnx.helper.make_model(
            onnx.helper.make_graph([], "dataprep", [], []),
            opset_imports=[onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )

    def input(self, name: str, dimensions: int = 2) -> str:
        shape = [None] * dimensions
        self._model.graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def node(self, operator: str, *inputs: str | np.ndarray[Any, Any], **attributes: Any) -> str:
        """An input is the name of an earlier result, or a constant."""
        graph = self._model.graph
        result = f"{operator}{len(graph.node)}"
        names = [value if isinstance(value, str) else f"{result}.{number}" for number, value in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                graph.initializer.append(onnx.numpy_helper.from_array(value, name))
        domain = "com.microsoft" if operator in _CONTRIBUTED else None
        graph.node.append(onnx.helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def session(self, outputs: Sequence[str], threads: int) -> Any:
        """Finish the graph."""
        self._model.graph.output.extend(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs
        )
        serialized = self._model.SerializeToString()
        del self._model  # so that the weights are not held three times
        return open_session(serialized, threads)


class Layers(Graph):
    """The layers that speech models share. Each takes the name of its weights, and works on (frames, channels)."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weights = weights

    def linear(self, x: str, name: str, *, is_exact: bool = False) -> str:
        return self.biased(self.product(x, self.weights[f"{name}.weight"], is_exact=is_exact), name)

    def biased(self, x: str, name: str) -> str:
        return self.node("Add", x, self.weights[f"{name}.bias"]) if f"{name}.bias" in self.weights else x

    def norm(self, x: str, name: str, epsilon: float = 1e-5) -> str:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.node("LayerNormalization", x, weight, bias, epsilon=epsilon)

    def attention(self, query: str, keys: str, values: str, *, heads: int, bias: str = "") -> str:
        """A `bias` is added to the scores, and has the shape (1, 1, queries, keys)."""
        batch = np.array([0])
        batched = [self.node("Unsqueeze", part, batch) for part in (query, keys, values)]
        return self.node("Squeeze", self.node("MultiHeadAttention", *batched, "", "", bias, num_heads=heads), batch)

    def convolution(self, x: str, name: str, *, stride: int, is_exact: bool = False) -> str:
        """Lay each window's frames side by side, which makes the convolution a product."""
        weight = self.weights[f"{name}.weight"]
        outputs, inputs, width = weight.shape
        frames = self.node("Gather", self.node("Shape", x), np.array(0))
        starts = self.node("Range", np.array(0), self.node("Sub", frames, np.array(width - 1)), np.array(stride))
        windows = self.node("Add", self.node("Unsqueeze", starts, np.array([1])), np.arange(width))
        x = self.node("Reshape", self.node("Gather", x, windows), np.array([-1, width * inputs]))
        weight = weight.transpose(0, 2, 1).reshape(outputs, -1)
        return self.biased(self.product(x, weight, is_exact=is_exact), name)

    def product(self, x: str, weight: Floats, *, is_exact: bool = False) -> str:
        """x times the transposed weight, in integers unless it `is_exact`.

        Each frame is scaled by its own peak first. With one scale for all, loud frames would round quiet ones away.
        """
        if is_exact:
            return self.node("MatMul", x, weight.T)
        tiny = np.array(1e-20, np.float32)
        # x86 CPUs without VNNI add each two neighbouring products in 16 bits, so those weights must fit 8 together.
        pairs = np.add.reduceat(weight, np.arange(0, weight.shape[1], 2), axis=1)
        largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
        scales = np.maximum(largest, tiny) / np.float32(127)
        integers = np.rint(weight / scales[:, None]).astype(np.int8).T
        channels = np.array([1])
        highest, lowest = self.node("ReduceMax", x, channels), self.node("ReduceMin", x, channels)
        peaks = self.node("Max", highest, self.node("Neg", lowest), tiny)
        sums = self.node("DynamicQuantizeMatMul", self.node("Div", x, peaks), integers, scales)
        return self.node("Mul", sums, peaks)
