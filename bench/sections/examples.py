"""Every example at its own size, on xc7. KERNELS='harris conv5' chooses some."""

import os
from collections.abc import Iterator

from bench.figures import Figure
from bench.synthesis import synthesised
from command import EXAMPLES

LABELS = {"luts": "LUTs", "ffs": "flip-flops", "dsps": "DSP blocks", "brams": "block RAM, in 18 Kbit halves"}


def measure() -> Iterator[Figure]:
    kernels = [path.stem for path in sorted(EXAMPLES.glob("*.c")) if "SL_KERNEL(" in path.read_text()]
    for kernel in os.environ.get("KERNELS", "").split() or kernels:
        figures = synthesised(EXAMPLES / f"{kernel}.c")
        for key, label in LABELS.items():
            yield Figure(f"{kernel}: {label}", figures[key])
