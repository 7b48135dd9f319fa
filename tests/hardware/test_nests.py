"""Loop nests in simulated hardware. `run` compares each with the interpreter, and with the natively compiled C."""

import shlex
from pathlib import Path

import pytest

from command import ROOT, SLUICE, call, refused, sluice

NESTS = ROOT / "tests/hardware/nests/nests.c"
SKIPS = ROOT / "tests/hardware/nests/skips.c"
CASES = [
    # The function, further words, and the most clocks for an iteration.
    ("solve", "n=40", 1.3),
    ("spread", "n=120", 1.5),
    (
        "smooth",
        "steps=9 h=60 w=64 --max-bits 100000 --schedule 'tile(smooth, t, 4, y, 8); vectorize(smooth, x, 4)'",
        0.2,
    ),
    ("widest", "n=96 --max-bits 60000", 1.3),
    ("widest", "n=48 --schedule 'vectorize(widest, to, 8)'", 0.2),
    ("spread", "n=128 --schedule 'tile(spread, y, 16, x, 16); parallel(spread, 4)'", 1.2),
    ("tangle", "n=200", 30),
    ("mirror", "n=40 --max-bits 40000", 70),
    ("fold", "n=40 --max-bits 40000", 70),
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


@pytest.mark.slow
def test_polly_and_isl_give_different_hardware_that_is_right() -> None:
    """Polly keeps the sum innermost, where it waits for the adder. Sluice's own order interleaves the columns."""
    words = [NESTS, "--top", "solve", "n=24", "--verify", "--scheduler"]
    isl, polly = (sluice("run", *words, name) for name in ("isl", "polly"))
    assert isl["match"]
    assert polly["match"]
    assert polly["cycles"] > 2 * isl["cycles"]


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("tile(widest, via, 4, from, 4)", "'via' and 'from' cannot be tiled together"),
        ("parallel(widest, 2)", "the copies work on tiles"),
        ("tile(widest, via, 4); parallel(widest, 2)", "each tile needs the results of the one before it"),
    ],
)
def test_a_directive_that_cannot_be_followed_is_refused(schedule: str, cause: str) -> None:
    refused("build", NESTS, "--top", "widest", "n=32", "--schedule", schedule, says=cause)


@pytest.mark.slow
@pytest.mark.parametrize("function", ["correlate", "attract", "nearest", "masked"])
def test_iterations_that_do_nothing_take_few_clocks(function: str) -> None:
    level = [] if function == "masked" else ["--approx", "24"]
    run = sluice("run", SKIPS, "--top", function, "n=200", "--verify", *level)
    assert run["match"]
    assert run["cycles"] < 0.35 * run["iterations"]


@pytest.mark.slow
def test_the_monitor_holds_a_nest_to_its_budget() -> None:
    run = sluice("run", SKIPS, "--top", "correlate", "n=150", "--set", "n=200", "--approx-budget", "12000")
    assert run["match"]
    assert 11000 < run["cycles"] <= 12000


@pytest.mark.slow
def test_a_stage_takes_no_step_at_sizes_that_its_guard_rules_out() -> None:
    """The guard leaves `i` one value, so its loop's bounds cannot say that it is empty at m = 4."""
    Path("f.c").write_text("""void f(int m, unsigned char a[4]) {
        a[3] += a[0] + a[1] + a[2];
        for (int i = 2; i < m - 1; i += 2)
            if (i < m - 2)
                for (int j = 1; j < m; j++)
                    for (int k = j; k <= 2; k++) a[k] = 3 * a[0] * a[k - 1];
    }""")
    for m in (4, 5):
        assert sluice("run", "f.c", "--set", "m=5", f"m={m}", "--verify")["native"]["match"]
