"""Exports kernels as Halide generators, imports them again, and compares. `make fuzz-halide` runs it on drawn ones."""

import os
import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from command import ROOT, SLUICE, call, sluice

REALS = [0.0, -0.0, 1e-40, np.inf, -np.inf, np.nan, 3e38, 0.5]


def awkward_data(rng: np.random.Generator, kind: str, bits: int, shape: list[int]) -> NDArray:
    dtype = np.dtype(f"{kind}{max(1, 1 << (bits - 1).bit_length() >> 3)}")
    if kind == "f":
        return np.where(rng.random(shape) < 0.1, rng.choice(REALS, shape), rng.normal(0, 4, shape)).astype(dtype)
    low, high = (0, 2**bits - 1) if kind == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    ends = np.array([low, high, max(low, -1)], dtype)
    return np.where(rng.random(shape) < 0.3, rng.choice(ends, shape), rng.integers(low, high, shape, dtype, True))


def export(kernel: Path, settings: list[str]) -> tuple[str, list[str], list[str]]:
    """Leaves NAME.cpp and data for its inputs. Returns NAME, the bindings of those, and the outputs."""
    listing = call(SLUICE, "build", kernel, *settings, "--target", "halide", "--dump=algorithm", "-o", ".")
    name = re.findall(r"^kernel (\w+)", listing, re.MULTILINE)[0]
    text = Path(f"{name}.cpp").read_text()
    rng = np.random.default_rng(1)
    bindings = []
    for port, kind, bits in re.findall(r"^input (\w+): ([uif])(\d+)", listing, re.MULTILINE):
        member = re.findall(rf'(\w+)\{{"{port}"\}}', text)[0]
        extents = re.findall(rf" {member}\.dim\([^;]*set_estimate\(0,\s+(\d+)\)", text)
        np.save(f"{name}_{port}.npy", awkward_data(rng, kind, int(bits), [int(n) for n in reversed(extents)]))
        bindings.append(f"{port}={name}_{port}.npy")
    return name, bindings, re.findall(r"^output (\w+):", listing, re.MULTILINE)


def round_trips(kernels: dict[Path, list[str]]) -> list[str]:
    """The faults of some kernels, each with its --set options. One file includes all, so they compile together."""
    exports = {kernel: export(kernel, settings) for kernel, settings in kernels.items()}
    Path("all.cpp").write_text("".join(f'#include "{name}.cpp"\n' for name, _, _ in exports.values()))
    faults = []
    for kernel, (name, inputs, outputs) in exports.items():
        common = ["--target", "reference", *inputs]
        sluice("run", kernel, *kernels[kernel], *common, *(f"{port}={port}_c.npy" for port in outputs))
        try:
            answer = sluice(
                "run", "all.cpp", "--generator", name, *common, *(f"{port}={port}_halide.npy" for port in outputs)
            )
            # Halide must need no help with what it leaves undefined.
            assert answer["halide"]["agreement"] == "exact" or re.search(
                r"\b(exp|log|pow|sin|cos|tanh)\(", kernel.read_text()
            )
            for port in outputs:
                np.testing.assert_array_equal(np.load(f"{port}_halide.npy"), np.load(f"{port}_c.npy"))
        except AssertionError as error:
            faults.append(f"{kernel}: {error}")
    return faults


def drawn_kernel(seed: int) -> Path:
    sys.path.insert(0, str(ROOT / "tests/fuzz"))
    from cases import draw_case
    from dice import Dice
    from features import Menu

    path = Path(f"drawn{seed}.c")
    path.write_text(
        draw_case(Dice(random.Random(seed), {}, {}), Menu(False)).source.replace(
            "SL_KERNEL(fuzzed,", f"SL_KERNEL({path.stem},"
        )
    )
    return path


def main(first: int, count: int) -> int:
    os.chdir(tempfile.mkdtemp(prefix="sluice-round-trip-"))
    faults = round_trips({drawn_kernel(seed): [] for seed in range(first, first + count)})
    print(*faults, f"{count - len(faults)} of {count} kernels came back the same; they are in {Path.cwd()}", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
