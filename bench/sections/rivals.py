"""Five examples on xc7, beside other designs of the same job. docs/performance.md gives their sources."""

from collections.abc import Iterator

from bench.figures import Figure
from command import EXAMPLES, sluice

# The example and its options; the other design's LUTs, and its block RAM in 18 Kbit halves.
RIVALS = [
    (["scaler.c"], 1340, 2),
    (["remap.c"], 1593, 64),
    (["median.c"], 5860, 5),
    (["sgm.c"], 19102, 205),
    (["fft.c"], 3503, 11),
]


def measure() -> Iterator[Figure]:
    for (name, *options), luts, brams in RIVALS:
        ours = sluice("synth", EXAMPLES / name, *options)
        yield Figure(f"{name}: LUTs", ours["luts"], luts, at_most=1)
        yield Figure(f"{name}: block RAM, in 18 Kbit halves", ours["brams"], brams, at_most=1)
        yield Figure(f"{name}: DSP blocks", ours["dsps"])
