"""The strategies of `sluice tune` on six problems. Each result is in Verilator's clocks, beside the exhaustive one."""

from collections.abc import Iterator

from bench.designs import Design
from bench.figures import Figure
from command import sluice

PROBLEMS = [
    (Design("sobel", {"W": 200, "H": 150}, "tile(out, x, 64, y, ?); parallel(out, 3)"), None),
    (Design("gauss3", {"W": 400, "H": 100}, "tile(out, x, ?, y, 50)"), 11500),
    (Design("rotate", {"W": 120, "H": 75}, "tile(out, x, ?, y, ?)"), 26000),
    (Design("box_blur", {"W": 130, "H": 70}, "tile(out, x, ?, y, ?); parallel(out, 2)"), None),
    (Design("gauss3", {"W": 300, "H": 90}, "tile(out, x, ?, y, ?); vectorize(out, x, 8)"), 15000),
    (Design("gemm", {"M": 44, "N": 52, "K": 36}, "tile(C, j, ?, i, ?, k, ?); systolic(C, j, 4, i, 4)"), 90000),
]


def compare(problem: Design, max_bits: int | None) -> Iterator[Figure]:
    words = [*problem.words(), *([f"--max-bits={max_bits}"] if max_bits else [])]
    best = sluice("tune", *words, "--strategy", "exhaustive")
    yield Figure(f"{problem}: exhaustive clocks", best["cycles"])
    yield Figure("  exhaustive: estimates", best["estimates"])
    for strategy in ("patt", "anneal", "simplex"):
        found = sluice("tune", *words, "--strategy", strategy)
        is_judged = strategy == "patt"
        yield Figure(f"  {strategy}: clocks", found["cycles"], best["cycles"], at_most=1.01 if is_judged else None)
        yield Figure(f"  {strategy}: estimates", found["estimates"])
        yield Figure(f"  {strategy}: simulations", found["simulations"], at_most=10 if is_judged else None)
    plain = sluice("run", *(word.replace("?", "32") for word in problem.words()))
    is_over = max_bits is not None and plain["on_chip_bits"] > max_bits
    yield Figure("  32 for each size: clocks" + ", but over the cap" * is_over, plain["cycles"], best["cycles"])


def measure() -> Iterator[Figure]:
    for problem, max_bits in PROBLEMS:
        yield from compare(problem, max_bits)
