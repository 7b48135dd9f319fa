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
