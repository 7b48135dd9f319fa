#!/usr/bin/python3
"""The host of the Himeno benchmark: sets up its grid, and feeds each sweep's pressure to the next.

Options that it does not know go to `sluice run`, as in: examples/himeno.py --sweeps 5 --stall 20
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
OPERATIONS = 34  # for each point


def write_problem(folder: Path, shape: tuple[int, int, int]) -> list[str]:
    """A uniform grid, with a pressure that starts as a parabola along z. Returns the bindings of the inputs."""
    bnd = np.zeros(shape)
    bnd[1:-1, 1:-1, 1:-1] = 1
    arrays = {"pressure": np.linspace(0, 1, shape[0])[:, None, None] ** 2, "bnd": bnd}
    coefficients = {"a0 a1 a2 c0 c1 c2": 1, "a3": 1 / 6, "b0 b1 b2 source": 0}
    arrays |= {name: np.array(value) for names, value in coefficients.items() for name in names.split()}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", np.broadcast_to(array, shape).astype(np.float32, order="C"))
    return [f"{name}={folder / name}.npy" for name in arrays]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, nargs=3, default=[64, 32, 32], metavar=("X", "Y", "Z"))
    parser.add_argument("--sweeps", type=int, default=3)
    parser.add_argument("--sluice", default=str(HERE.parent / "build" / "sluice"), help="the command")
    options, passed_on = parser.parse_known_args()
    x, y, z = options.size
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [options.sluice, "run", str(HERE / "himeno.c"), "--json", "-o", name, *passed_on]
        command += [*write_problem(folder, (z, y, x)), f"next={name}/next.npy", f"residual={name}/residual.npy"]
        for sweep in range(1, options.sweeps + 1):
            run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
            if run.returncode:
                return run.returncode
            line = f"sweep {sweep}: residual {np.load(folder / 'residual.npy')[0]:.6e}"
            if cycles := json.loads(run.stdout).get("cycles"):
                line += f", {cycles} clocks, {OPERATIONS * (x - 2) * (y - 2) * (z - 2) / cycles:.2f} operations a clock"
            print(line, flush=True)
            (folder / "next.npy").replace(folder / "pressure.npy")
    return 0


if __name__ == "__main__":
    sys.exit(main())
