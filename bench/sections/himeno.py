"""One tiled sweep of Himeno on the benchmark's grid S, beside the roofline of a 128-bit bus. See examples/himeno.py."""

import re
import sys
from collections.abc import Iterator

from bench.figures import Figure
from command import EXAMPLES, SLUICE, call


def measure() -> Iterator[Figure]:
    line = call(sys.executable, EXAMPLES / "himeno.py", "--sluice", SLUICE, "--size", 128, 64, 64, "--sweeps", 1)
    clocks, pace, roofline = re.findall(r"(\d+) clocks, ([\d.]+) operations a clock, .* roofline of ([\d.]+)", line)[0]
    yield Figure("clocks", int(clocks))
    yield Figure("operations a clock", float(pace), float(roofline), at_least=0.8)
