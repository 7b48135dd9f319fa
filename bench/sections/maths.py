"""The maths operators, each in a kernel that streams through it alone (docs/floats.md)."""

from collections.abc import Iterator

from bench.figures import Figure
from command import sluice, write_kernel

LABELS = {"luts": "LUTs", "ffs": "flip-flops", "dsps": "DSP blocks"}


def measure() -> Iterator[Figure]:
    for name in "exp", "log", "sin", "cos", "tanh", "pow":
        second = "sl_input(p, b, f32, 1024);" if name == "pow" else ""
        call = f"{name}(a(x), b(x))" if second else f"{name}(a(x))"
        kernel = write_kernel(f"sl_input(p, a, f32, 1024); {second} sl_def(p, y(x) = {call}); sl_output(p, y, 1024);")
        area = sluice("synth", kernel, "--trust-framing")
        for key, label in LABELS.items():
            yield Figure(f"{name}: xc7 {label}", area[key])
        yield Figure(f"{name}: xc7 latency", sluice("build", kernel, "--trust-framing")["stages"][0]["depth"])
