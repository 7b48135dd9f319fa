"""bench/kernels with no options, beside what an expert's design needs. KERNELS='shear mirror' chooses some."""

import os
import re
from collections.abc import Iterator

from bench.figures import Figure
from command import ROOT, sluice

# Less memory than this takes a block RAM all the same.
BLOCK_BITS = 18432
LABELS = {"cycles": "clocks", "bits": "bits of memory", "dsps": "DSP blocks", "luts": "LUTs"}


def measure() -> Iterator[Figure]:
    folder = ROOT / "bench/kernels"
    for name in os.environ.get("KERNELS", "").split() or sorted(path.stem for path in folder.glob("*.c")):
        kernel = folder / f"{name}.c"
        needs = kernel.read_text().partition("expert:")[2].partition("\n")[0]
        expert = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", needs)}
        expert["bits"] = max(expert["bits"], BLOCK_BITS // 2)
        run = sluice("run", kernel)
        ours = sluice("synth", kernel) | {"cycles": run["cycles"], "bits": run["on_chip_bits"]}
        for key, need in expert.items():
            yield Figure(f"{name}: {LABELS[key]}", ours[key], need, at_most=2)
