"""Recurrences along an endless stream."""

import numpy as np
import pytest

from command import refused, sluice, write_kernel

TARGETS = ["reference", pytest.param("rtl", marks=pytest.mark.slow), pytest.param("cpu", marks=pytest.mark.slow)]
STREAM = "sl_input(p, in, i8, 8); sl_boundary(p, in, continuous); sl_rdom(p, i, 0, 8); sl_def(p, y(n) = i16(in(n)));\n"
SMOOTH = "sl_def(p, y(i) += y(i - 1) / 2);"


def run_blocks(kernel: str, blocks: list[np.ndarray], *words: str) -> np.ndarray:
    for number, block in enumerate(blocks):
        np.save(f"in{number}.npy", block)
    sluice("run", write_kernel(kernel), "in=in%d.npy", "out=out%d.npy", "--frames", len(blocks), *words)
    return np.concatenate([np.load(f"out{number}.npy") for number in range(len(blocks))])


def resonate(samples: np.ndarray) -> np.ndarray:
    x, y = (np.zeros((len(samples) + 3, *samples.shape[1:]), int) for _ in range(2))
    x[3:] = samples
    for n in range(3, len(x)):
        y[n] = x[n] + x[n - 1] + (y[n - 1] - y[n - 3]) // 2
    return y[3:]


@pytest.mark.parametrize("target", TARGETS)
def test_a_cascade_of_filters_on_two_channels_has_no_seam(target: str) -> None:
    """Some blocks are shorter than the recurrence reaches back."""
    kernel = """
        sl_size(p, N, 9); sl_input(p, in, i8, 2, N); sl_boundary(p, in, continuous); sl_rdom(p, i, 0, N);
        sl_def(p, y[0](c, n) = i32(in(c, n)));
        for (int s = 1; s <= 2; s++) {
            sl_let(p, s);
            sl_def(p, y[s](c, n) = 0);
            sl_def(p, y[s](c, i) = y[s - 1](c, i) + y[s - 1](c, i - 1) + (y[s](c, i - 1) - y[s](c, i - 3)) / 2);
            sl_boundary(p, y[s], continuous);
        }
        sl_def(p, out(c, n) = y[2](c, n)); sl_output(p, out, 2, N);"""
    samples = np.random.default_rng(1).integers(-128, 128, (35, 2), np.int8)
    cuts = [7, 14, 21, 28] if target == "cpu" else [9, 10, 12, 20, 21, 30]
    joined = run_blocks(kernel, np.split(samples, cuts), "--target", target)
    np.testing.assert_array_equal(joined, resonate(resonate(samples)))


def test_a_tuple_goes_on_and_others_read_its_past() -> None:
    kernel = """
        sl_input(p, in, i8, 4); sl_boundary(p, in, continuous); sl_rdom(p, i, 0, 4);
        sl_def(p, y(n) = {0, 0}); sl_def(p, y(i) = {y(i - 1)[0] + in(i), y(i - 1)[1] + 1});
        sl_boundary(p, y, continuous);
        sl_def(p, out(n) = y(n)[0] - y(n - 6)[0] + 1000 * y(n)[1]); sl_output(p, out, 4);"""
    samples = np.random.default_rng(2).integers(-128, 128, 16, np.int8)
    expected = np.convolve(samples.astype(int), np.ones(6, int))[:16] + 1000 * np.arange(1, 17)
    np.testing.assert_array_equal(run_blocks(kernel, np.split(samples, 4), "--target", "reference"), expected)


def test_another_mode_starts_again_in_each_block() -> None:
    kernel = f"""{STREAM} sl_rdom(p, j, 1, 7); sl_def(p, y(j) += y(j - 1)); sl_boundary(p, y, repeat_edge, 8);
        sl_def(p, out(n) = y(n)); sl_output(p, out, 8);"""
    blocks = np.random.default_rng(3).integers(-128, 128, (2, 8), np.int8)
    np.testing.assert_array_equal(run_blocks(kernel, list(blocks), "--target", "reference"), blocks.cumsum(1).ravel())


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (SMOOTH, ["kernel.c:4", "ambiguous", "sl_boundary(p, y, continuous)"]),
        ("sl_rdom(p, j, 1, 7); sl_def(p, y(j) += y(j - 1));", ["ambiguous"]),
        ("sl_rdom(p, j, 1, 7); sl_def(p, y(j) += y(j - 1)); sl_boundary(p, y, continuous);", ["begin at 0"]),
        (f"{SMOOTH} sl_def(p, y(n) *= 2); sl_boundary(p, y, continuous);", ["does not walk forwards"]),
        (f"{SMOOTH} sl_boundary(p, y, continuous); sl_boundary(p, y, repeat_edge, 8);", ["repeat_edge too"]),
    ],
)
def test_an_unclear_recurrence_is_refused(body: str, says: list[str]) -> None:
    refused("estimate", write_kernel(f"{STREAM} {body} sl_output(p, y, 8);"), says=says)


@pytest.mark.parametrize(
    "body",
    [
        "sl_rdom(p, j, 1, 7); sl_def(p, y(7 - j) += y(8 - j)); sl_def(p, out(n) = y(n));",
        "sl_rdom(p, j, 1, 7); sl_def(p, out(v) = 0); sl_def(p, out(y(i) & 7) += 1); sl_def(p, out(j) += out(j - 1));",
    ],
    ids=["backwards", "along_bins"],
)
def test_a_recurrence_that_cannot_go_on_needs_no_rule(body: str) -> None:
    assert sluice("estimate", write_kernel(f"{STREAM} {body} sl_output(p, out, 8);"))["cycles"] >= 8
