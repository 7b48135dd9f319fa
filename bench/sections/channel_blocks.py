"""One 3 x 3 convolution from an ONNX file: wide blocks of channels beside blocks of 4, and 1 to 8 lanes."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.figures import Figure
from command import sluice
from onnx_models import Model, Value

NARROW = 4
LANES = (1, 2, 4, 8)


def byte_layer(channels: int, side: int) -> Path:
    model = Model()
    x = Value("x", np.zeros((1, channels, side, side), np.int8))
    model.inputs.append((x, x.data.shape))
    weights = model.constant(model.random.integers(-128, 128, (channels, channels, 3, 3), np.int8))
    return model.save(model.node("ConvInteger", [x, weights], np.zeros(0, np.int32), "y", pads=[1] * 4), path="i8.onnx")


def float_layer(channels: int, side: int) -> Path:
    model = Model()
    inputs = [model.input("x", 1, channels, side, side), model.constant(model.noise(channels, channels, 3, 3))]
    return model.save(model.node("Conv", inputs, np.zeros(0), "y", pads=[1] * 4), path="f32.onnx")


def hardware() -> Iterator[Figure]:
    layer = byte_layer(32, 16)

    def clocks(block: int, more: str = "") -> int:
        return int(sluice("run", layer, "--schedule", f"vectorize(y, c, {block}); {more}")["cycles"])

    narrow, wide = (clocks(block, f"vectorize(y, k, {block})") for block in (NARROW, 16))
    yield Figure("clocks with blocks of 4, beside 16", narrow, wide, at_least=13.7)
    spans = [clocks(16, f"tile(y, y, 2); parallel(y, {lanes})") for lanes in LANES]
    for lanes, span in zip(LANES[1:], spans[1:], strict=True):
        yield Figure(f"clocks with 1 lane, beside {lanes}", spans[0], span, at_least=3.6 if lanes == 8 else None)


def processor() -> Iterator[Figure]:
    layer = float_layer(64, 14)

    def microseconds(block: int, threads: int = 1) -> float:
        schedule = f"vectorize(y, c, {block}); parallel(y, {threads})"
        return 1e6 * float(sluice("run", layer, "--target", "cpu", "--schedule", schedule)["seconds"])

    narrow, wide = microseconds(NARROW), microseconds(64)
    yield Figure("CPU microseconds with blocks of 4, beside 16", narrow, microseconds(16))
    yield Figure("CPU microseconds with blocks of 4, beside 64", narrow, wide, at_least=2)
    for threads in LANES[1:]:
        name = f"with 1 thread, beside {threads}, on {len(os.sched_getaffinity(0))} cores"
        yield Figure(name, wide, microseconds(64, threads))


def measure() -> Iterator[Figure]:
    yield from hardware()
    yield from processor()
