"""Run-time sizes in derived extents and in the bounds of reductions."""

import json
from pathlib import Path

import numpy as np
import pytest

from command import ROOT, refused, sluice, write_kernel

CROP = ROOT / "tests/hardware/hosts/crop.c"
TILES = ["--schedule", "tile(inner, x, 4, y, 2)"]


def test_the_interface_gives_each_least_size() -> None:
    sluice("build", CROP, *TILES, "-o", "built")
    registers = json.loads(Path("built/crop.json").read_text())["registers"]
    assert {r["name"]: (r["minimum"], r["maximum"]) for r in registers if r["role"] == "size"} == {
        "W": (3, 12),
        "K": (1, 6),
    }


@pytest.mark.parametrize("target", ["reference", "rtl", "cpu"])
@pytest.mark.parametrize(
    ("sizes", "says"), [("W=2 K=1", "from 3 to 12"), ("W=5 K=5", "with W = 5 and K = 5, extent 0 of 'right'")]
)
def test_sizes_that_leave_a_buffer_empty_are_refused(target: str, sizes: str, says: str) -> None:
    refused("run", CROP, "--target", target, *sizes.split(), says=["crop.c:", says])


def test_a_size_that_leaves_a_boundary_empty_is_refused() -> None:
    kernel = write_kernel("""
        sl_size(p, W, 9); sl_input(p, in, u8, W);
        sl_def(p, half(x) = in(2 * x)); sl_boundary(p, half, repeat_edge, W / 2);
        sl_def(p, out(x) = half(x)); sl_output(p, out, W);""")
    refused("run", kernel, "--target", "reference", "W=1", says=["from 2 to 9"])


@pytest.mark.slow
def test_no_write_of_a_size_hangs_the_design_or_spoils_memory() -> None:
    assert sluice("run", CROP, *TILES, "--host", CROP.with_name("crop_sizes.c"))["cycles"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "extent", "schedule"),
    [("K", "3", "tile(out, y, 2); unroll(out, r, 2)"), ("K - 1", "K / 2", "tile(out, x, 2, r, 2)")],
)
def test_a_reduction_between_sizes(first: str, extent: str, schedule: str) -> None:
    kernel = write_kernel(f"""
        sl_size(p, K, 7); sl_input(p, in, u8, 3, 10); sl_rdom(p, r, {first}, {extent});
        sl_def(p, out(x, y) = u16(in(x, y))); sl_def(p, out(x, y) += in(x, r)); sl_output(p, out, 3, 10);""")
    data = np.random.default_rng(1).integers(0, 256, (10, 3), np.uint8)
    np.save("in.npy", data)
    sizes = [2, 1, 7, 4]
    sluice("run", kernel, "--schedule", schedule, "in=in.npy", "out=out%d.npy", "K=2,1,7,4", "--frames", 4)
    for frame, size in enumerate(sizes):
        rows = slice(size, size + 3) if first == "K" else slice(size - 1, size - 1 + size // 2)
        np.testing.assert_array_equal(np.load(f"out{frame}.npy"), data + data[rows].sum(axis=0))
