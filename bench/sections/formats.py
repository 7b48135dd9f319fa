"""Formats that the tuner picks, for less area and for more accuracy, and the pace of an exact sum (docs/formats.md)."""

import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import gmpy2
import numpy as np
from PIL import Image

from bench.figures import Figure
from command import EXAMPLES, IMAGES, Word, bound, sluice, write_kernel

ROOMY: list[Word] = ["--max-luts", "1000000", "--max-dsps", "10000"]
DOT = """sl_input(p, a, f32, 1048576); sl_input(p, b, f32, 1048576); sl_rdom(p, k, 0, 1048576);
         sl_def(p, out() = exact_sum(a(k) * b(k))); sl_output(p, out); sl_schedule(p, vectorize(out, k, 8));"""


def output(*words: Word, name: str = "out") -> np.ndarray:
    sluice("run", *words, f"{name}=output.npy", "--target", "reference")
    return np.load("output.npy").astype(float)


def luts(*words: Word) -> int:
    return sluice("synth", *words, *ROOMY)["luts"]


def grey(picture: Path) -> np.ndarray:
    return np.asarray(Image.open(picture).convert("L"))


def narrowed(name: str) -> Iterator[Figure]:
    kernel = EXAMPLES / f"{name}.c"
    tuned = sluice("tune", kernel, *bound(**{"in": grey(IMAGES / "camera.png")}), "--min-psnr", "60")
    yield Figure(f"{name}: dB on camera, tuned", tuned["psnr"], at_least=60)
    for picture in sorted(set(IMAGES.glob("*.png")) - {IMAGES / "camera.png"}):
        data = bound(**{"in": grey(picture)})
        own, narrow = output(kernel, *data), output(kernel, *data, "--formats", tuned["formats"])
        error = math.sqrt(np.mean((narrow - own) ** 2))
        yield Figure(f"{name}: dB on {picture.stem}", 20 * math.log10(np.ptp(own) / error), at_least=50)
    yield Figure(f"{name}: LUTs, beside f32", luts(kernel, "--formats", tuned["formats"]), luts(kernel), at_most=0.2)


def variance() -> Iterator[Figure]:
    kernel, picture = EXAMPLES / "variance.c", grey(IMAGES / "camera.png").astype(int)
    data = bound(**{"in": picture.astype(np.uint8)})
    exact = [gmpy2.mpfr(Fraction(int(len(c) * c @ c - c.sum() ** 2), len(c) ** 2), 256) for c in picture.T]

    def error(*words: Word) -> float:
        return float(
            max(abs(given - right) for given, right in zip(output(kernel, *data, *words).tolist(), exact, strict=True))
        )

    own = error()
    formats = sluice("tune", kernel, *data, "--max-error", str(own / 1e6))["formats"]
    yield Figure("variance: error in f32", own)
    yield Figure("variance: times less error, tuned", own / error("--formats", formats), at_least=1e6)
    yield Figure(
        "variance: LUTs, beside f64",
        luts(kernel, "--formats", formats),
        luts(kernel, "--formats", "*=f64"),
        at_most=0.5,
    )


def feynman_integral(count: int = 31) -> gmpy2.mpfr:
    """The kernel's sum in 256 bits, on the nodes and weights that it has as doubles."""
    places = [(n + 0.5) / count for n in range(count)]
    nodes = [u * u * u * (10 - 15 * u + 6 * u * u) for u in places]
    weights = [30 * u * u * (1 - u) * (1 - u) / count for u in places]
    with gmpy2.local_context(precision=256):
        s, t, mass, m1, m2 = map(gmpy2.mpfr, (3.999, -1.0, 1.0, 0.5, 2.0))
        total = gmpy2.mpfr(0)
        for a, b, c in np.ndindex(count, count, count):
            x = gmpy2.mpfr(nodes[a])
            y = (1 - x) * nodes[b]
            near = 1 - x - y
            z = near * nodes[c]
            rest = near - z
            d = -x * y * s - t * z * rest + (x + y) * mass**2 + rest * near * m1**2 + z * near * m2**2
            total += (1 - x) * near * weights[a] * weights[b] * weights[c] / d**2
        return total


def feynman() -> Iterator[Figure]:
    """Its f64 output hides any gain beyond its last place. So a copy gives out only what lies below that."""
    kernel, exact = EXAMPLES / "feynman.c", feynman_integral()
    nearest, unit = float(exact), math.ulp(float(exact))
    rest = Path("rest.c")
    rest.write_text(kernel.read_text().replace("sum(planes(i)))", f"sum(planes(i)) - {nearest!r})"))
    own = float(abs(float(output(kernel, name="integral")) - exact))
    yield Figure("feynman: last places of error in f64", own / unit)
    widest = luts(kernel, "--formats", "*=f128")
    for name, source, right, limit in [
        ("feynman", kernel, exact, unit / 2),
        ("its rest", rest, exact - nearest, own / 1e6),
    ]:
        formats = sluice("tune", source, *ROOMY, "--max-error", str(limit))["formats"]
        error = float(abs(float(output(source, "--formats", formats, name="integral")) - right))
        yield Figure(f"{name}: last places of error, tuned", error / unit, at_most=0.5)
        yield Figure(f"{name}: times less error", own / error, at_least=1e6 if source is rest else None)
        yield Figure(f"{name}: LUTs, beside f128", luts(source, "--formats", formats), widest, at_most=0.5)


def dot() -> Iterator[Figure]:
    dice = np.random.default_rng(1)
    a, b = (dice.standard_normal((2, 1 << 20)) * 10.0 ** dice.integers(-9, 9, (2, 1 << 20))).astype(np.float32)
    kernel = write_kernel(DOT, "dot")
    cycles = sluice("run", kernel, *bound(a=a, b=b), "out=out.npy")["cycles"]
    yield Figure("exact dot product: terms a clock", a.size / cycles, at_least=7.99)
    yield Figure(
        "exact dot product: difference from math.fsum",
        abs(float(np.load("out.npy") - np.float32(math.fsum((a * b).tolist())))),
        at_most=0,
    )
    yield Figure("exact dot product: LUTs", luts(kernel))


def measure() -> Iterator[Figure]:
    yield from dot()
    yield from variance()
    for name in ("harris_float", "bilateral"):
        yield from narrowed(name)
    yield from feynman()
