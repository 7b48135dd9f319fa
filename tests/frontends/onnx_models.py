"""Writes small ONNX models, and works out their results with NumPy as it goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, mapping, numpy_helper

from command import Word, sluice

Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Value:
    name: str
    data: Array


def windows(x: Array, kernel: Sequence[int], strides: int, pads: int, fill: float, dilations: int = 1) -> Array:
    """(n, c, y, x, ky, kx)"""
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (pads, pads), (pads, pads)], constant_values=fill)
    view = sliding_window_view(padded, tuple((size - 1) * dilations + 1 for size in kernel), axis=(2, 3))  # type: ignore[call-overload]
    return view[:, :, ::strides, ::strides, ::dilations, ::dilations]


class Model:
    """With a `quantised` type, each layer's weights and result pass through a QuantizeLinear and a DequantizeLinear."""

    def __init__(self, quantised: type | None = None, opset: int = 13) -> None:
        self.quantised, self.opset = quantised, opset
        self.random = np.random.default_rng(1)
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        self.inputs: list[tuple[Value, Sequence[int | str]]] = []
        self.scales: dict[str, Array] = {}

    def noise(self, *shape: int) -> Array:
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def input(self, name: str, *shape: int, declared: Sequence[int | str] = ()) -> Value:
        self.inputs.append((Value(name, self.noise(*shape)), declared or shape))
        return self.inputs[-1][0]

    def constant(self, data: Any) -> Value:
        self.weights.append(numpy_helper.from_array(np.asarray(data), f"w{len(self.weights)}"))
        return Value(self.weights[-1].name, np.asarray(data))

    def node(self, operator: str, inputs: Sequence[Value], data: Array, name: str = "", **attributes: Any) -> Value:
        name = name or f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [value.name for value in inputs], [name], name, **attributes))
        return Value(name, data.astype(np.float32) if data.dtype == np.float64 else data)

    def dequantised(self, values: Value, scale: Array, zero: Array, **axis: Any) -> Value:
        shape = (-1, *[1] * (values.data.ndim - 1)) if scale.ndim else ()
        real = (values.data.astype(np.int32) - zero.reshape(shape)).astype(np.float32) * scale.reshape(shape)
        result = self.node("DequantizeLinear", [values, self.constant(scale), self.constant(zero)], real, **axis)
        self.scales[result.name] = scale
        return result

    def rounded(self, x: Value) -> Value:
        if not self.quantised:
            return x
        limits: Any = np.iinfo(self.quantised)
        low, high = min(x.data.min(), 0), max(x.data.max(), 0)
        scale = np.array((high - low) / 255, np.float32)
        zero: Array = np.array(np.rint(limits.min - low / scale), self.quantised)
        values = np.clip(np.rint(x.data / scale) + zero, limits.min, limits.max).astype(self.quantised)
        return self.dequantised(
            self.node("QuantizeLinear", [x, self.constant(scale), self.constant(zero)], values), scale, zero
        )

    def parameters(self, x: Value, *shape: int) -> tuple[Value, Value]:
        """Weights, with the output channels first, and a bias."""
        weights, bias = self.noise(*shape) / np.float32(np.sqrt(np.prod(shape[1:]))), self.noise(shape[0]) / 4
        if not self.quantised:
            return self.constant(weights), self.constant(bias)
        scale = np.abs(weights.reshape(shape[0], -1)).max(axis=1) / np.float32(127)
        steps = np.rint(weights.T / scale).T
        # Unsigned weights get zero points off the middle, so that a weight less its zero needs nine bits.
        zero: Array = np.full(shape[0], 100 if self.quantised == np.uint8 else 0, self.quantised)
        values = self.constant((steps + 128 * (self.quantised == np.uint8)).astype(self.quantised))
        sum_scale = scale * self.scales[x.name]
        sums = self.constant(np.rint(bias / sum_scale).astype(np.int32))
        return self.dequantised(values, scale, zero, axis=0), self.dequantised(
            sums, sum_scale, np.zeros(shape[0], np.int32), axis=0
        )

    def conv(
        self, x: Value, channels: int, size: int, stride: int = 1, pad: int = 0, group: int = 1, dilation: int = 1
    ) -> Value:
        w, bias = self.parameters(x, channels, x.data.shape[1] // group, size, size)
        taps = np.split(windows(x.data, [size] * 2, stride, pad, 0, dilation), group, axis=1)
        sums = [np.einsum("nkyxij,ckij->ncyx", *pair) for pair in zip(taps, np.split(w.data, group), strict=True)]
        y = np.concatenate(sums, axis=1) + bias.data[:, None, None]
        return self.node(
            "Conv", [x, w, bias], y, strides=[stride] * 2, pads=[pad] * 4, group=group, dilations=[dilation] * 2
        )

    def dense(self, x: Value, channels: int) -> Value:
        flat = self.node("Flatten", [x], x.data.reshape(len(x.data), -1))
        w, bias = self.parameters(x, channels, flat.data.shape[1])
        return self.node("Gemm", [flat, w, bias], flat.data @ w.data.T + bias.data, transB=1)

    def pool(self, operator: str, x: Value, size: int, stride: int, pad: int = 0) -> Value:
        taps = windows(x.data, [size] * 2, stride, pad, -np.inf if operator == "MaxPool" else 0)
        y = taps.max(axis=(4, 5)) if operator == "MaxPool" else taps.mean(axis=(4, 5))
        more: dict[str, Any] = {} if operator == "MaxPool" else {"count_include_pad": 1}
        return self.node(operator, [x], y, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pad] * 4, **more)

    def normalised(self, x: Value) -> Value:
        scale, bias, mean, variance = (self.noise(x.data.shape[1], 1, 1) + 2 for _ in range(4))
        parts = [self.constant(part.ravel()) for part in (scale, bias, mean, variance)]
        return self.node("BatchNormalization", [x, *parts], (x.data - mean) / np.sqrt(variance + 1e-5) * scale + bias)

    def apply(self, operator: str, function: Callable[..., Array], *inputs: Value, **attributes: Any) -> Value:
        return self.node(operator, inputs, function(*(value.data for value in inputs)), **attributes)

    def relu(self, x: Value) -> Value:
        return self.apply("Relu", lambda a: np.maximum(a, 0), x)

    def proto(self, *outputs: Value) -> Any:
        def port(value: Value, shape: Sequence[int | str] | None) -> Any:
            return helper.make_tensor_value_info(value.name, mapping.NP_TYPE_TO_TENSOR_TYPE[value.data.dtype], shape)

        inputs = [port(value, shape) for value, shape in self.inputs]
        graph = helper.make_graph(self.nodes, "graph", inputs, [port(value, None) for value in outputs], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)])

    def save(self, *outputs: Value, path: str = "model.onnx") -> Path:
        onnx.save(self.proto(*outputs), path)
        return Path(path)

    def run(self, output: Value, *options: Word) -> tuple[Array, dict[str, Any]]:
        """What `sluice run` gives, and its answer."""
        for i, (value, _) in enumerate(self.inputs):
            np.save(f"input{i}.npy", value.data)
        files = [f"{value.name}=input{i}.npy" for i, (value, _) in enumerate(self.inputs)]
        answer = sluice("run", self.save(output), *files, f"{output.name}=output.npy", *options)
        return np.load("output.npy"), answer


def every_layer(model: Model, samples: int = 2) -> Value:
    """A network with each kind of layer that the engine has, at sizes that divide nothing."""
    r = model.rounded
    x = r(model.relu(model.conv(r(model.input("x", samples, 3, 19, 17)), 10, 3, stride=2, pad=1)))
    x = r(model.pool("MaxPool", x, 3, 1, pad=1))
    y = r(model.conv(r(model.relu(model.conv(x, 20, 3, pad=2, dilation=2))), 10, 1))
    x = r(model.relu(model.apply("Add", np.add, x, y)))
    y = r(
        model.apply(
            "Clip",
            np.clip,
            model.conv(x, 20, 3, pad=1, group=10),
            *map(model.constant, np.array([-0.1, 0.2], np.float32)),
        )
    )
    x = r(model.apply("Concat", lambda *parts: np.concatenate(parts, axis=1), x, y, axis=1))
    x = r(model.pool("MaxPool", x, 2, 2, pad=1))
    x = r(model.apply("Sigmoid", lambda a: 1 / (1 + np.exp(-a)), r(model.conv(x, 18, 1, group=2))))
    return r(model.dense(r(model.pool("AveragePool", x, 3, 2, pad=1)), 7))


def residual_block(model: Model) -> Value:
    r = model.rounded
    x = r(model.input("x", 1, 2, 4, 4))
    y = model.conv(x, 2, 3, pad=1)
    y = r(model.relu(model.apply("Add", np.add, r(y) if model.quantised else model.normalised(y), x)))
    return r(model.dense(r(model.pool("MaxPool", y, 2, 2)), 3))


def runtime_operators(model: Model) -> Value:
    """Each operator of the domain com.microsoft."""
    scale, zero = model.constant(np.float32(1 / 64)), model.constant(np.uint8(120))

    def rounded(real: Array) -> Array:
        return np.clip(np.rint(real * 64) + 120, 0, 255).astype(np.uint8)

    def real(value: Value) -> Array:
        return (value.data - 120.0) / 64

    def node(operator: str, inputs: list[Value], result: Array, **attributes: Any) -> Value:
        return model.node(operator, inputs, rounded(result), domain="com.microsoft", **attributes)

    x = model.input("x", 1, 3, 2, 2)
    a = node("QuantizeLinear", [x, scale, zero], x.data)
    b = node("QLinearLeakyRelu", [a, *[scale, zero] * 2], np.maximum(real(a), real(a) / 2), alpha=0.5)
    c = node("QLinearAdd", [a, scale, zero, b, *[scale, zero] * 2], real(a) + real(b))
    d = node("QLinearMul", [a, scale, zero, c, *[scale, zero] * 2], real(a) * real(c))
    e = node("QLinearConcat", [scale, zero, c, scale, zero, d, scale, zero], np.hstack([real(c), real(d)]), axis=1)
    pairs = (real(e)[..., :1] + real(e)[..., 1:]) / 2
    e = node("QLinearAveragePool", [e, *[scale, zero] * 2], pairs, kernel_shape=[1, 2])
    e = node("QLinearSigmoid", [e, *[scale, zero] * 2], 1 / (1 + np.exp(-real(e))))
    f = node("QLinearGlobalAveragePool", [e, *[scale, zero] * 2], real(e).mean(axis=(2, 3), keepdims=True))
    g = model.node("Flatten", [f], f.data.reshape(1, 6))
    w, bias = model.constant(rounded(model.noise(4, 6))), model.constant(np.array([4096, 0, -2048, 100], np.int32))
    h = node(
        "QGemm", [g, scale, zero, w, scale, zero, bias, scale, zero], real(g) @ real(w).T + bias.data / 4096, transB=1
    )
    powers = np.exp(real(h))
    return node("QLinearSoftmax", [h, *[scale, zero] * 2], powers / powers.sum(), axis=-1, opset=13)


# Listed operators and attributes that Debian's cases lack.
NEWER_OPERATORS: list[tuple[str, dict[str, Any], Callable[[Array], Array]]] = [
    ("Gelu", {"approximate": "tanh"}, lambda a: a / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (a + 0.044715 * a**3)))),
    ("Mish", {}, lambda a: a * np.tanh(np.log1p(np.exp(a)))),
    ("Swish", {"alpha": 2.0}, lambda a: a / (1 + np.exp(-2 * a))),
    ("GlobalLpPool", {"p": 3}, lambda a: np.cbrt((np.abs(a) ** 3).sum(axis=(2, 3), keepdims=True))),
    ("LpPool", {"kernel_shape": [1, 2]}, lambda a: np.hypot(a[..., 1:], a[..., :-1])),
    ("AveragePool", {"kernel_shape": [1, 2], "dilations": [1, 2]}, lambda a: (a[..., 2:] + a[..., :-2]) / 2),
]
