"""What `sluice build` costs, compiling the kernel's C included. Targets of 1.1 mean "the same", given noise.
Peak memory is Sluice's own, without the C compiler's."""

from collections.abc import Iterator

from bench.cost import NOISE, least_milliseconds, milliseconds, peak_kilobytes
from bench.figures import Figure
from command import EXAMPLES, SLUICE, Word


def build(kernel: str, width: int, height: int) -> list[Word]:
    return [SLUICE, "build", EXAMPLES / f"{kernel}.c", "--set", f"W={width}", "--set", f"H={height}", "-o", width]


def measure() -> Iterator[Figure]:
    for kernel in ("gauss3", "harris"):
        verilate: list[Word] = ["verilator", "--cc", "--Mdir", kernel, "--no-skip-identical", f"1920/{kernel}.v"]
        small, large = build(kernel, 640, 480), build(kernel, 7680, 4320)
        full_hd, to_cpp, vga, huge = least_milliseconds(build(kernel, 1920, 1080), verilate, small, large)
        to_library = milliseconds([*verilate, "--build"])
        yield Figure(f"{kernel}: ms, beside verilator --cc", full_hd, to_cpp, at_most=1)
        yield Figure(f"{kernel}: ms, beside verilator --cc --build", full_hd, to_library, at_most=1)
        yield Figure(f"{kernel}: ms at 8K, beside VGA", huge, vga, at_most=NOISE)
        yield Figure(
            f"{kernel}: peak KB at 8K, beside VGA", peak_kilobytes(large), peak_kilobytes(small), at_most=NOISE
        )
