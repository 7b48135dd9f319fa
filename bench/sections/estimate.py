"""`sluice estimate` beside Verilator, on designs that the model was not fitted on; and its time as the frame grows."""

from collections.abc import Iterator
from itertools import islice
from statistics import mean

from bench.cost import NOISE, least_milliseconds
from bench.designs import JUDGED, designs
from bench.figures import Figure
from command import EXAMPLES, SLUICE, Word, sluice

COUNT = 112
SHORTEST = 1000  # a shorter run is judged as if it took this many clocks
GROWING = {
    "gauss3 in tiles": ("gauss3", "tile(out, x, 64, y, 32)", "WH", 2000),
    "gemm": ("gemm", "tile(C, j, 32, i, 32, k, 32); systolic(C, j, 4, i, 4)", "MNK", 512),
}


def errors() -> Iterator[Figure]:
    percent: list[tuple[float, str]] = []
    wrong_bits = 0
    for design in islice(designs(JUDGED), COUNT):
        real, guess = (sluice(command, *design.words(), *design.timing) for command in ("run", "estimate"))
        percent.append((100 * abs(guess["cycles"] - real["cycles"]) / max(real["cycles"], SHORTEST), str(design)))
        wrong_bits += guess["on_chip_bits"] != real["on_chip_bits"]
    yield Figure("designs", len(percent), at_least=100)
    yield Figure("cycles: mean error, %", mean(error for error, _ in percent), at_most=2)
    yield Figure("cycles: worst error, %", max(percent)[0], at_most=5)
    yield Figure("designs whose memory bits are not the build's", wrong_bits, at_most=0)
    for error, name in sorted(percent, reverse=True)[:3]:
        yield Figure(f"  {name}", error)


def growth() -> Iterator[Figure]:
    for name, (kernel, schedule, extents, size) in GROWING.items():
        command: list[Word] = [SLUICE, "estimate", EXAMPLES / f"{kernel}.c", "--schedule", schedule]
        small, large = least_milliseconds(
            *([*command, *(f"--set={extent}={size * scale}" for extent in extents)] for scale in (1, 10)), rounds=7
        )
        yield Figure(f"{name}: ms at ten times each extent, and before", large, small, at_most=NOISE)


def measure() -> Iterator[Figure]:
    yield from errors()
    yield from growth()
