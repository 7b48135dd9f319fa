"""Approximation in hardware, against choices and results that NumPy works out."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from choices import draws
from command import EXAMPLES, IMAGES, SLUICE, call, sluice, write_kernel
from hardware import OUT, check_verilog

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(5)

REUSE = """
    sl_input(p, in, u8, 37, 11);
    sl_def(p, costly(x, y) = u8(u32(in(x, y)) * in(x, y) * in(x, y) / (u32(in(x, y)) + 77)));
    sl_def(p, f(x, y) = costly(x, y));
    sl_approx(p, f(x, y) = f(x - 1, y));
    sl_output(p, f, 37, 11);
"""
NEAREST = """
    sl_input(p, in, u8, 48, 40);
    sl_input(p, centre, u8, 16);
    sl_rdom(p, k, 0, 16);
    sl_def(p, distance(n, x, y) = u16(absd(in(x, y), centre(n))) * 3);
    sl_def(p, best(x, y) = u16(999));
    sl_def(p, best(x, y) = min(best(x, y), distance(k, x, y)));
    sl_approx(p, skip);
    sl_output(p, best, 48, 40);
    sl_schedule(p, serial(best, k));
"""
PRODUCT = """
    sl_const(p, N, 18);
    sl_input(p, A, {0}, 140, N);
    sl_input(p, B, {0}, N, 140);
    sl_rdom(p, k, 0, 140);
    sl_def(p, C(j, i) = {1}(0));
    sl_def(p, C(j, i) += {1}(A(k, i)) * B(j, k));
    sl_approx(p, skip);
    sl_output(p, C, N, N);
"""


def saved(name, array):
    np.save(f"{name}.npy", array)
    return array


def reused(picture, taken, tile):
    wide = picture.astype(np.int64)
    result = (wide**3 // (wide + 77)).astype(np.uint8)
    taken = taken & (np.arange(picture.shape[1]) % tile > 0)
    for x in range(1, picture.shape[1]):
        result[:, x] = np.where(taken[:, x], result[:, x - 1], result[:, x])
    return result, taken


@pytest.mark.parametrize(
    ("schedule", "tile"), [("", 37), ("vectorize(f, x, 4)", 37), ("tile(f, x, 16, y, 4); parallel(f, 2)", 16)]
)
def test_a_point_is_reused_except_at_the_start_of_a_row_or_tile(schedule, tile):
    picture = saved("in", RANDOM.integers(0, 256, (11, 37), np.uint8))
    words = ["run", write_kernel(REUSE), "in=in.npy", "--schedule", schedule, "--verify"]
    figures = sluice(*words, "f=f%d.npy", "--approx", 13, "--approx-seed", 99, "--frames", 2, "--stall", 30)
    wanted = [reused(picture, draws((11, 37), 99, frame) < 13, tile) for frame in range(2)]
    for frame in range(2):
        np.testing.assert_array_equal(np.load(f"f{frame}.npy"), wanted[frame][0])
    assert figures["approx"]["taken"] == sum(taken.sum() for _, taken in wanted)
    assert figures["approx"]["total"] == 2 * 11 * 37
    check_verilog("kernel", figures["on_chip_bits"])


def test_the_interrupt_approximates_only_while_it_is_high():
    picture = saved("in", RANDOM.integers(0, 256, (11, 37), np.uint8))
    figures = sluice("run", write_kernel(REUSE), "in=in.npy", "f=f.npy", "--approx-irq", "150:250:31")
    differs = np.flatnonzero(np.load("f.npy") != reused(picture, np.zeros(picture.shape, bool), 37)[0])
    assert 85 <= figures["approx"]["taken"] <= 100
    assert 135 <= differs[0] < 160
    assert 235 <= differs[-1] < 260


def test_the_exact_datapath_holds_still():
    toggles = [sluice("run", write_kernel(REUSE), "--toggles", "--approx", level)["toggles"] for level in (0, 16, 31)]
    assert toggles[1] < 0.7 * toggles[0]
    assert toggles[2] < 0.3 * toggles[0]


def test_skipped_steps_of_a_serial_loop_take_no_clocks():
    picture = saved("in", RANDOM.integers(0, 256, (40, 48), np.uint8))
    centres = saved("centre", RANDOM.integers(0, 256, 16, np.uint8))
    words = ["run", write_kernel(NEAREST), "in=in.npy", "centre=centre.npy", "best=best.npy"]
    exact = sluice(*words)
    figures = sluice(*words, "--approx", 24)
    skipped = draws((40, 48, 16)) < 24
    distances = 3 * abs(picture[..., None].astype(int) - centres)
    np.testing.assert_array_equal(np.load("best.npy"), np.where(skipped, 999, distances).min(axis=2))
    assert (exact["approx"]["taken"], figures["approx"]["taken"]) == (0, skipped.sum())
    assert exact["cycles"] <= 1.01 * skipped.size
    assert figures["cycles"] <= 0.30 * exact["cycles"]
    check_verilog("kernel", figures["on_chip_bits"])


@pytest.mark.parametrize("share", [0.35, 0.7, 1.1])
def test_the_monitor_meets_a_budget_with_little_to_spare(share):
    steps = 40 * 48 * 16
    figures = sluice("run", write_kernel(NEAREST), "--approx-budget", int(share * steps))
    assert figures["match"]
    assert figures["cycles"] <= share * steps
    assert figures["approx"]["taken"] <= max(1.025 - share, 0) * steps


@pytest.mark.parametrize(
    ("types", "schedule", "most_clocks"),
    [
        (("i8", "i32"), "tile(C, j, 9, i, 9, k, 32)", 0.30),
        (("f32", "f32"), "tile(C, j, 18, i, 9, k, 32)", 0.32),
        (("i8", "i32"), "tile(C, j, 8, i, 8, k, 32); systolic(C, j, 2, i, 4)", 1),
    ],
)
def test_a_tiled_product_skips_the_same_steps(types, schedule, most_clocks):
    dtype = np.int8 if types[0] == "i8" else np.float32
    a, b = (
        saved(name, RANDOM.integers(-99, 99, shape).astype(dtype))
        for name, shape in [("A", (18, 140)), ("B", (140, 18))]
    )
    words = ["run", write_kernel(PRODUCT.format(*types)), "A=A.npy", "B=B.npy", "C=C.npy", "--schedule", schedule]
    exact = sluice(*words)
    assert sluice(*words, "--approx-irq", "400:900:20", "--stall", 20)["match"]
    figures = sluice(*words, "--approx", 24)
    is_kept = draws((18, 18, 140)) >= 24
    np.testing.assert_array_equal(np.load("C.npy"), np.einsum("ik,kj,ijk->ij", a.astype(int), b.astype(int), is_kept))
    assert figures["approx"]["taken"] == (~is_kept).sum()
    assert figures["cycles"] <= most_clocks * exact["cycles"]


def test_a_point_in_several_halos_is_chosen_once():
    kernel = write_kernel("""
        sl_size(p, W, 21);
        sl_input(p, in, u8, W, 9);
        sl_boundary(p, in, repeat_edge);
        sl_def(p, f(x, y) = in(x, y) * 3);
        sl_approx(p, f(x, y) = f(x + 1, y - 1));
        sl_def(p, out(x, y) = f(x - 1, y) ^ f(x + 1, y + 1));
        sl_output(p, out, W, 9);
    """)
    figures = sluice("run", kernel, "W=19", "--schedule", "tile(out, x, 8, y, 4)", "--approx-irq", "100:200:31")
    assert figures["match"]
    assert figures["approx"]["total"] == (19 + 2) * (9 + 1)


def test_a_design_that_asks_for_neither_has_neither():
    sluice("build", EXAMPLES / "harris_float.c")
    verilog = (OUT / "harris_float.v").read_text()
    assert not [word for word in ("approx", "cancel", "s_axil") if word in verilog]


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2))


def test_libjpeg_opens_what_the_encoder_writes():
    photo = Image.open(IMAGES / "camera.png").crop((200, 96, 264, 144))
    photo.save("photo.png")
    call(SLUICE, "run", EXAMPLES / "jpeg.c", "--host", EXAMPLES / "jpeg_host.c", "in=photo.png")
    exact, rough = (psnr(photo, Image.open(f"level{level}.jpg")) for level in (0, 24))
    assert exact > 31
    assert exact > rough > exact - 3


def test_the_palette_converges():
    photo = Image.open(IMAGES / "chelsea.png").resize((45, 30))
    photo.save("photo.png")
    words = [EXAMPLES / "palette.c", "--host", EXAMPLES / "palette_host.c", "--set", "SKIP=1", "--set", "K=8"]
    call(SLUICE, "run", *words, "in=photo.png", "out=poster.png")
    pixels = np.asarray(photo, float).reshape(-1, 3)
    poster = np.asarray(Image.open(Path("poster.png")), float).reshape(-1, 3)
    colours = np.unique(poster, axis=0)
    assert 2 <= len(colours) <= 8
    nearest = ((pixels[:, None] - colours) ** 2).sum(axis=2).min(axis=1)
    np.testing.assert_array_equal(((pixels - poster) ** 2).sum(axis=1), nearest)
    for colour in colours:
        np.testing.assert_allclose(pixels[(poster == colour).all(axis=1)].mean(axis=0), colour, atol=1.5)
