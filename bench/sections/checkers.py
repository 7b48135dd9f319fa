"""What --check costs in hardware, on a tiled Himeno sweep and a streamed float Harris."""

from collections.abc import Iterator

from bench.figures import Figure
from command import EXAMPLES, Word, sluice

HIMENO: list[Word] = [EXAMPLES / "himeno.c", "--schedule", "tile(next, x, 64, y, 32)"]
HARRIS: list[Word] = [EXAMPLES / "harris_float.c", "--set", "W=64", "--set", "H=48"]


def measure() -> Iterator[Figure]:
    plain, checked = (sluice("run", *HARRIS, *more)["cycles"] for more in ([], ["--check"]))
    yield Figure("harris_float: further clocks", checked - plain, at_most=8)
    plain, checked = (sluice("synth", *HIMENO, *more)["luts"] for more in ([], ["--check"]))
    yield Figure("himeno: LUTs, checked beside plain", checked, plain, at_most=1.15)
