"""The examples, and a design with every kind of port, in the Verilator and Yosys under $CURRENT_TOOLS."""

import os
import re
from pathlib import Path

import pytest

from command import EXAMPLES, call, first_on_path, sluice
from designs import EVERY_PORT
from pins import OUT, build

TOOLS = first_on_path(Path(os.environ["CURRENT_TOOLS"]) / "bin")


def check_tools(name: str, on_chip_bits: int) -> None:
    verilog = OUT / f"{name}.v"
    call("verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", verilog, env=TOOLS)
    script = f"read_verilog {verilog}; hierarchy -check -top {name}; proc; flatten; check -assert; stat -json"
    report = call("yosys", "-e", ".", "-p", script, env=TOOLS)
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
    call("yosys", "-q", "-p", f"read_verilog {OUT}/part.v; synth_ecp5 -top part; check -assert", env=TOOLS)
