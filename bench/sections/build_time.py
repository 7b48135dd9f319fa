"""What `sluice build` costs, compiling the kernel's C included. Targets of 1.1 mean "the same", given noise.
Peak memory is that of the largest process, which for a small kernel is the C compiler."""

from collections.abc import Iterator

from bench.cost import NOISE, cost_once, costs
from bench.figures import Figure
from command import EXAMPLES, SLUICE, Word


def build(kernel: str, width: int, height: int) -> list[Word]:
    return [SLUICE, "build", EXAMPLES / f"{kernel}.c", "--set", f"W={width}", "--set", f"H={height}", "-o", width]


def measure() -> Iterator[Figure]:
    for kernel in ("gauss3", "harris"):
        verilate: list[Word] = ["verilator", "--cc", "--Mdir", kernel, "--no-skip-identical", f"1920/{kernel}.v"]
        full_hd, to_cpp, vga, huge = costs(
            build(kernel, 1920, 1080), verilate, build(kernel, 640, 480), build(kernel, 7680, 4320)
        )
        to_library = cost_once([*verilate, "--build"])
        yield Figure(f"{kernel}: ms, beside verilator --cc", full_hd.milliseconds, to_cpp.milliseconds, at_most=1)
        yield Figure(
            f"{kernel}: ms, beside verilator --cc --build", full_hd.milliseconds, to_library.milliseconds, at_most=1
        )
        yield Figure(f"{kernel}: ms at 8K, beside VGA", huge.milliseconds, vga.milliseconds, at_most=NOISE)
        yield Figure(f"{kernel}: peak KB at 8K, beside VGA", huge.kilobytes, vga.kilobytes, at_most=NOISE)
