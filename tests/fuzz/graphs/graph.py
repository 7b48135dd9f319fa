"""A graph that grows by a node at a time. ONNX Runtime runs each as it is added, which gives its shapes and ranges."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

Array = np.ndarray[Any, Any]
OPSET, IR_VERSION = 23, 11
MOST_ELEMENTS, MOST_RANK, LARGEST = 3000, 5, 1e4


class UnfitError(Exception):
    """The node that was drawn makes no sense here, or would make the graph too large or too touchy."""


@dataclass(frozen=True)
class Value:
    name: str
    data: Array

    @property
    def shape(self) -> list[int]:
        return list(self.data.shape)


def port(value: Value) -> Any:
    return helper.make_tensor_value_info(value.name, helper.np_dtype_to_tensor_dtype(value.data.dtype), value.shape)


def model_of(nodes: list[Any], inputs: list[Value], outputs: list[Any], weights: list[Value]) -> Any:
    stored = [numpy_helper.from_array(weight.data, weight.name) for weight in weights]
    graph = helper.make_graph(nodes, "drawn", [port(value) for value in inputs], outputs, stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def evaluate(node: Any, operands: list[Value]) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = model_of([node], operands, [helper.make_empty_tensor_value_info(name) for name in node.output], [])
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return list(session.run(None, {value.name: value.data for value in operands}))
    except Exception as error:  # its errors share no narrower class
        raise UnfitError from error


class Graph:
    def __init__(self, seed: int) -> None:
        self.dice, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.quantised: Any = self.dice.choice([None, None, np.int8, np.uint8])
        self.nodes: list[Any] = []
        self.inputs: list[Value] = []
        self.weights: list[Value] = []
        self.values: list[Value] = []

    def noise(self, *shape: int) -> Array:
        return self.numbers.uniform(-1, 1, shape).astype(np.float32)

    def input(self, data: Array) -> Value:
        self.inputs.append(Value(f"x{len(self.inputs)}", data))
        return self.inputs[-1]

    def constant(self, data: Any, kind: Any = None) -> Value:
        self.weights.append(Value(f"w{len(self.weights)}", np.asarray(data, kind)))
        return self.weights[-1]

    def either(self, data: Array) -> Value:
        return self.dice.choice([self.input, self.constant])(data)

    def several(self, operator: str, count: int, *operands: Value | None, **attributes: Any) -> list[Value]:
        names = [f"v{len(self.nodes)}_{i}" for i in range(count)]
        node = helper.make_node(operator, [value.name if value else "" for value in operands], names, **attributes)
        results = evaluate(node, list({value.name: value for value in operands if value}.values()))
        for data in results:
            if not (0 < data.size <= MOST_ELEMENTS and data.ndim <= MOST_RANK and np.abs(data).max() < LARGEST):
                raise UnfitError
        self.nodes.append(node)
        return [Value(*pair) for pair in zip(names, results, strict=True)]

    def node(self, operator: str, *operands: Value | None, **attributes: Any) -> Value:
        return self.several(operator, 1, *operands, **attributes)[0]

    def weight(self, *shape: int, axis: int = 0) -> Value:
        """In a quantised graph it is bytes, with one scale or one for each place along the axis."""
        if not self.quantised:
            return self.constant(self.noise(*shape))
        steps = self.constant(self.numbers.integers(-127, 128, shape), np.int8)
        scales = self.numbers.uniform(0.002, 0.008, shape[axis])
        scale = self.constant(scales if self.dice.random() < 0.5 else scales[0], np.float32)
        return self.node("DequantizeLinear", steps, scale, axis=axis)

    def rounded(self, x: Value) -> Value:
        if not self.quantised:
            return x
        low, high = min(float(x.data.min()), 0), max(float(x.data.max()), 0.01)
        step = (high - low) / 255
        step = self.dice.choice([step, 2 ** np.ceil(np.log2(step))])
        zero = np.iinfo(self.quantised).min - round(low / step)
        parameters = self.constant(step, np.float32), self.constant(zero, self.quantised)
        return self.node("DequantizeLinear", self.node("QuantizeLinear", x, *parameters), *parameters)

    def model(self, output: Value) -> Any:
        return model_of(self.nodes, self.inputs, [port(output)], self.weights)
