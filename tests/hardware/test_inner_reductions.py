"""Reductions inside a recurrence that read the recurrence itself. Each answer follows the update step by step."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

from command import refused, sluice, write_kernel
from hardware import random_array

Arrays = dict[str, np.ndarray]

# Each defines an output from the inputs and the variables in HEAD.
PARTS = {
    "viterbi": """
        sl_def(p, path(x, y) = {u16(0), 0});
        sl_def(p, path(i, t) = {minimum(path(k, t - 1)[0] + b(k, i)) + a(i, t),
                                argmin(path(k, t - 1)[0] + b(k, i))[0]});
        sl_def(p, viterbi(x, y) = i32(path(x, y)[0]) * 8 + path(x, y)[1]);""",
    "trellis": """
        sl_rdom(p, bit, 0, 2);
        sl_def(p, trellis(x, y) = i32(x));
        sl_def(p, trellis(i, t) = minimum(trellis((2 * i + bit) % 6, t - 1) + ((a(0, t) >> (i + bit)) & 3)));""",
    "normalised": """
        sl_def(p, normalised(x, y) = i32(b(x, max(y, 0))));
        sl_def(p, normalised(i, t) += normalised(min(i + 1, 5), t - 1) + a(i, t) - minimum(normalised(k, t - 1)));""",
    "adaptive": """
        sl_def(p, adaptive(x, y) = 1);
        sl_def(p, adaptive(i, t) = adaptive(i, t - 1) +
                                   ((b(0, t) - sum(adaptive(k, t - 1) * a(k, t))) * a(i, t) >> 12));""",
    "all_pole": """
        sl_def(p, all_pole(x, y) = 0);
        sl_def(p, all_pole(x, t) = a(x, t) + sum(all_pole(x, t - 1 - k) * (k - 2)));""",
    "in_place": """
        sl_def(p, in_place(x, y) = i32(a(x, y)));
        sl_def(p, in_place(i, t) = maximum(in_place(k, t) * (k - i)) - sum(i32(b(k, t)) * i));""",
    "backward": """
        sl_def(p, turned(y, x) = x);
        sl_def(p, turned(8 - t, i) = a(i, 8 - t) + sum(turned(9 - t, k) ^ maximum(turned(9 - t, m) - k * i)));
        sl_def(p, backward(x, y) = turned(y, x));""",
    "picked": """
        sl_def(p, picked(x, y) = i32(a(x, y)));
        sl_def(p, picked(argmax(picked(k, y))[0], y) = -m);""",
}
HEAD = """
    sl_input(p, a, u8, 6, 9);
    sl_input(p, b, u8, 6, 9);
    sl_rdom(p, k, 0, 6);
    sl_rdom(p, m, 0, 3);
    sl_rdom(p, i, 0, 6);
    sl_rdom(p, t, 0, 9);"""


def kernel_of(*names: str) -> Path:
    return write_kernel(HEAD + "".join(f"{PARTS[name]}\n    sl_output(p, {name}, 6, 9);" for name in names))


def rows_of(start: Any, step: Any, times: Any = range(9)) -> np.ndarray:
    rows = {}
    row = np.array(start, np.int32)
    for t in times:
        row = rows[t] = np.array(step(row, t)).astype(np.int32)
    return np.array([rows[t] for t in range(9)])


def viterbi(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return rows_of([0] * 6, lambda row, t: ((row // 8 + b[:6]).min(1) + a[t]) * 8 + (row // 8 + b[:6]).argmin(1))


def all_pole(a: np.ndarray) -> np.ndarray:
    out = np.zeros((15, 6), np.int32)
    for t in range(9):
        out[t + 6] = a[t] + sum(out[t + 5 - k] * (k - 2) for k in range(6))
    return out[6:]


def in_place(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    out = a.copy()
    for t, i in np.ndindex(9, 6):
        out[t, i] = (out[t] * (np.arange(6) - i)).max() - b[t].sum() * i
    return out


def picked(a: np.ndarray) -> np.ndarray:
    out = a.copy()
    for y, m in np.ndindex(9, 3):
        out[y, out[y].argmax()] = -m
    return out


def answers(a: np.ndarray, b: np.ndarray) -> Arrays:
    def trellis(row: np.ndarray, t: int) -> list[int]:
        return [min(row[(2 * i + bit) % 6] + (a[t, 0] >> i + bit & 3) for bit in (0, 1)) for i in range(6)]

    def backward(row: np.ndarray, t: int) -> list[int]:
        return [a[t, i] + sum(row[k] ^ (row[:3] - k * i).max() for k in range(6)) for i in range(6)]

    return {
        "viterbi": viterbi(a, b),
        "trellis": rows_of(range(6), trellis),
        "normalised": rows_of(b[0], lambda row, t: b[t] + row[[1, 2, 3, 4, 5, 5]] + a[t] - row.min()),
        "adaptive": rows_of([1] * 6, lambda row, t: row + ((b[t, :1] - row @ a[t]) * a[t] >> 12)),
        "all_pole": all_pole(a),
        "in_place": in_place(a, b),
        "backward": rows_of(range(6), backward, range(8, -1, -1)),
        "picked": picked(a),
    }


def run(names: list[str], *words: str) -> dict[str, Any]:
    inputs = {name: random_array("u8", [9, 6], np.random.default_rng(seed)) for seed, name in enumerate("ab")}
    for name, array in inputs.items():
        np.save(f"{name}.npy", array)
    figures = sluice("run", kernel_of(*names), *words, *(f"{name}={name}.npy" for name in [*inputs, *names]))
    wanted = answers(*(array.astype(np.int32) for array in inputs.values()))
    for name in names:
        np.testing.assert_array_equal(np.load(f"{name}.npy"), wanted[name], name)
    assert figures["match"]
    return figures


def test_in_c() -> None:
    run(list(PARTS), "--target", "cpu")


SCHEDULES = {
    "default": "",
    "rows": "unroll(path, i); unroll(normalised, i); unroll(in_place, i); unroll(turned, i); serial(trellis, i)",
    "serial": "serial(path, k); serial(all_pole, k); serial(turned, k); serial(trellis, bit); unroll(in_place, k)",
    "lanes": "unroll(normalised, i, 2); unroll(adaptive, i, 4); unroll(path, k, 4); unroll(turned, k, 2)",
    "tiles": "tile(all_pole, x, 4); serial(all_pole, k)",
}


@pytest.mark.slow
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_in_hardware(schedule: str) -> None:
    functions = {"viterbi": "path", "backward": "turned"}
    text = SCHEDULES[schedule]
    names = [name for name in PARTS if not text or f"({functions.get(name, name)}," in text]
    run(names, "--verify", "--stall", "30", "--frames", "2", "--schedule", text)


ELMAN = """
    sl_input(p, W, f32, 32, 32);
    sl_input(p, x, f32, 32, 20);
    sl_rdom(p, k, 0, 32);
    sl_rdom(p, i, 0, 32);
    sl_rdom(p, t, 0, 20);
    sl_def(p, h(a, b) = 0.0f);
    sl_def(p, h(i, t) = x(i, t) + sum(W(k, i) * h(k, t - 1)));
    sl_output(p, h, 32, 20);"""


def test_a_float_recurrence_takes_a_product_a_clock() -> None:
    figures = sluice("estimate", write_kernel(ELMAN), "--verify")
    assert figures["cycles"] < 1.2 * 32 * 32 * 20
    assert figures["dsps"] <= 4


def test_a_shared_reduction_is_computed_once_for_a_row() -> None:
    kernel = write_kernel("""
        sl_input(p, in, u8, 200, 50);
        sl_rdom(p, k, 0, 200);
        sl_rdom(p, i, 0, 200);
        sl_rdom(p, t, 0, 50);
        sl_def(p, f(x, y) = u8(0));
        sl_def(p, f(i, t) = in(i, t) + f(i, t - 1) - minimum(f(k, t - 1)));
        sl_def(p, last(x) = f(x, 49));
        sl_output(p, last, 200);""")
    assert sluice("estimate", kernel, "--verify")["cycles"] < 1.1 * 200 * 50


def test_refusals() -> None:
    refused("build", kernel_of("all_pole"), "--target", "halide", says=["Halide cannot express", "'all_pole'"])
    refused("build", kernel_of("all_pole"), "--schedule", "systolic(all_pole, x, 2)", says=["unroll(all_pole, x, 2)"])
    refused("build", write_kernel(ELMAN), "--schedule", "reorder(h, t, k)", says=["would change the result"])
    refused("build", write_kernel(ELMAN), "--check", says=["--check cannot watch", "'h'"])
    refused("build", write_kernel(ELMAN.replace("W(k, i) * h(k", "h(i")), says=["no variable of its own", "sl_rdom"])
