"""Designs whose data decides their work, as the clocks that their busiest port needs beside those that they take."""

from collections.abc import Iterator

import numpy as np

from bench.figures import Figure
from command import EXAMPLES, IMAGES, bound, sluice, write_kernel

ROWS = """sl_input(p, table, f32, 32, 1000000);
          sl_input(p, id, u32, 256);
          sl_def(p, out(c, n) = table(c, id(n) % 1000000));
          sl_output(p, out, 32, 256);"""
SPARSE = """sl_input(p, start, i32, 16385);
            sl_input(p, column, i32, 262144); sl_boundary(p, column, repeat_edge);
            sl_input(p, value, f32, 262144); sl_boundary(p, value, repeat_edge);
            sl_input(p, x, f32, 16384); sl_boundary(p, x, repeat_edge);
            sl_rdom(p, e, 0, 128);
            sl_def(p, y(i) = sum(start(i) + e < start(i + 1) ? value(start(i) + e) * x(column(start(i) + e)) : 0.0f));
            sl_output(p, y, 16384);"""


def measure() -> Iterator[Figure]:
    random = np.random.default_rng(1)
    yield Figure("256 rows of a table", 256 * 32, sluice("run", write_kernel(ROWS))["cycles"], at_least=0.9)

    start = np.cumsum([0, *random.multinomial(262144, np.full(16384, 1 / 16384))]).astype(np.int32)
    files = bound(start=start, column=random.integers(0, 16384, 262144, np.int32))
    words = -(-4 * (16385 + 2 * 262144 + 16384) // 16)
    yield Figure("sparse product", words, sluice("run", write_kernel(SPARSE), *files)["cycles"], at_least=0.9)

    for name in ("fast", "jpeg_encoder"):
        cycles = sluice("run", EXAMPLES / f"{name}.c", f"in={IMAGES / 'camera.png'}")["cycles"]
        yield Figure(name, 512 * 512, cycles, at_least=0.9)
