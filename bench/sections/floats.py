"""Pipelined IEEE 754 operators by themselves, beside the figures recorded for Berkeley HardFloat (docs/floats.md)."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.figures import Figure
from command import BUILD, call, sluice

OPERATORS = {"add": "+", "multiply": "*", "divide": "/", "square root": "sqrt"}
HARDFLOAT = {
    "f32 add": {"luts": 961, "dsps": 0, "cells": 1469, "mhz": 15},
    "f32 multiply": {"luts": 778, "dsps": 2, "cells": 2520, "mhz": 16},
}
ICE40_MHZ = 100


def synthesised(operator: str, type_: str, device: str, mhz: int) -> dict[str, Any]:
    verilog = call(BUILD / "float_operator", operator, type_, device, mhz)
    Path("float_operator.v").write_text(verilog)
    latency = int(re.findall(r"Latency: (\d+)", verilog)[0])
    return {**sluice("synth", "float_operator.v", "--device", device), "latency": latency}


def figures(name: str, device: str, ours: dict[str, Any], labels: dict[str, str]) -> Iterator[Figure]:
    for key, label in labels.items():
        title = f"{name}: {device} {label}"
        theirs = HARDFLOAT.get(name, {}).get(key)
        if theirs is None:
            yield Figure(title, ours[key])
        elif key == "mhz":
            yield Figure(title, ours[key], theirs, at_least=5)
        else:
            yield Figure(title, ours[key], theirs, at_most=1) if theirs else Figure(title, ours[key], at_most=0)


def measure() -> Iterator[Figure]:
    for type_ in ("f32", "f64", "f16", "bf16", "f32ftz", "f128"):
        for word, operator in list(OPERATORS.items())[: 4 if type_ in ("f32", "f64") else 2]:
            name = f"{type_} {word}"
            labels = {"luts": "LUTs", "ffs": "flip-flops", "dsps": "DSP blocks", "latency": "latency"}
            yield from figures(name, "xc7", synthesised(operator, type_, "xc7", 0), labels)
            if type_ == "f32":
                labels = {"cells": "logic cells", "mhz": "MHz", "latency": "latency"}
                yield from figures(name, "iCE40", synthesised(operator, type_, "ice40-hx8k", ICE40_MHZ), labels)
