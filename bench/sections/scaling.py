"""Tiled designs with every extent ten times as large, beside the design at the first size. 1.1 means "the same"."""

from collections.abc import Iterator

from bench.cost import NOISE, least_milliseconds, peak_kilobytes
from bench.figures import Figure
from command import EXAMPLES, SLUICE, Word, sluice

PROBLEMS = {
    "gauss3": ({"W": 1920, "H": 1080}, "tile(out, x, 256, y, 128)"),
    "gemm": ({"M": 512, "N": 512, "K": 512}, "tile(C, j, 64, i, 64, k, 64); systolic(C, j, 16, i, 16)"),
}


def words(kernel: str, factor: int) -> list[Word]:
    sizes, schedule = PROBLEMS[kernel]
    settings = [f"--set={name}={size * factor}" for name, size in sizes.items()]
    return ["build", EXAMPLES / f"{kernel}.c", "--schedule", schedule, *settings]


def measure() -> Iterator[Figure]:
    for kernel in PROBLEMS:
        both = [words(kernel, 10), words(kernel, 1)]
        commands: list[list[Word]] = [[SLUICE, *one] for one in both]
        figures = {
            "on-chip bits": [sluice(*one)["on_chip_bits"] for one in both],
            "build ms": least_milliseconds(*commands, rounds=7),
            "build's peak KB": [peak_kilobytes(command, rounds=1) for command in commands],
        }
        for name, (large, small) in figures.items():
            yield Figure(f"{kernel}: {name}", large, small, at_most=NOISE)
