"""Two large designs, placed and routed on the ECP5. Each takes several minutes."""

from collections.abc import Iterator

from bench.figures import Figure
from bench.synthesis import synthesised
from command import EXAMPLES, PATIENCE

DESIGNS = {"gemm": ["--schedule", "tile(C, j, 32, i, 32, k, 32); systolic(C, j, 8, i, 8)"], "harris_float": []}


def measure() -> Iterator[Figure]:
    for kernel, words in DESIGNS.items():
        figures = synthesised(EXAMPLES / f"{kernel}.c", *words, "--device", "ecp5-85f", "--place-seconds", PATIENCE)
        yield Figure(f"{kernel}: logic cells", figures["cells"])
        yield Figure(f"{kernel}: DSP blocks", figures["dsps"])
        yield Figure(f"{kernel}: MHz", figures["mhz"], at_least=100)
