"""After synthesis, a design still passes the testbench that its source passes."""

import pytest

from command import EXAMPLES, sluice
from designs import EVERY_PORT, FAMILIES, netlist_verdict, verdict
from pins import build


@pytest.mark.parametrize("family", FAMILIES)
def test_every_port(family: str) -> None:
    build(EVERY_PORT, "--bus-bits", "32", "--addr-bits", "16")
    assert verdict("part") == netlist_verdict("part", family) == "PASS"


@pytest.mark.parametrize(
    ("name", "family", "words"),
    [
        ("harris", "xc7", ["--set", "W=70", "--set", "H=4"]),
        ("sgemm", "ice40", ["--set", "M=2", "--set", "N=3", "--set", "K=4", "--check"]),
    ],
)
def test_example(name: str, family: str, words: list[str]) -> None:
    sluice("build", EXAMPLES / f"{name}.c", *words)
    assert verdict(name) == netlist_verdict(name, family) == "PASS"


# The designs of docs/area.md, with its options, on a small picture. The first keeps its width.
MEASURED = [
    *(("gauss3", device, lanes) for device in ("xc7", "ice40-hx8k") for lanes in (1, 2, 4)),
    ("gauss3", "xc7", 16),
    *((name, "xc7", 1) for name in ("sobel", "conv5", "unsharp", "canny", "harris", "camera")),
]


@pytest.mark.parametrize(("name", "device", "lanes"), MEASURED)
def test_a_measured_design(name: str, device: str, lanes: int) -> None:
    schedule = ["--schedule", f"vectorize(out, x, {lanes})"] if lanes > 1 else []
    sizes = ["--set", f"W={1920 if (name, lanes) == ('gauss3', 1) else 64}", "--set", "H=4", "--full-testbench"]
    sluice("build", EXAMPLES / f"{name}.c", *sizes, "--trust-framing", "--device", device, *schedule)
    assert netlist_verdict(name, device.split("-")[0]) == "PASS"
