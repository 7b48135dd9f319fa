"""Measures what PicoRV32 takes for the operators that need several instructions or a call to libgcc.

Run it as `PYTHONPATH=tests python3 -m bench.picorv32.latencies`. examples/picorv32.xml has its results.
"""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

from bench.picorv32 import core

COUNT = 200
FLOATS = {"fadd": "a + b", "fsub": "a - b", "fmul": "a * b", "fdiv": "a / b"}
C_TYPES = {"f4": "float", "f8": "double", "i4": "int", "u4": "unsigned", "i8": "long long", "u8": "unsigned long long"}
OPERATORS = [
    *[(name, kind, kind, text) for name, text in FLOATS.items() for kind in ("f4", "f8")],
    *[("fcmp", kind, "i4", "a < b") for kind in ("f4", "f8")],
    *[("fptosi", kind, "i4", "a") for kind in ("f4", "f8")],
    *[("fptoui", kind, "u4", "a") for kind in ("f4", "f8")],
    *[("sitofp", "i4", kind, "a") for kind in ("f4", "f8")],
    *[("uitofp", "u4", kind, "a") for kind in ("f4", "f8")],
    ("fpext", "f4", "f8", "a"),
    ("fptrunc", "f8", "f4", "a"),
    *[(name, "i4", "i4", text) for name, text in [("mul", "a * b"), ("sdiv", "a / b")]],
    *[(name, kind, kind, text) for name, kind, text in [("sdiv", "i8", "a / b"), ("udiv", "u8", "a / b")]],
    *[(name, kind, kind, text) for name, kind, text in [("srem", "i8", "a % b"), ("urem", "u8", "a % b")]],
]


def clocks(operand: str, result: str, text: str) -> np.ndarray:
    """From one mark to the next, around the operator with its loads and its store, on random operands."""
    random = np.random.default_rng(1)
    values = 2 ** random.uniform(0, 8, 2 * COUNT) * (
        random.choice([-1, 1], 2 * COUNT) if "u4" not in (operand, result) else 1
    )
    Path("main.c").write_text(
        f"#include <stdlib.h>\ntypedef {C_TYPES[operand]} T;\nvolatile {C_TYPES[result]} result;\nint main(void) {{\n"
        f"for (volatile T *at = (T *){core.DATA}; at < (T *){core.DATA} + {2 * COUNT}; at += 2) {{\n"
        f"MARK(); T a = at[0], b = at[1]; result = {text}; MARK(); }} }}\n"
    )
    data = (abs(values) if operand[0] == "u" else values).astype(operand)
    marks = np.array(core.run(["main.c"], {core.DATA: data.tobytes()})[0])
    return marks[1::2] - marks[::2]


def main() -> None:
    for name, operand, result, text in OPERATORS:
        own = clocks(operand, result, text) - clocks(operand, result, "0").min()
        print(f"{name} {operand} to {result}: {own.min()} {own.mean():.0f} {own.max()}")


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    main()
