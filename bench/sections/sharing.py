"""Operators that are shared in spare clocks, and adders that the rows of a matrix share (docs/area.md)."""

from collections.abc import Iterator

from bench.figures import Figure
from command import EXAMPLES, ROOT, Word, sluice

DA4ML_LUTS = 4271  # recorded for the same matrix, with no ports and no registers


def measure() -> Iterator[Figure]:
    harris: list[Word] = [EXAMPLES / "harris_float.c", "--set", "W=64", "--set", "H=48", "--max-cycles", "29000"]
    yield Figure("harris_float at 8 clocks a pixel: clocks", sluice("run", *harris)["cycles"], at_most=29000)
    yield Figure("  xc7 LUTs", sluice("synth", *harris)["luts"], at_most=6000)
    fir = sluice("synth", EXAMPLES / "fir_iq.c")
    yield Figure("fir_iq: xc7 DSP blocks", fir["dsps"], at_most=16)
    yield Figure("  xc7 LUTs", fir["luts"])
    matrix = sluice("synth", ROOT / "bench/constant_matrix.c", "--schedule", "unroll(out, k)")
    yield Figure("A constant matrix, beside da4ml: xc7 LUTs", matrix["luts"], DA4ML_LUTS, at_most=1)
