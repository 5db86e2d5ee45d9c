"""A BERT encoder (Devlin and others, 2019) as an ONNX graph, for models that have only weights.

The graph reads texts of one length with no padding, so it needs no mask. It starts after the lookup
of the tokens' vectors: that table is most of a multilingual model, and a graph would hold it twice
more while it loads.

A library's exporter would need PyTorch wherever a version is loaded, and its graphs are slower.
"""

from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from safetensors import deserialize

from tagwright.pretrained.families import bert_name, first_position
from tagwright.pretrained.tuned import TunedWeights

_INPUT, _BIAS = "tokens", "attention_bias"
# The NumPy side of safetensors knows no bfloat16.
_FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": bfloat16}
# ONNX Runtime's own operators, each of which does the work of several in one pass.
_FUSED = "com.microsoft"


class Bert:
    def __init__(
        self, config: dict[str, Any], safetensors: bytes, tuned: TunedWeights | None
    ) -> None:
        self._config, self._tuned = config, tuned
        self._weights = _read_weights(safetensors)
        for name, array in tuned.layers.items() if tuned else ():
            if name not in self._weights or self._weights[name].shape != array.shape:
                raise ValueError("the tuned weights are another model's")
            self._weights[name] = array
        self._words = self._weights["embeddings.word_embeddings.weight"]
        places = self._weights["embeddings.position_embeddings.weight"][first_position(config) :]
        segments = self._weights.get("embeddings.token_type_embeddings.weight", [0])
        self._places = places + segments[0]
        self._bias_by_bucket = self._weights.get("encoder.relative_attention_bias.weight")
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        """`ids` has shape (texts, tokens), and the graph's input (texts, tokens, width)."""
        inputs = {_INPUT: self._words[ids] + self._places[: ids.shape[1]]}
        if self._bias_by_bucket is not None:
            inputs[_BIAS] = self._bias_by_bucket.T[None, :, _distance_buckets(ids.shape[1])]
        return inputs

    def take_graph(self) -> bytes:
        """The serialised model. The layers' weights are then its alone."""
        norm = self._affine("embeddings.LayerNorm")
        state = self._node("LayerNormalization", [_INPUT, *norm], "", epsilon=self._epsilon)
        for layer in range(self._config.get("num_hidden_layers") or self._config["n_layers"]):
            state = self._layer(state, f"encoder.layer.{layer}")
        shape = ("texts", "length", self._words.shape[1])
        inputs, outputs = [_floats(_INPUT, shape)], [_floats(state, shape)]
        if self._bias_by_bucket is not None:
            inputs.append(_floats(_BIAS, (1, "heads", "length", "length")))
        if self._tuned:
            outputs.append(_floats(self._head(state, self._tuned), ("texts", "labels")))
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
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
        inputs = [state, self._constant(matrix), self._constant(bias)]
        if self._bias_by_bucket is not None:
            inputs += ["", "", _BIAS]
        n_heads = self._config.get("num_attention_heads") or self._config["n_heads"]
        attended = self._node("Attention", inputs, num_heads=n_heads)
        state = self._add_and_norm(attended, state, f"{layer}.attention.output")
        wide = self._node("BiasGelu", self._dense(state, f"{layer}.intermediate.dense"))
        return self._add_and_norm(wide, state, f"{layer}.output")

    def _head(self, state: str, tuned: TunedWeights) -> str:
        by_token = self._node("MatMul", [state, self._constant(tuned.head.T)], "")
        summed = self._node("ReduceLogSumExp", [by_token], "", axes=[1], keepdims=0)
        return self._node("Add", [summed, self._constant(tuned.biases)], "")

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


def _floats(name: str, shape: tuple[str | int, ...]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _read_weights(safetensors: bytes) -> dict[str, np.ndarray]:
    weights = {}
    for name, tensor in deserialize(safetensors):
        if tensor["dtype"] in _FLOATS:
            array = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]])
            weights[bert_name(name)] = array.reshape(tensor["shape"]).astype(np.float32, copy=False)
    return weights


def _distance_buckets(length: int) -> np.ndarray:
    """Shape (tokens, tokens): which of MPNet's 32 biases one token has toward another.

    Each direction has 8 for the nearest tokens, then one for each half of a doubling of distance.
    """
    ahead = np.arange(length) - np.arange(length)[:, None]
    starts = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91]
    return 16 * (ahead > 0) + np.digitize(np.abs(ahead), starts)
