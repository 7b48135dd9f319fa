"""The registers of approximation and of the checkers, seen from the pins."""

import re

import numpy as np
import pytest

from pins import INTERRUPT_ENABLE, INTERRUPT_MASTER, INTERRUPT_STATUS, OUT, Rig, build, rig_for

pytestmark = pytest.mark.slow

# ---- The level ----

COUNTING = """
    sl_input(p, in, u8, 4);
    sl_rdom(p, k, 0, 400);
    sl_def(p, out(x) = u16(0));
    sl_def(p, out(x) += u16(in(x)));
    sl_def(p, out(x) += u16(k >= 0));
    sl_approx(p, skip);
    sl_output(p, out, 4);"""
ITERATIONS = 1600


def run_frame(rig: Rig) -> tuple[int, int]:
    """Its clocks, and the iterations that it skipped."""
    rig.tick(20)
    begun = rig.clock
    rig.send("in", np.zeros(4, int))
    exact = sum(beat.data for beat in rig.receive("out", 4))
    return rig.clock - begun, ITERATIONS - exact


def test_the_pin_overrides_the_monitor_and_that_overrides_software() -> None:
    rig = rig_for(COUNTING, pauses=0)
    rig.write("approx_level", 16)
    rig.write("approx_irq_level", 28)
    skipped = [run_frame(rig)[1]]
    rig.write("approx_budget", 100000)
    skipped.append(run_frame(rig)[1])
    rig.inputs["approx_irq"] = 1
    skipped.append(run_frame(rig)[1])
    assert skipped == [pytest.approx(800, abs=80), 0, pytest.approx(1400, abs=60)]
    assert (rig.read("approx_taken"), rig.read("approx_total")) == (sum(skipped), 3 * ITERATIONS)


def test_the_monitor_meets_any_budget_that_level_31_does() -> None:
    rig = rig_for(COUNTING, pauses=0)
    rig.write("approx_level", 31)
    least = max(run_frame(rig)[0] for _ in range(4))
    for budget in [least + 5, least + 40, least + 100, 500, 900, 1500]:
        rig.write("approx_budget", budget)
        for _ in range(2):
            clocks, _ = run_frame(rig)
            assert budget - 200 < clocks <= budget
    rig.write("approx_budget", 1)
    assert run_frame(rig)[1] > 0.94 * ITERATIONS


# ---- Checkers ----

DIFFERENCE = """
    sl_input(p, a, f32, 3, 2);
    sl_def(p, out(x, y) = a(x, y) - 1.0f);
    sl_output(p, out, 3, 2);"""


def subtract(rig: Rig, rows: list[list[float]]) -> list[int]:
    """The site's counts, worst loss and first coordinates afterwards."""
    frame = np.array(rows, np.float32)
    finished = rig.read("frames")
    rig.send("a", frame)
    rig.expect("out", frame - 1)
    rig.await_frames(finished + 1)
    return [rig.read(f"check0.{part}") for part in ["cancellations", "absorptions", "worst_bits", "first0", "first1"]]


def test_an_event_interrupts_and_the_earliest_of_all_frames_is_kept() -> None:
    rig = rig_for(DIFFERENCE, "--check")
    rig.write(INTERRUPT_ENABLE, 8)
    rig.write(INTERRUPT_MASTER, 1)
    assert subtract(rig, [[3, 3, 1.25], [3, 3, 3]])[:3] == [0, 0, 2]
    assert not rig["irq"]
    assert subtract(rig, [[3, 3, 3], [1 + 2**-12, 3, 1e-9]]) == [1, 1, 12, 0, 1]
    assert rig["irq"]
    rig.write(INTERRUPT_STATUS, 8)
    rig.tick(2)
    assert not rig["irq"]
    rig.write("cancel_bits", 1)
    assert subtract(rig, [[3, 3, 1.25], [3, 1.25, 3]]) == [3, 1, 12, 2, 0]
    rig.write("clear_checks", 1)
    assert subtract(rig, [[3, 3, 3], [3, 1.25, 3]]) == [1, 0, 2, 1, 1]


@pytest.mark.parametrize("schedule", ["", "vectorize(out, x, 3)"])
def test_counters_saturate(schedule: str) -> None:
    interface = build(DIFFERENCE, "--check", "--schedule", schedule)
    verilog = OUT / "part.v"
    text, count = re.subn(r"(check0_absorptions <= checks_clear \? )33'd0", r"\g<1>33'hfffffff8", verilog.read_text())
    assert count == 1
    verilog.write_text(text)
    rig = Rig(interface)
    assert [subtract(rig, [[1e-9] * 3] * 2)[1] for _ in range(3)] == [2**32 - 2, 2**32 - 1, 2**32 - 1]
