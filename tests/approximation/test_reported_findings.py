"""What `sluice run` says of approximation and of lost precision."""

import numpy as np
import pytest

from command import EXAMPLES, SLUICE, Word, call, refused, sluice, write_kernel

TARGETS = ["reference", pytest.param("rtl", marks=pytest.mark.slow)]
# Each iteration that is taken leaves the sum short by one, so the output shows how many were.
COUNTING = """sl_input(p, in, u8, 16); sl_rdom(p, k, 0, 100);
    sl_def(p, out(x) = in(x) & 127); sl_def(p, out(x) += u8(k >= 0)); sl_approx(p, skip);
    sl_output(p, out, 16); sl_schedule(p, serial(out, k));"""
SUMS = """sl_input(p, a, f32, 4); sl_input(p, b, f32, 4);
    sl_def(p, quiet(x) = a(x) + a(x));
    sl_def(p, both(x) = a(x) + b(x));
    sl_def(p, out(x) = (a(x) - b(x)) * both(x) * quiet(x)); sl_output(p, out, 4);"""


def counting() -> list[Word]:
    np.save("in.npy", np.zeros(16, np.uint8))
    return ["run", write_kernel(COUNTING), "in=in.npy", "out=out.npy"]


def errors() -> np.ndarray:
    missing: np.ndarray = 100 - np.load("out.npy").astype(int)
    return missing


@pytest.mark.parametrize("target", TARGETS)
def test_the_counts_and_the_error_are_those_of_the_output(target: str) -> None:
    approx = sluice(*counting(), "--approx", 8, "--approx-seed", 5, "--target", target)["approx"]
    assert (approx["taken"], approx["total"], approx["max_error"]) == (errors().sum(), 1600, errors().max())
    assert approx["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean(errors() ** 2)), rel=1e-4)
    assert 330 < approx["taken"] < 470
    exact = sluice(*counting(), "--frames", 3, "--target", target)["approx"]
    assert (exact["taken"], exact["total"], exact["psnr"], exact["max_error"]) == (0, 4800, None, 0)


@pytest.mark.slow
def test_a_level_that_moves_is_replayed() -> None:
    approx = sluice(*counting(), "--approx-irq", "400:500:24")["approx"]
    met = approx["level_iterations"]
    assert met[0] + met[24] == 1600
    assert 0.6 * met[24] < approx["taken"] == errors().sum() < 0.9 * met[24]
    budgeted = sluice(*counting(), "--approx-budget", 1000, "--frames", 2)
    assert budgeted["cycles"] < 2 * 1050
    assert sum(budgeted["approx"]["level_iterations"]) == 3200


@pytest.mark.parametrize("target", TARGETS)
def test_a_sweep(target: str) -> None:
    rows = sluice(*counting(), "--approx", "sweep", "--target", target)["sweep"]
    assert not errors().any()
    assert [row["level"] for row in rows] == [0, 4, 8, 12, 16, 20, 24, 28, 31]
    assert [row["taken"] / 1600 for row in rows] == pytest.approx([row["level"] / 32 for row in rows], abs=0.04)
    if target == "rtl":
        single = sluice(*counting(), "--approx", 24, "--toggles")
        assert (single["cycles"], single["toggles"]) == (rows[6]["cycles"], rows[6]["toggles"])
        assert 2 * single["cycles"] < single["toggles"] < rows[0]["toggles"]


@pytest.mark.parametrize("target", TARGETS)
def test_findings_come_worst_first(target: str) -> None:
    np.save("a.npy", np.array([3, 1 + 2**-20, 1 + 2**-12, 2**30], np.float32))
    np.save("b.npy", np.array([1, 1, 1, 1], np.float32))
    words: list[Word] = ["run", write_kernel(SUMS), "a=a.npy", "b=b.npy", "--check", "--target", target]
    checks = sluice(*words)["checks"]
    keys = ["func", "line", "text", "cancellations", "absorptions", "worst_bits", "first"]
    assert [[check[key] for key in keys] for check in checks] == [
        ["quiet", 4, "a(x) + a(x)", 0, 0, 0, None],
        ["both", 5, "a(x) + b(x)", 0, 1, 0, [3]],
        ["out", 6, "a(x) - b(x)", 2, 1, 20, [1]],
    ]
    assert [line for line in call(SLUICE, *words, "--cancel-bits", 12).splitlines() if "warning" in line] == [
        "kernel.c:6: warning: 'a(x) - b(x)' in out: 1 cancellation, losing up to 20 bits; 1 absorption; first at (1)",
        "kernel.c:5: warning: 'a(x) + b(x)' in both: 1 absorption; first at (3)",
    ]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--approx", "32"], ["0 to 31"]),
        (["--approx", "-1"], ["0 to 31"]),
        (["--approx-irq", "5:9"], ["1000:5000:24"]),
        (["--approx-irq", "9:5:1"], ["a later clock"]),
        (["--approx-irq", "5:9:32"], ["0 to 31"]),
        (["--approx-budget", "0"], ["--approx-budget"]),
        (["--approx-budget", "9", "--target", "reference"], ["no hardware"]),
        (["--approx", "sweep", "--trace"], ["--trace", "each level"]),
        (["--cancel-bits", "3"], ["--check"]),
        (["--check"], ["float"]),
    ],
)
def test_an_option_that_cannot_work(words: list[str], says: list[str]) -> None:
    refused(*counting(), *words, says=says)


def test_a_level_for_a_kernel_with_nothing_to_approximate() -> None:
    refused("run", EXAMPLES / "gauss3.c", "--approx", 3, says=["no sl_approx"])
