"""What surrounds a design of loop nests: its buffer that is changed in place, its count and its result."""

import json
from pathlib import Path

import numpy as np
import pytest

from command import ROOT, SLUICE, call, sluice
from hardware import OUT

pytestmark = pytest.mark.slow
SMOOTH = ROOT / "tests/hardware/hosts/smooth.c"


def test_each_frame_starts_from_the_file() -> None:
    before = np.arange(-4, 5, dtype=np.int16)
    np.save("a.npy", before)
    words = ["a=a.npy", "a.out=0.npy,1.npy,2.npy", "steps=2,-1,1", "--frames", "3", "--stall", "30", "--misalign"]
    answer = sluice("run", SMOOTH, *words)
    for frame, right in enumerate([before.cumsum().cumsum(), before, before.cumsum()]):
        np.testing.assert_array_equal(np.load(f"{frame}.npy"), right)
    assert (answer["returned"], answer["iterations"]) == (before.cumsum().cumsum().sum(), 2 * 8 + 9)


def test_a_count_is_signed_and_clamped() -> None:
    assert sluice("run", SMOOTH, "--host", SMOOTH.with_name("smooth_steps.c"))["cycles"] > 0


def test_the_interface_and_the_testbench() -> None:
    assert "a: input and output of i16" in call(SLUICE, "build", SMOOTH)
    interface = json.loads((OUT / "smooth.json").read_text())
    assert [(buffer["name"], buffer["result"]) for buffer in interface["buffers"]] == [("a", "a.out")]
    (steps,) = (register for register in interface["registers"] if register["name"] == "steps")
    assert (steps["minimum"], steps["maximum"], steps["reset"]) == (-5, 900, "0x2")
    call("iverilog", "-o", "bench", OUT / "smooth_tb.v", OUT / "smooth.v")
    assert call("vvp", "-n", "bench").startswith("PASS\n")


def test_the_report_draws_the_loops() -> None:
    sluice("report", SMOOTH, "n=20")
    page = Path("sluice-out/smooth.html").read_text()
    assert "line 12, for t, i" in page
    assert page.count('<path class="buffered"') == 3
