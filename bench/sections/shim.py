"""Cycles that examples/picorv32.xml predicts, beside those of PicoRV32 in Verilator, whose outputs are checked."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.figures import Figure
from bench.picorv32 import core
from command import EXAMPLES, sluice

PICTURES = "gauss3 sobel box_blur conv5 harris canny unsharp camera laplacian equalize integral rotate"
KERNELS = {
    **{name: {"W": 48, "H": 32} for name in PICTURES.split()},
    "stereo": {"W": 48, "H": 8, "DISPARITIES": 16},
    "kmeans": {"W": 24, "H": 16},
    "gemm": {"M": 24, "N": 40, "K": 56},
    "conv_layer": {"W": 4, "H": 4, "CI": 32, "CO": 16},
    "sgemm": {"M": 8, "N": 8, "K": 56},
    "harris_float": {"W": 24, "H": 12},
    "himeno": {"X": 20, "Y": 4, "Z": 4},
}


def buffers(header: str, prefix: str) -> dict[str, np.ndarray]:
    """Random data in the shapes that a generated header gives its inputs or its outputs."""
    random = np.random.default_rng(1)
    arrays = {}
    for name, extents, kind, bits in re.findall(rf"\*   {prefix}_(\w+)\[(.*)\] of (\w)(\d+)", header):
        shape = [int(extent) for extent in extents.split("][")]
        dtype = f"{kind}{min(size for size in (1, 2, 4, 8) if 8 * size >= int(bits))}"
        values = random.uniform(-1, 1, shape) if kind == "f" else random.integers(0, 2 ** min(int(bits), 32), shape)
        arrays[name] = values.astype(dtype)
    return arrays


def clocks_on_the_core(name: str, kernel: list[str | Path]) -> int:
    sluice("build", *kernel, "--target", "cpu", "-o", ".")
    header = Path(f"{name}_cpu.h").read_text()
    inputs, outputs = buffers(header, "in"), buffers(header, "out")
    parameters = dict.fromkeys(re.findall(r" p_(\w+)", header), 20)
    for buffer, array in inputs.items():
        np.save(buffer, array)
    bindings = [f"{buffer}={buffer}.npy" for buffer in inputs | outputs] + [f"{k}={v}" for k, v in parameters.items()]
    sluice("run", *kernel, "--target", "reference", *bindings)

    places = {buffer: core.DATA + 0x8000 * i for i, buffer in enumerate(inputs | outputs)}
    arguments = [f"(void *){place}" for place in places.values()]
    arguments[len(inputs) : len(inputs)] = map(str, parameters.values())
    Path("main.c").write_text(
        f'#include <stdlib.h>\n#include "{name}_cpu.h"\n'
        f"int main(void) {{ MARK(); {name}_run({', '.join(arguments)}); MARK(); }}\n"
    )
    (start, end), memory = core.run(["main.c", f"{name}_cpu.c"], {places[k]: v.tobytes() for k, v in inputs.items()})
    for buffer in outputs:
        right = np.load(f"{buffer}.npy").tobytes()
        assert memory[places[buffer] :][: len(right)] == right, f"the core computed a wrong '{buffer}' in {name}"
    return end - start


def measure() -> Iterator[Figure]:
    for name, sizes in KERNELS.items():
        kernel: list[str | Path] = [EXAMPLES / f"{name}.c", "--schedule", ""]
        kernel += [word for size, value in sizes.items() for word in ("--set", f"{size}={value}")]
        estimate = sluice("estimate", *kernel, "--target", "cpu", "--shim", EXAMPLES / "picorv32.xml")["cycles"]
        yield Figure(name, estimate["typical"], clocks_on_the_core(name, kernel), at_least=0.9, at_most=1.1)
