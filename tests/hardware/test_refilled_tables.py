"""Tables that depend only on registers, and are filled when those change."""

import numpy as np
import pytest

from command import sluice, write_kernel
from hardware import OUT, check_verilog

GAMMA = """
    sl_const(p, W, 96);
    sl_const(p, H, 64);
    sl_input(p, in, u8, 3, W, H);
    sl_param(p, g, f32, 0.45f);
    sl_param(p, offset, u8, 0);
    sl_def(p, curve(v) = u8(pow(f32(v) / 255.0f, g) * 255.0f + 0.5f));
    sl_def(p, out(c, x, y) = curve(in(c, x, y)) + offset);
    sl_output(p, out, 3, W, H);"""

# Weights at constant indices, a curve with a border that follows a loadable table, and a size.
WEIGHTS = """
    sl_size(p, W, 48);
    sl_input(p, in, u6, W, 40);
    sl_boundary(p, in, repeat_edge);
    sl_param(p, width, u8, 9);
    static uint8_t first[32] = {1, 2, 3};
    sl_param_table(p, steps, u8, first, 32);
    sl_rdom(p, k, -2, 5);
    sl_def(p, bell(i) = 100000 / (i32(width) + i * i * W));
    sl_def(p, weight(i) = u8(255 * bell(i) / sum(bell(k))));
    sl_def(p, curve(v) = u8(4000 / (i32(steps(v)) + v + 16) + 999 / (v + i32(width))));
    sl_boundary(p, curve, constant(7), 32);
    sl_def(p, out(x, y) = sum(u16(weight(k)) * curve(in(x + k, y) - 9)));
    sl_output(p, out, W, 40);"""


@pytest.mark.slow
def test_only_a_frame_whose_parameter_differs_waits() -> None:
    kernel = write_kernel(GAMMA)
    same = sluice("run", kernel, "--verify", "--frames", "3", "g=0.5", "offset=1,2,3")
    changed = sluice("run", kernel, "--frames", "3", "g=0.5,2.2,1", "offset=1,2,3")
    assert same["match"] and changed["match"]
    assert 2 * 256 <= changed["cycles"] - same["cycles"] <= 2 * 500
    assert same["cycles"] < 3 * 96 * 64 + 800


def test_a_curve_shares_its_multipliers_and_is_smaller_than_inlined() -> None:
    words = [write_kernel(GAMMA), "--set", "W=1920", "--set", "H=1080"]
    table = sluice("estimate", *words)
    inlined = sluice("estimate", *words, "--schedule", "inline(curve)")
    assert 2 * table["luts"] < inlined["luts"] and 6 * table["dsps"] < inlined["dsps"]
    assert table["cycles"] < 1.005 * inlined["cycles"]


def test_a_function_that_is_seldom_read_stays_inlined() -> None:
    words = [write_kernel(GAMMA), "--set", "W=8", "--set", "H=8"]
    assert sluice("estimate", *words)["cycles"] == sluice("estimate", *words, "--schedule", "inline(curve)")["cycles"]


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["vectorize(out, x, 2)", "tile(out, x, 16, y, 16)"])
def test_tables_follow_parameters_sizes_and_loaded_tables(schedule: str) -> None:
    for frame in range(4):
        np.save(f"steps{frame}.npy", np.arange(32, dtype=np.uint8) * (1 + frame // 3))
    words = ["--verify", "--schedule", schedule, "--stall", "20", "--frames", "4"]
    figures = sluice("run", write_kernel(WEIGHTS), *words, "width=9,200", "W=48,48,31", "steps=steps%d.npy")
    assert figures["match"]
    check_verilog("kernel", figures["on_chip_bits"])
    verilog = (OUT / "kernel.v").read_text()
    assert "weight_entry" in verilog and "curve_table" in verilog
