"""ResNet-50 as an ONNX graph, written from the published weights and quantised by ONNX Runtime."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static
from onnxruntime.quantization.shape_inference import quant_pre_process
from PIL import Image
from safetensors.numpy import load_file

REPOSITORY = "microsoft/resnet-50"
SIDE = 224
Array = np.ndarray[Any, Any]


def fetched_json(name: str) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads(Path(hf_hub_download(REPOSITORY, name)).read_text())
    return answer


class Writer:
    """Collects nodes, each named after its output."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []

    def add(self, operator: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return name

    def normalised_conv(self, name: str, key: str, x: str, stride: int = 1) -> str:
        weight = f"{key}.convolution.weight"
        pad = self.weights[weight].shape[-1] // 2
        x = self.add("Conv", f"{name}.conv", x, weight, strides=[stride] * 2, pads=[pad] * 4)
        parts = [f"{key}.normalization.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
        return self.add("BatchNormalization", f"{name}.norm", x, *parts)

    def bottleneck(self, name: str, key: str, x: str, stride: int) -> str:
        y = self.add("Relu", f"{name}.a", self.normalised_conv(f"{name}.a", f"{key}.layer.0", x))
        y = self.add("Relu", f"{name}.b", self.normalised_conv(f"{name}.b", f"{key}.layer.1", y, stride))
        if f"{key}.shortcut.convolution.weight" in self.weights:
            x = self.normalised_conv(f"{name}.shortcut", f"{key}.shortcut", x, stride)
        y = self.normalised_conv(f"{name}.c", f"{key}.layer.2", y)
        return self.add("Relu", name, self.add("Add", f"{name}.sum", y, x))


def write_float_model(path: Path) -> None:
    weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    writer = Writer(weights)
    x = writer.add("Relu", "stem", writer.normalised_conv("stem", "resnet.embedder.embedder", "input", 2))
    x = writer.add("MaxPool", "pool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(fetched_json("config.json")["depths"]):
        for block in range(depth):
            key = f"resnet.encoder.stages.{stage}.layers.{block}"
            x = writer.bottleneck(f"stage{stage + 1}.{block}", key, x, 2 if stage > 0 and block == 0 else 1)
    x = writer.add("Flatten", "features", writer.add("GlobalAveragePool", "mean", x))
    writer.add("Gemm", "output", x, "classifier.1.weight", "classifier.1.bias", transB=1)
    used = {name for node in writer.nodes for name in node.input}
    graph = helper.make_graph(
        writer.nodes,
        "resnet50",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(weights[name], name) for name in sorted(used & set(weights))],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def prepared(photograph: Path) -> Array:
    """The middle of the picture, scaled and normalised as the network was trained."""
    recipe = fetched_json("preprocessor_config.json")
    image = Image.open(photograph).convert("RGB")
    side = min(image.size) * recipe["crop_pct"]
    left, top = (image.width - side) / 2, (image.height - side) / 2
    pixels = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, (left, top, left + side, top + side)))
    normalised: Array = (pixels / 255 - recipe["image_mean"]) / recipe["image_std"]
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None], np.float32)


class Samples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: list[Array]) -> None:
        self.rest = iter(samples)

    def get_next(self) -> dict[str, Array] | None:
        sample = next(self.rest, None)
        return None if sample is None else {"input": sample}


def write_int8_model(folder: Path, samples: list[Array]) -> Path:
    plain, folded, quantised = (folder / f"{name}.onnx" for name in ("float", "folded", "resnet50"))
    write_float_model(plain)
    quant_pre_process(plain, folded, skip_symbolic_shape=True)
    quantize_static(
        folded,
        quantised,
        Samples(samples),
        quant_format=QuantFormat.QDQ,
        per_channel=True,
        activation_type=QuantType.QInt8,
        weight_type=QuantType.QInt8,
    )
    return quantised
