"""What `sluice build` costs, compiling the kernel's C included. Targets of 1.1 mean "the same", given noise.
Peak memory is Sluice's own, without the C compiler's."""

from collections.abc import Iterator

from bench.cost import NOISE, least_milliseconds, milliseconds, peak_kilobytes
from bench.figures import Figure
from command import EXAMPLES, SLUICE, Word, write_kernel


def build(kernel: str, width: int, height: int) -> list[Word]:
    return [SLUICE, "build", EXAMPLES / f"{kernel}.c", "--set", f"W={width}", "--set", f"H={height}", "-o", width]


CHAIN = """
#define U u[t - 1]
    sl_const(p, N, 20);
    sl_input(p, in, u8, 640, 480);
    sl_boundary(p, in, repeat_edge);
    sl_def(p, u[0](x, y) = in(x, y));
    for (int t = 1; t <= N; t++) {
        sl_let(p, t);
        sl_def(p, u[t](x, y) = u8(u16(U(x - 1, y)) + U(x + 1, y) + U(x, y - 1) + U(x, y + 1) >> 2));
        sl_boundary(p, u[t], repeat_edge, 640, 480);
    }
    sl_output(p, u[N], 640, 480);
"""


def measure() -> Iterator[Figure]:
    chain: list[Word] = [SLUICE, "build", write_kernel(CHAIN), "--set"]
    short, long = least_milliseconds([*chain, "N=20"], [*chain, "N=200"], rounds=3)
    yield Figure("a chain of 200 stencils: ms, beside 20", long, short, at_most=10 * NOISE)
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
