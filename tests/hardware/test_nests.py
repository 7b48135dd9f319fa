"""Loop nests in simulated hardware. `run` compares each with the interpreter, and with the natively compiled C."""

import shlex

import pytest

from command import ROOT, SLUICE, call, sluice

NESTS = ROOT / "tests/hardware/nests/nests.c"
CASES = [
    # The function, further words, and the most clocks for an iteration.
    ("solve", "n=40", 1.3),
    ("spread", "n=120", 1.5),
    ("smooth", "steps=9 h=60 w=64 --max-bits 100000 --schedule 'tile(smooth, t, 4, y, 8); vectorize(smooth, x, 4)'", 0.2),
    ("widest", "n=96 --max-bits 60000", 1.3),
    ("widest", "n=48 --schedule 'vectorize(widest, to, 8)'", 0.2),
    ("tangle", "n=200", 30),
    ("mirror", "n=40 --max-bits 40000", 70),
]


@pytest.mark.slow
@pytest.mark.parametrize(("function", "flags", "most"), CASES)
def test_a_nest_is_right_and_keeps_its_pace(function: str, flags: str, most: float) -> None:
    words = ["run", NESTS, "--top", function, "--verify", *shlex.split(flags)]
    figures = sluice(*words)
    assert figures["match"]
    assert figures["cycles"] <= most * figures["iterations"]
    assert sluice(*words, "--stall", "50", "--misalign")["match"]


def test_subscripts_that_run_backwards_stay_linear() -> None:
    assert "reads next(i, -i + (n - 1))" in call(SLUICE, "build", NESTS, "--top", "tangle", "n=9", "--dump", "plan")
