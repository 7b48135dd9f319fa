"""Seeded random designs, for measuring the estimator: an example or a test kernel, its sizes, a schedule and options.

Whoever changes the model compares it with the designs of the seed FITTED. Those of the seed JUDGED are only measured.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random

from command import EXAMPLES, ROOT

FITTED, JUDGED = 1, 2


@dataclass(frozen=True)
class Design:
    kernel: str
    sizes: dict[str, int]
    schedule: str | None = None
    options: tuple[str, ...] = ()  # that shape the hardware
    timing: tuple[str, ...] = ()  # that only `run` and `estimate` take

    def words(self) -> list[str]:
        example = EXAMPLES / f"{self.kernel}.c"
        path = example if example.exists() else ROOT / "tests/hardware/kernels" / example.name
        settings = [word for name, size in self.sizes.items() for word in ("--set", f"{name}={size}")]
        return [str(path), *settings, *([] if self.schedule is None else ["--schedule", self.schedule]), *self.options]

    def __str__(self) -> str:
        sizes = "x".join(str(size) for size in self.sizes.values())
        return " ".join(filter(None, [self.kernel, sizes, self.schedule, *self.options, *self.timing]))


def picture(dice: Random) -> dict[str, int]:
    return {"W": dice.randint(20, 400), "H": dice.randint(12, 160)}


def frames(dice: Random) -> tuple[str, ...]:
    return dice.choice([(), (), (), ("--frames", "2"), ("--frames", "5")])


def through_memory(dice: Random, kernel: str, sizes: dict[str, int], *directives: str) -> Design:
    bus = dice.choice([(), (), (), (), ("--bus-bits", "32"), ("--bus-bits", "64"), ("--max-burst", "4")])
    latency = dice.choice([(), (), (), ("--mem-latency", "10"), ("--mem-latency", "120")])
    return Design(kernel, sizes, "; ".join(filter(None, directives)), bus, latency + frames(dice))


def streamed_stencil(dice: Random) -> Design:
    kernel = dice.choice(["gauss3", "sobel", "box_blur", "conv5", "harris", "unsharp", "camera", "canny", "laplacian"])
    lanes = dice.choice([1, 1, 2, 3, 4] if kernel in ("gauss3", "sobel", "box_blur") else [1, 1, 2])
    return Design(kernel, picture(dice), f"vectorize(out, x, {lanes})", timing=frames(dice))


def streamed_stages(dice: Random) -> Design:
    small = {"W": dice.randint(8, 70), "H": dice.randint(6, 50)}
    cube = {name: dice.randint(5, 40) for name in "MNK"}
    choices: list[tuple[str, dict[str, int], str | None]] = [
        ("equalize", picture(dice), None),
        ("rotate", picture(dice), None),
        ("integral", picture(dice), None),
        ("kmeans", {**small, "K": dice.randint(3, 20)}, f"unroll(best, k, {dice.randint(1, 3)})"),
        ("gemm", cube, f"unroll(C, k, {dice.randint(1, 4)})"),
        ("gemm", cube, f"serial(C, k); systolic(C, j, {dice.randint(2, 5)})"),
        ("sgemm", cube, "serial(C, k)"),
        ("row_histograms", small, None),
        ("seams", small, None),
        ("torus", small, None),
        ("float_sums", {"H": dice.randint(65, 120)}, None),
    ]
    return Design(*dice.choice(choices), timing=frames(dice))


def tile(dice: Random) -> str:
    across = dice.choice([dice.randint(4, 40), dice.randint(16, 200), 32, 64])
    return f"tile(out, x, {across}, y, {dice.choice([dice.randint(1, 12), dice.randint(8, 64), 32])})"


def tiled_stencil(dice: Random) -> Design:
    kernel = dice.choice(["gauss3", "gauss3", "sobel", "box_blur", "conv5", "harris", "unsharp"])
    is_light = kernel in ("gauss3", "sobel", "box_blur")
    lanes = dice.choice([1, 1, 2, 4, 8, 16] if is_light else [1, 1, 2])
    copies = dice.choice([1, 1, 2, 3, 4] if is_light and lanes < 16 else [1])
    vectorize, parallel = f"vectorize(out, x, {lanes})", f"parallel(out, {copies})"
    return through_memory(dice, kernel, picture(dice), tile(dice), vectorize * (lanes > 1), parallel * (copies > 1))


def tiled_stages(dice: Random) -> Design:
    kernel = dice.choice(["rotate", "equalize", "laplacian", "torus", "kmeans", "integral"])
    sizes = {"W": dice.randint(20, 90), "H": dice.randint(12, 60), "K": 6} if kernel == "kmeans" else picture(dice)
    sizes |= {"LEVELS": 1} if kernel == "laplacian" else {}
    return through_memory(dice, kernel, sizes, tile(dice), "serial(best, k)" * (kernel == "kmeans"))


def tiled_product(dice: Random) -> Design:
    kernel = dice.choice(["gemm", "gemm", "gemm", "sgemm", "conv_layer", "min_plus"])
    a, b = (dice.randint(1, 2 if kernel == "sgemm" else 6) for _ in range(2))
    i, j, k = (dice.choice([dice.randint(6, 40), 16, 32]) for _ in range(3))
    if kernel == "conv_layer":
        sizes = {name: dice.randint(5, 20) for name in ("W", "H", "CI", "CO")}
        array = f"systolic(total, c, {a + 1}, x, {b})"
        return through_memory(dice, kernel, sizes, f"tile(out, c, {i}, x, {j // 2}, y, {k // 4})", array)
    sizes = {name: dice.randint(16, 90) for name in ("N" if kernel == "min_plus" else "MNK")}
    array = f"systolic(C, j, {a + 1}, i, {b})"
    return through_memory(dice, kernel, sizes, f"tile(C, j, {j}, i, {i}, k, {k})", array)


def large_frame(dice: Random) -> Design:
    """With too many tiles or rows for the model to visit them all."""
    kernel = dice.choice(["gauss3", "sobel", "box_blur", "rotate"])
    sizes = {"W": dice.randint(700, 2000), "H": dice.randint(400, 900)}
    lanes = "" if kernel == "rotate" else f"vectorize(out, x, {dice.choice([2, 4, 8, 16])})"
    strips = f"tile(out, x, {dice.randint(40, 400)})"
    tiles = strips if lanes and dice.choice([True, False, False]) else tile(dice)
    design = through_memory(dice, kernel, sizes, tiles, lanes, dice.choice(["", "", "parallel(out, 2)"]))
    return replace(design, timing=dice.choice([(), ("--mem-latency", "80")]))


def application(dice: Random) -> Design:
    grid = {name: dice.randint(6, 30) for name in "XYZ"}
    blocks = {"W": 8 * dice.randint(2, 8), "H": 8 * dice.randint(2, 6)}
    choices: list[tuple[str, dict[str, int], str | None]] = [
        ("heat", {**picture(dice), "STEPS": dice.randint(1, 2)}, None),
        ("fir_iq", {"N": 64 * dice.randint(4, 60), "TAPS": dice.choice([8, 16, 32])}, None),
        ("himeno", grid, f"tile(next, x, {dice.randint(5, 20)}, y, {dice.randint(4, 16)})"),
        ("jpeg", blocks, None),
        ("harris_float", picture(dice), None),
        ("stereo", {**picture(dice), "DISPARITIES": 4}, None),
    ]
    return Design(*dice.choice(choices), timing=frames(dice))


FAMILIES: list[Callable[[Random], Design]] = [
    streamed_stencil,
    tiled_stencil,
    tiled_product,
    streamed_stages,
    tiled_stages,
    tiled_stencil,
    large_frame,
    application,
]


def designs(seed: int) -> Iterator[Design]:
    """An endless run of designs, from each family in turn."""
    dice = Random(seed)
    return (family(dice) for family in cycle(FAMILIES))


def take(family: Callable[[Random], Design], seed: int, count: int) -> list[Design]:
    dice = Random(f"{family.__name__} {seed}")
    return [family(dice) for _ in range(count)]
