"""The 1080p gauss3 at several pixels a clock, beside the figures recorded for other generators (docs/area.md)."""

from collections.abc import Iterator

from bench.figures import Figure
from bench.synthesis import placed, synthesised
from command import EXAMPLES

GAUSS3 = EXAMPLES / "gauss3.c"
# By pixels a clock: the generator, its xc7 LUTs, and its iCE40 cells and MHz.
PEERS = {
    1: [("Aetherling", 167, 357, 175), ("Halide-to-Hardware", 689, 1025, 114)],
    2: [("Aetherling", 226, 507, 168)],
    4: [("Aetherling", 386, 839, 166)],
}


def vectorised(lanes: int) -> list[str]:
    return ["--schedule", f"vectorize(out, x, {lanes})"]


def measure() -> Iterator[Figure]:
    luts = {lanes: synthesised(GAUSS3, *vectorised(lanes))["luts"] for lanes in [*PEERS, 16]}
    for lanes, peers in PEERS.items():
        ours = placed(GAUSS3, *vectorised(lanes))
        for peer, their_luts, their_cells, their_mhz in peers:
            yield Figure(f"{lanes} a clock, {peer}: xc7 LUTs", luts[lanes], their_luts, at_most=1)
            yield Figure(f"{lanes} a clock, {peer}: iCE40 cells", ours["cells"], their_cells)
            yield Figure(f"{lanes} a clock, {peer}: iCE40 MHz", ours["mhz"], their_mhz, at_least=1)
    yield Figure("xc7 LUTs a pixel at 16 a clock, beside at 4", luts[16] / 16, luts[4] / 4, at_most=1)
