"""The generated 1080p gauss3, beside bench/gauss3.v, which was model-written directly in Verilog."""

from collections.abc import Iterator

from bench.figures import Figure
from bench.synthesis import placed, synthesised
from command import EXAMPLES, ROOT

DESIGNS = [EXAMPLES / "gauss3.c", ROOT / "bench/gauss3.v"]


def measure() -> Iterator[Figure]:
    ours, direct = (synthesised(design) for design in DESIGNS)
    yield Figure("xc7 LUTs", ours["luts"], direct["luts"], at_most=1)
    yield Figure("xc7 flip-flops", ours["ffs"], direct["ffs"])
    yield Figure("xc7 block RAM, in 18 Kbit halves", ours["brams"], direct["brams"], at_most=1)
    yield Figure("xc7 DSP blocks", ours["dsps"], at_most=0)
    ours, direct = (placed(design) for design in DESIGNS)
    yield Figure("iCE40 logic cells", ours["cells"], direct["cells"], at_most=1)
    yield Figure("iCE40 block RAM", ours["brams"], direct["brams"], at_most=1)
    yield Figure("iCE40 MHz, median of three placements", ours["mhz"], direct["mhz"], at_least=1)
