"""Building the ONNX graph of a BERT, RoBERTa or XLM-R model from its safetensors weights.

The usual exporters need PyTorch, which takes gigabytes. The graph uses ONNX Runtime's fused operators.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx  # It also teaches NumPy bfloat16, in which some weights are published.
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from findry.search.meaning.network import network_inputs, open_session

Weights = dict[str, NDArray[Any]]

_FAMILY = ("bert", "roberta", "xlm-roberta")
_FUSED = "com.microsoft"
# With all eight bits, the sums of products overflow on processors that have AVX2 but not VNNI.
_LARGEST_WEIGHT = 63


def can_build(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in _FAMILY
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def build(weights: Path, config: Mapping[str, Any], target: Path, sample: list[int] | None, first_token: bool) -> None:
    """Write a graph that gives each token's state, or a classifier's scores if the model has one.

    With `first_token` it gives only that token's state, which spares most of the last layer. With the token ids of
    a `sample` text it computes in eight bits, one text at a time, and otherwise in floats, for padded batches.
    """
    named = {name.removeprefix("bert.").removeprefix("roberta."): each for name, each in load_file(weights).items()}
    graph = _Graph(named, config, _peaks(_Graph(named, config, None), sample) if sample else None)
    onnx.save(graph.model([graph.output(first_token)]), target)


def _peaks(graph: "_Graph", sample: list[int]) -> Weights:
    """Return the largest value that each channel brings to each feed-forward layer."""
    graph.output(first_token=False)
    session = open_session(graph.model(list(graph.feed_forward_inputs.values())).SerializeToString())
    states = session.run(None, network_inputs([sample], [[0] * len(sample)], 0))
    return {name: np.abs(each[0]).max(axis=0) for name, each in zip(graph.feed_forward_inputs, states, strict=True)}


class _Graph:
    def __init__(self, weights: Weights, config: Mapping[str, Any], peaks: Weights | None) -> None:
        self._weights, self._config, self._peaks = weights, config, peaks
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self.feed_forward_inputs: dict[str, str] = {}

    def output(self, first_token: bool) -> str:
        is_classifier, layers = "classifier.weight" in self._weights, self._config["num_hidden_layers"]
        first_token = first_token or is_classifier
        states, lengths = self.embeddings(), ""
        # Only without a mask does ONNX Runtime use its faster kernel for attention on a CPU.
        if self._peaks is None:
            lengths = self.node("ReduceSum", "attention_mask", np.array([1]), keepdims=0)
            lengths = self.node("Cast", lengths, to=TensorProto.INT32)
        for number in range(layers):
            states = self.layer(f"encoder.layer.{number}.", states, lengths, first_token and number == layers - 1)
        if first_token:
            states = self.node("Squeeze", states, np.array([1]))
        if is_classifier:
            states = self.dense("classifier", self.node("Tanh", self.dense("pooler.dense", states)))
        return states

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add an operator, and return the name of its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"value{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def model(self, names: list[str]) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("input_ids", "attention_mask", "token_type_ids", "position_ids")
            if any(name in each.input for each in self._nodes)
        ]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def embeddings(self) -> str:
        codes, scales = _eight_bits(self._weight("embeddings.word_embeddings.weight"), 127)
        words = self.node("Cast", self.node("Gather", codes, "input_ids"), to=TensorProto.FLOAT)
        words = self.node("Mul", words, self.node("Gather", scales, "input_ids"))
        # RoBERTa numbers its positions from after the padding token.
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        places = self.node("Gather", self._weight("embeddings.position_embeddings.weight")[first:], "position_ids")
        kinds = self.node("Gather", self._weight("embeddings.token_type_embeddings.weight"), "token_type_ids")
        return self._normalised("embeddings", words, self.node("Add", places, kinds))

    def layer(self, name: str, states: str, lengths: str, only_first_token: bool) -> str:
        asking = self.node("Slice", states, *np.array([[0], [1], [1]])) if only_first_token else states
        query, key, value = (
            self.dense(f"{name}attention.self.{part}", source)
            for part, source in (("query", asking), ("key", states), ("value", states))
        )
        heads = self._config["num_attention_heads"]
        context = self.node("MultiHeadAttention", query, key, value, "", lengths, num_heads=heads, domain=_FUSED)
        mixed = self._normalised(
            f"{name}attention.output", self.dense(f"{name}attention.output.dense", context), asking
        )
        wide = self.node("Gelu", self.dense(f"{name}intermediate.dense", mixed), domain=_FUSED)
        self.feed_forward_inputs |= {f"{name}intermediate.dense": mixed, f"{name}output.dense": wide}
        return self._normalised(f"{name}output", self.dense(f"{name}output.dense", wide), mixed)

    def dense(self, name: str, states: str) -> str:
        weight, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        if self._peaks is None:
            return self.node("Add", self.node("MatMul", states, weight.T), bias)
        if (peaks := self._peaks.get(name)) is not None:
            # A few channels run a hundred times higher than the rest, and would take all of the eight bits. The
            # weights take over some of their size, as in SmoothQuant (Xiao and others, 2023).
            excess = (np.maximum(peaks / np.quantile(peaks, 0.95), 1) ** 0.6).astype(np.float32)
            states, weight = self.node("Mul", states, 1 / excess), weight * excess
        codes, scales = _eight_bits(weight, _LARGEST_WEIGHT)
        return self.node("DynamicQuantizeMatMul", states, codes.T, scales[:, 0], "", bias, domain=_FUSED)

    def _normalised(self, name: str, states: str, residual: str) -> str:
        scale, shift = self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias")
        total = self.node("Add", states, residual)
        return self.node("LayerNormalization", total, scale, shift, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)

    def _constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name


def _eight_bits(rows: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return whole numbers up to `largest`, and the scale of each row. The rows are overwritten."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-12) / largest
    rows /= scales
    return np.rint(rows, out=rows).astype(np.int8), scales
