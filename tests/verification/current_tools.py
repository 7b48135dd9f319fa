"""Lints, simulates and synthesises designs with the tools under $CURRENT_TOOLS."""

import os
import re
from pathlib import Path

import pytest

from command import EXAMPLES, ROOT, call, first_on_path, sluice
from designs import EVERY_PORT, FAMILIES, netlist_verdict, verdict
from pins import OUT, build

SMALL = ["--set", "W=70", "--set", "H=9"]


@pytest.fixture(autouse=True)
def current_tools(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", first_on_path(Path(os.environ["CURRENT_TOOLS"]) / "bin")["PATH"])


def check_tools(name: str, on_chip_bits: int) -> None:
    verilog = OUT / f"{name}.v"
    call("verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", verilog)
    script = f"read_verilog {verilog}; hierarchy -check -top {name}; proc; flatten; check -assert; stat -json"
    report = call("yosys", "-e", ".", "-p", script)
    assert int(re.findall(r'"num_memory_bits": +(\d+)', report)[-1]) == on_chip_bits


@pytest.mark.parametrize("kernel", sorted(EXAMPLES.glob("*.c")), ids=lambda path: path.stem)
def test_example(kernel: Path) -> None:
    if "SL_KERNEL" not in kernel.read_text():
        pytest.skip("a host program")
    built = sluice("build", kernel)
    check_tools(built["kernel"], built["on_chip_bits"])


def test_checkers_and_the_monitor() -> None:
    interface = build(
        """sl_input(p, in, f32, 99, 2);
           sl_rdom(p, k, 0, 99);
           sl_def(p, out(y) = 0.0f);
           sl_def(p, out(y) += in(k, y));
           sl_approx(p, skip);
           sl_output(p, out, 2);""",
        "--check",
    )
    check_tools("part", interface["on_chip_bits"])


def test_every_port_is_synthesised() -> None:
    check_tools("part", build(EVERY_PORT)["on_chip_bits"])
    call("yosys", "-q", "-p", f"read_verilog {OUT}/part.v; synth_ecp5 -top part; check -assert")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_netlist_passes_the_testbench(family: str) -> None:
    build(EVERY_PORT, "--bus-bits", "32", "--addr-bits", "16")
    assert verdict("part") == netlist_verdict("part", family) == "PASS"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("harris", [*SMALL, "--stall", "30", "--frames", "2", "--verify"]),
        ("gauss3", [*SMALL, "--trace", "--toggles"]),
        ("sobel", [*SMALL, "--schedule", "tile(out, x, 32, y, 4); vectorize(out, x, 4)", "--stall", "30"]),
        ("sgemm", ["--set", "M=2", "--set", "N=3", "--set", "K=4", "--check"]),
        ("sobel", [f"in={EXAMPLES}/images/camera.png"]),
    ],
    ids=["stalls", "waveform", "tiles", "checkers", "photograph"],
)
def test_simulation_matches_the_interpreter(name: str, words: list[str]) -> None:
    answer = sluice("run", EXAMPLES / f"{name}.c", *words)
    assert answer["match"]
    assert answer["cycles"] > 0


@pytest.mark.parametrize(("device", "brams"), [("xc7", 2), ("ice40-hx8k", 8)])
@pytest.mark.parametrize("design", [EXAMPLES / "gauss3.c", ROOT / "bench/gauss3.v"], ids=["generated", "direct"])
def test_synthesis_is_counted(design: Path, device: str, brams: int) -> None:
    answer = sluice("synth", design, "--device", device)
    assert 80 < answer["luts"] < 300
    assert 150 < answer["ffs"] < 300
    assert answer["brams"] == brams
    assert device == "xc7" or answer["mhz"] > 100
