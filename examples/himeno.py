#!/usr/bin/python3
"""The host of the Himeno benchmark: sets up its grid, and feeds each sweep's pressure to the next.

The roofline is the pace at which the bus can read each input once. Operations are counted at every point of the grid,
since the kernel computes the faces too, and masks them.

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
BYTES_READ = 13 * 4  # for each point: its pressure and twelve coefficients. Writes have a channel of their own.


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


def speed(run: dict[str, int], points: int, bus_bits: int) -> str:
    """What `sluice run` measured of a sweep, in the benchmark's terms."""
    if "cycles" not in run:
        return ""
    pace = OPERATIONS * points / run["cycles"]
    text = f", {run['cycles']} clocks, {pace:.2f} operations a clock"
    if "bytes_read" in run:
        roofline = OPERATIONS * (bus_bits / 8) / BYTES_READ
        text += f", {pace / roofline:.1%} of the memory roofline of {roofline:.2f}"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, nargs=3, default=[64, 32, 32], metavar=("X", "Y", "Z"))
    parser.add_argument("--sweeps", type=int, default=3)
    parser.add_argument("--schedule", default="tile(next, x, 64, y, 32)")
    parser.add_argument("--bus-bits", type=int, default=128)
    parser.add_argument("--sluice", default=str(HERE.parent / "build" / "sluice"), help="the command")
    options, passed_on = parser.parse_known_args()
    x, y, z = options.size
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [options.sluice, "run", str(HERE / "himeno.c"), "--json", "-o", name, *passed_on]
        command += ["--schedule", options.schedule, "--bus-bits", str(options.bus_bits)]
        command += [*write_problem(folder, (z, y, x)), f"next={name}/next.npy", f"residual={name}/residual.npy"]
        for sweep in range(1, options.sweeps + 1):
            run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
            if run.returncode:
                return run.returncode
            residual = np.load(folder / "residual.npy")[0]
            figures = speed(json.loads(run.stdout), x * y * z, options.bus_bits)
            print(f"sweep {sweep}: residual {residual:.6e}{figures}", flush=True)
            (folder / "next.npy").replace(folder / "pressure.npy")
    return 0


if __name__ == "__main__":
    sys.exit(main())
