"""Microseconds of processor time for a kernel's C with --check, beside the same C without it."""

from collections.abc import Iterator

from bench.figures import Figure
from command import EXAMPLES, sluice

# Each kernel, with a schedule that also gives the unchecked reductions vector lanes.
KERNELS = {"himeno": "vectorize(columns, x, 64)", "feynman": "vectorize(lines, a, 28)"}
TRIES = 2


def microseconds(name: str, *words: str, is_portable: bool = False) -> float:
    environment = {"SLUICE_NO_AVX2": "1"} if is_portable else {}
    runs = [sluice("run", EXAMPLES / f"{name}.c", "--target", "cpu", *words, env=environment) for _ in range(TRIES)]
    return 1e6 * min(run["processor_seconds"] for run in runs)


def measure() -> Iterator[Figure]:
    for name, lanes in KERNELS.items():
        plain, checked = microseconds(name), microseconds(name, "--check")
        yield Figure(f"{name}, 16 exponents at a time", checked, plain, at_most=2)
        yield Figure(f"{name}, one at a time", microseconds(name, "--check", is_portable=True), plain)
        yield Figure(f"{name}, 16 at a time, beside vectorize", checked, microseconds(name, "--schedule", lanes))
