"""What it takes to choose by cost: a search for a pace, a tuning with no schedule, and builds of deep pyramids."""

import time
from collections.abc import Iterator

from bench.cost import NOISE, least_milliseconds
from bench.figures import Figure
from command import SLUICE, Word, sluice, write_kernel

MATCHING = """
    sl_input(p, now, u8, 320, 192);
    sl_input(p, old, u8, 320, 192);
    sl_boundary(p, old, repeat_edge);
    sl_rdom(p, i, 0, 16); sl_rdom(p, j, 0, 16); sl_rdom(p, u, 0, 16); sl_rdom(p, v, 0, 16);
    sl_def(p, cost(a, b, x, y) =
        sum(u16(absd(now(16 * x + i, 16 * y + j), old(16 * x + i + a - 8, 16 * y + j + b - 8)))));
    sl_def(p, out(x, y) = minimum(u32(cost(u, v, x, y)) << 8 | u32(16 * v + u)));
    sl_output(p, out, 20, 12);
"""
PRODUCTS = """
    sl_const(p, N, 1024);
    sl_input(p, A, i8, N, N); sl_input(p, B, i8, N, N); sl_input(p, C, i8, N, N);
    sl_rdom(p, k, 0, N); sl_rdom(p, l, 0, N);
    sl_def(p, T(j, i) = i8(sum(i32(A(k, i)) * B(j, k)) >> 10));
    sl_def(p, D(j, i) = sum(i32(T(l, i)) * C(j, l)));
    sl_output(p, D, N, N);
"""
# A pyramid for each of 16 shifts, and then the least of them.
PYRAMID = """
    sl_const(p, L, 7);
    sl_input(p, in, u8, 192, 320);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, k, 0, 16);
    sl_def(p, g[0](x, y, z) = absd(in(x, y), in(x + z, y)));
    for (int l = 1; l <= L; l++) {
        sl_let(p, l);
        sl_def(p, gy[l](x, y, z) = g[l - 1](x, 2 * y - 1, z) + g[l - 1](x, 2 * y + 2, z));
        sl_def(p, g[l](x, y, z) = gy[l](2 * x - 1, y, z) + gy[l](2 * x + 2, y, z));
        sl_boundary(p, g[l], repeat_edge, 192 >> l, 320 >> l, 16);
    }
    sl_def(p, o[L](x, y, z) = g[L](x, y, z));
    for (int l = L - 1; l >= 0; l--) {
        sl_let(p, l);
        sl_def(p, ox[l](x, y, z) = o[l + 1](x / 2 - 1 + 2 * (x % 2), y, z) + o[l + 1](x / 2, y, z));
        sl_def(p, o[l](x, y, z) = ox[l](x, y / 2 - 1 + 2 * (y % 2), z) + ox[l](x, y / 2, z) + g[l](x, y, z));
    }
    sl_def(p, out(x, y) = minimum(o[0](x, y, k)));
    sl_output(p, out, 192, 320);
"""


def measure() -> Iterator[Figure]:
    matching: list[Word] = [write_kernel(MATCHING, "matching"), "--max-cycles", 80000]
    start = time.monotonic()
    sluice("estimate", *matching)
    yield Figure("block matching at a pace: seconds to choose", time.monotonic() - start, at_most=10)
    yield Figure("block matching at a pace: clocks", sluice("run", *matching)["cycles"], at_most=80000)

    start = time.monotonic()
    tuned = sluice("tune", write_kernel(PRODUCTS, "products"), env={"SLUICE_CACHE": "empty-cache"})
    yield Figure("two products of 1,024 cubed: seconds to tune", time.monotonic() - start, at_most=60)
    yield Figure("two products: clocks, beside arrays of 16 x 16", tuned["cycles"], 2 * 1024**3 / 256, at_most=1.02)

    pyramid: list[Word] = [SLUICE, "build", write_kernel(PYRAMID, "pyramid"), "--set"]
    shallow, deep = least_milliseconds([*pyramid, "L=5"], [*pyramid, "L=7"], rounds=3)
    yield Figure("a pyramid of 7 levels: ms", deep, at_most=2000)
    yield Figure("a pyramid of 7 levels: ms, beside 5", deep, shallow, at_most=7 / 5 * NOISE)
