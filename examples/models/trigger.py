"""Writes a small classifier on bytes, of the kind that a detector's trigger uses. Its weights are random.

    python3 examples/models/trigger.py trigger.onnx
    sluice run trigger.onnx --set batch=200 --max-cycles 250 --clock 200

Every scale is a power of two, so the hardware rescales by shifts.
"""

import sys
from itertools import pairwise

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTHS = [8, 12, 8, 3]
DATA_STEP, WEIGHT_STEP = 2**-4, 2**-7

random = np.random.RandomState(1)
stored: dict[str, object] = {"step": np.float32(DATA_STEP), "weight_step": np.float32(WEIGHT_STEP), "zero": np.int8(0)}
nodes = []
last = "features"
for number, (inputs, outputs) in enumerate(pairwise(WIDTHS), 1):
    name = f"layer{number}"
    result = "scores" if number == len(WIDTHS) - 1 else f"{name}_bytes"
    stored[f"{name}_weights"] = random.randint(-64, 64, (inputs, outputs)).astype(np.int8)
    nodes += [
        helper.make_node("DequantizeLinear", [last, "step", "zero"], [f"{name}_in"]),
        helper.make_node("DequantizeLinear", [f"{name}_weights", "weight_step", "zero"], [f"{name}_matrix"]),
        helper.make_node("MatMul", [f"{name}_in", f"{name}_matrix"], [f"{name}_sums"]),
        helper.make_node("Identity" if result == "scores" else "Relu", [f"{name}_sums"], [name]),
        helper.make_node("QuantizeLinear", [name, "step", "zero"], [result]),
    ]
    last = result

graph = helper.make_graph(
    nodes,
    "trigger",
    [helper.make_tensor_value_info("features", TensorProto.INT8, ["batch", WIDTHS[0]])],
    [helper.make_tensor_value_info("scores", TensorProto.INT8, ["batch", WIDTHS[-1]])],
    [numpy_helper.from_array(np.asarray(value), name) for name, value in stored.items()],
)
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), sys.argv[1])
