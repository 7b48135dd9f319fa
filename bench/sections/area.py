"""The generated 1080p gauss3, beside bench/gauss3.v, which was model-written directly in Verilog."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from bench.figures import Figure
from command import EXAMPLES, ROOT, sluice

DESIGNS = [EXAMPLES / "gauss3.c", ROOT / "bench/gauss3.v"]


def placed(design: Path) -> dict[str, Any]:
    placements = [sluice("synth", design, "--device", "ice40-hx8k", "--seed", seed) for seed in (1, 2, 3)]
    return {**placements[0], "mhz": median(placement["mhz"] for placement in placements)}


def measure() -> Iterator[Figure]:
    ours, direct = (sluice("synth", design) for design in DESIGNS)
    yield Figure("xc7 LUTs", ours["luts"], direct["luts"], at_most=1.5)
    yield Figure("xc7 flip-flops", ours["ffs"], direct["ffs"])
    yield Figure("xc7 block RAM, in 18 Kbit halves", ours["brams"], direct["brams"], at_most=1)
    yield Figure("xc7 DSP blocks", ours["dsps"], at_most=0)
    ours, direct = (placed(design) for design in DESIGNS)
    yield Figure("iCE40 logic cells", ours["cells"], direct["cells"], at_most=1.5)
    yield Figure("iCE40 block RAM", ours["brams"], direct["brams"], at_most=1)
    yield Figure("iCE40 MHz, median of three placements", ours["mhz"], direct["mhz"], at_least=0.75)
