"""The precision checkers' registers, against counts that NumPy works out."""

import numpy as np
import pytest

from command import EXAMPLES, sluice, write_kernel
from hardware import check_verilog

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(6)


def findings(a, b, result, threshold, origin=0):
    """Of one site. Dimensions of the arrays past those of `origin` are steps of a reduction."""
    origin = np.atleast_1d(origin)
    fraction, mask = (23, 0xFF) if a.dtype == np.float32 else (52, 0x7FF)
    e1, e2, e = ((v.view(f"u{v.itemsize}") >> np.uint8(fraction)).astype(np.int64) & mask for v in (a, b, result))
    counts = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    loss = np.where(counts, np.maximum(e1, e2) - e, 0)
    absorbs = counts & (abs(e1 - e2) > fraction)
    events = np.argwhere((loss > threshold) | absorbs)
    return {
        "cancellations": (loss > threshold).sum(),
        "absorptions": absorbs.sum(),
        "worst_bits": np.clip(loss.max(), 0, fraction + 1),
        "first": list(events[0][: len(origin)][::-1] + origin) if len(events) else None,
    }


def counted(site):
    return {key: site[key] for key in ("cancellations", "absorptions", "worst_bits", "first")}


def troubled(shape):
    """Values near 1, among some that are tiny, zero or not finite."""
    values = 1 + RANDOM.standard_normal(shape) * 2.0 ** RANDOM.integers(-20, 0, shape)
    odd = RANDOM.choice([1e-9, 1e-42, 0, np.inf, np.nan], shape)
    return np.where(RANDOM.random(shape) < 0.1, odd, values).astype(np.float32)


STENCIL = """
    sl_input(p, a, f32, 21, 10);
    sl_input(p, b, f32, 21, 10);
    sl_boundary(p, a, repeat_edge);
    sl_boundary(p, b, repeat_edge);
    sl_def(p, d(x, y) = a(x, y) - b(x, y));
    sl_def(p, out(x, y) = d(x - 2, y) + d(x + 1, y + 1));
    sl_output(p, out, 21, 10);
"""


@pytest.mark.parametrize("schedule", ["inline(d)", "vectorize(out, x, 4)", "tile(out, x, 8, y, 4); parallel(out, 2)"])
def test_each_point_counts_once_under_any_schedule(schedule):
    a, b = troubled((10, 21)), troubled((10, 21))
    a[0, 0], b[0, 0] = 1, 1.00001
    np.save("a.npy", a)
    np.save("b.npy", b)
    words = [write_kernel(STENCIL), "a=a.npy", "b=b.npy", "--schedule", schedule, "--check", "--cancel-bits", 7]
    figures = sluice("run", *words, "--stall", 30, "--verify")
    a, b = (np.pad(v, ((0, 1), (2, 1)), "edge") for v in (a, b))
    with np.errstate(invalid="ignore"):
        d = a - b
        left, right = d[:-1, :-3].copy(), d[1:, 3:].copy()
        wanted = [findings(a, b, d, 7, (-2, 0)), findings(left, right, left + right, 7, (0, 0))]
    assert [counted(site) for site in figures["checks"]] == wanted
    assert [(site["func"], site["line"]) for site in figures["checks"]] == [("d", 7), ("out", 8)]
    check_verilog("kernel", figures["on_chip_bits"])


def test_checking_keeps_the_pace():
    plain, checked = (
        sluice("run", write_kernel(STENCIL), "--frames", 1, *more)["cycles"] for more in ([], ["--check"])
    )
    assert plain <= checked <= plain + 8


@pytest.mark.parametrize("schedule", ["serial(C, k)", "tile(C, j, 4, i, 4, k, 8); systolic(C, j, 2, i, 2)"])
def test_each_step_of_a_sum_counts_once(schedule):
    a = (RANDOM.standard_normal((5, 11)) * 10.0 ** RANDOM.integers(-6, 6, (5, 11))).astype(np.float32)
    b = RANDOM.standard_normal((11, 7)).astype(np.float32)
    np.save("A.npy", a)
    np.save("B.npy", b)
    kernel = write_kernel("""
        sl_input(p, A, f32, 11, 5);
        sl_input(p, B, f32, 7, 11);
        sl_rdom(p, k, 0, 11);
        sl_def(p, C(j, i) = sum(A(k, i) * B(j, k)));
        sl_output(p, C, 7, 5);
    """)
    figures = sluice("run", kernel, "A=A.npy", "B=B.npy", "--schedule", schedule, "--check", "--cancel-bits", 1)
    products = np.ascontiguousarray(a[:, None, :] * b.T[None])
    after = np.cumsum(products, axis=2, dtype=np.float32)
    before = np.pad(after, ((0, 0), (0, 0), (1, 0)))[..., :-1].copy()
    assert [counted(site) for site in figures["checks"]] == [findings(before, products, after, 1, (0, 0))]


def test_instances_at_scattered_indices_count_their_whole_box():
    kernel = write_kernel("""
        sl_input(p, in, f32, 12, 3);
        sl_def(p, f(x, y) = in(x, y) - in(x, y));
        sl_def(p, out(y) = f(0, y) * f(3, y) * f(9, y));
        sl_output(p, out, 3);
    """)
    np.save("in.npy", np.ones((3, 12), np.float32))
    assert sluice("run", kernel, "in=in.npy", "--check")["checks"][0]["cancellations"] == 10 * 3


def test_the_feynman_integral_cancels():
    figures = sluice("run", EXAMPLES / "feynman.c", "--set", "N=9", "--check=rest,D", "integral=integral.npy")
    u = (np.arange(9) + 0.5) / 9
    node, weight = u * u * u * (10 - 15 * u + 6 * u * u), 30 * u * u * (1 - u) * (1 - u) / 9
    x, b, c = node[None, None, :], node[None, :, None], node[:, None, None]
    y = (1 - x) * b
    near = (1 - x) - y + 0 * c
    z = near * c
    rest = near - z
    d = -x * y * 3.999 + z * rest + (x + y) + rest * near * 0.25 + z * near * 4
    weights = weight[:, None, None] * weight[None, :, None] * weight
    np.testing.assert_allclose(np.load("integral.npy"), ((1 - x) * near * weights / d**2).sum(), rtol=1e-9)
    assert counted(figures["checks"][0]) == findings(near, z, rest, 10, (0, 0, 0))
    assert max(site["worst_bits"] for site in figures["checks"][1:]) >= 8
