"""A BERT encoder (Devlin and others, 2019) as an ONNX graph, for models that have only weights.

The graph reads texts of one length with no padding, so it needs no mask. It starts after the lookup
of the tokens' vectors: that table is most of a multilingual model, and a graph would hold it twice
more while it loads.
"""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load

INPUT = "tokens"
# ONNX Runtime's own operators, each of which does the work of several in one pass.
_FUSED = "com.microsoft"


class Bert:
    def __init__(self, config: dict[str, Any], safetensors: bytes) -> None:
        self._config = config
        self._weights = {
            name.removeprefix("bert."): array.astype(np.float32, copy=False)
            for name, array in load(safetensors).items()
        }
        self._words = self._weights["embeddings.word_embeddings.weight"]
        first_segment = self._weights["embeddings.token_type_embeddings.weight"][0]
        self._places = self._weights["embeddings.position_embeddings.weight"] + first_segment
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        """`ids` has shape (texts, tokens), and the graph's input (texts, tokens, width)."""
        return {INPUT: self._words[ids] + self._places[: ids.shape[1]]}

    def take_graph(self) -> bytes:
        """The serialised model. The layers' weights are then its alone."""
        norm = self._affine("embeddings.LayerNorm")
        state = self._node("LayerNormalization", [INPUT, *norm], "", epsilon=self._epsilon)
        for layer in range(self._config["num_hidden_layers"]):
            state = self._layer(state, f"encoder.layer.{layer}")
        shape = ("texts", "length", self._words.shape[1])
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in (INPUT, state)
        )
        graph = helper.make_graph(self._nodes, "bert", [first], [last], self._constants)
        self._weights, self._nodes, self._constants = {}, [], []
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()

    @property
    def _epsilon(self) -> float:
        return float(self._config.get("layer_norm_eps", 1e-12))

    def _layer(self, state: str, layer: str) -> str:
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        matrix = np.hstack([self._weights[f"{part}.weight"].T for part in parts])
        bias = np.concatenate([self._weights[f"{part}.bias"] for part in parts])
        attended = self._node(
            "Attention",
            [state, self._constant(matrix), self._constant(bias)],
            num_heads=self._config["num_attention_heads"],
        )
        state = self._add_and_norm(attended, state, f"{layer}.attention.output")
        wide = self._node("BiasGelu", self._dense(state, f"{layer}.intermediate.dense"))
        return self._add_and_norm(wide, state, f"{layer}.output")

    def _add_and_norm(self, state: str, skipped: str, part: str) -> str:
        product, bias = self._dense(state, f"{part}.dense")
        inputs = [product, skipped, *self._affine(f"{part}.LayerNorm"), bias]
        return self._node("SkipLayerNormalization", inputs, epsilon=self._epsilon)

    def _dense(self, state: str, part: str) -> list[str]:
        """The product, and the bias that the next operator adds."""
        matrix = self._constant(self._weights[f"{part}.weight"].T)
        bias = self._constant(self._weights[f"{part}.bias"])
        return [self._node("MatMul", [state, matrix], ""), bias]

    def _affine(self, part: str) -> list[str]:
        return [self._constant(self._weights[f"{part}.{name}"]) for name in ("weight", "bias")]

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def _node(self, operator: str, inputs: list[str], domain: str = _FUSED, **options: Any) -> str:
        name = f"state{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **options))
        return name
