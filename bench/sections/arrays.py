"""Systolic arrays: the share of clocks on which each element does a needed step, over a whole run through memory."""

from collections.abc import Iterator

from bench.figures import Figure
from command import EXAMPLES, sluice

# The multiplications of each example at its own size, the array's elements, and the schedule.
ARRAYS = {
    "gemm": (256**3, 16 * 16, "tile(C, j, 64, i, 64, k, 64); systolic(C, j, 16, i, 16)"),
    "sgemm": (128**3, 4 * 4, "tile(C, j, 32, i, 32, k, 32); systolic(C, j, 4, i, 4)"),
    "conv_layer": (32 * 32 * 64 * 64 * 9, 16 * 16, "tile(out, c, 64, x, 16, y, 8); systolic(total, c, 16, x, 16)"),
}


def measure() -> Iterator[Figure]:
    for kernel, (steps, elements, schedule) in ARRAYS.items():
        run = sluice("run", EXAMPLES / f"{kernel}.c", "--schedule", schedule)
        yield Figure(f"{kernel}: least clocks, beside those taken", steps / elements, run["cycles"], at_least=0.9)
        yield Figure(f"{kernel}: on-chip bits", run["on_chip_bits"])
