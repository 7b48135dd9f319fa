"""tune --min-psnr and --max-error, and the ranking of the checkers that guides them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from command import EXAMPLES, IMAGES, SLUICE, bound, call, refused, sluice, write_kernel

VARIANCE = """sl_input(p, in, u8, 16, 64); sl_rdom(p, r, 0, 64);
    sl_def(p, v(x, y) = f32(u16(in(x, y)) + 30000));
    sl_def(p, mean(x) = sum(v(x, r)) / 64);
    sl_def(p, squares(x) = sum(v(x, r) * v(x, r)) / 64);
    sl_def(p, out(x) = squares(x) - mean(x) * mean(x)); sl_output(p, out, 16);
    sl_def(p, third(x) = f32(in(x, 0)) / 300); sl_output(p, third, 16);"""


def crop(name, height, width):
    picture = np.asarray(Image.open(IMAGES / name).convert("L"))[100 : 100 + height, 200 : 200 + width]
    np.save("in.npy", picture)
    return picture


def psnr(given, exact):
    return 20 * np.log10(np.ptp(exact) / np.sqrt(np.mean((given - exact.astype(float)) ** 2)))


@pytest.mark.slow
def test_formats_from_one_picture_serve_another():
    harris = [EXAMPLES / "harris_float.c", "in=in.npy"]
    crop("camera.png", 48, 64)
    answer = sluice("tune", *harris, "out=tuned.npy", "--min-psnr", "60")
    sluice("run", *harris, "out=own.npy", "--target", "reference")
    assert answer["match"]
    assert 60 <= answer["psnr"] == pytest.approx(psnr(np.load("tuned.npy"), np.load("own.npy")), abs=0.01)
    assert answer["luts"] < sluice("estimate", *harris)["luts"] / 5

    crop("astronaut.png", 48, 64)
    sluice("run", *harris, "out=own.npy", "--target", "reference")
    sluice("run", *harris, "out=tuned.npy", "--target", "reference", "--formats", "@sluice-out/harris_float.formats")
    assert psnr(np.load("tuned.npy"), np.load("own.npy")) > 50

    sluice("report", *harris, "--formats", answer["formats"])
    assert "Error against area" in Path("sluice-out/harris_float.html").read_text()


def test_recovery_widens_only_what_loses_precision():
    picture = crop("camera.png", 64, 16)
    kernel = write_kernel(VARIANCE)
    answer = sluice("tune", kernel, "in=in.npy", "--max-error", "1e-3", "--confirm", "none")
    sluice("run", kernel, "in=in.npy", "out=out.npy", "--formats", answer["formats"], "--target", "reference")
    assert abs(np.load("out.npy") - picture.var(0)).max() == pytest.approx(answer["max_error"], rel=1e-3)
    assert answer["max_error"] <= 1e-3
    assert "third" not in answer["formats"]
    record = json.loads(Path("sluice-out/kernel_formats.json").read_text())
    assert record["points"][record["own"]]["max_error"] > 10


def test_a_bound_that_nothing_meets_names_the_best():
    crop("camera.png", 64, 16)
    refused(
        "tune",
        write_kernel(VARIANCE),
        "in=in.npy",
        "--max-error",
        "1e-20",
        says=["no format meets", "largest error of"],
    )


def test_made_up_data_is_refused():
    refused("tune", write_kernel(VARIANCE), "--min-psnr", "40", says=["made-up data", "'in' has no file"])


def test_an_edited_file_of_formats_is_kept():
    crop("camera.png", 64, 16)
    words = ["tune", write_kernel(VARIANCE), "in=in.npy", "--max-error", "1e4", "--confirm", "none"]
    sluice(*words)
    sluice(*words)
    path = Path("sluice-out/kernel.formats")
    path.write_text(edited := path.read_text() + "# mine\n")
    refused(*words, says=["kernel.formats"])
    assert path.read_text() == edited


def test_a_loop_nest_is_tuned_in_place():
    Path("heat.c").write_text("""void heat(float u[40]) { float next[40];
        for (int t = 0; t < 6; t++) {
            for (int i = 1; i < 39; i++) next[i] = 0.25f * (u[i - 1] + u[i + 1]) + 0.5f * u[i];
            for (int i = 1; i < 39; i++) u[i] = next[i];
        } }""")
    data = bound(u=np.random.default_rng(0).random(40, np.float32))
    answer = sluice("tune", "heat.c", *data, "--min-psnr", "50", "--confirm", "none")
    assert answer["psnr"] >= 50
    assert answer["luts"] < sluice("estimate", "heat.c")["luts"]


def test_harmless_cancellations_come_last():
    crop("camera.png", 64, 16)
    kernel = write_kernel("""sl_input(p, in, u8, 16, 64);
        sl_def(p, exact(x) = f32(in(x, 0)) + 4096 - 4096.5f + (f32(in(x, 1)) - f32(in(x, 1)))); sl_output(p, exact, 16);
        sl_def(p, equal(x) = f32(in(x, 2)) * 0.1f - f32(in(x, 2)) * 0.1f); sl_output(p, equal, 16);
        sl_def(p, lossy(x) = f32(in(x, 3)) * 0.3f - f32(in(x, 3)) * 0.30001f); sl_output(p, lossy, 16);""")
    text = call(SLUICE, "run", kernel, "in=in.npy", "--check", "--target", "reference")
    warnings = [line for line in text.splitlines() if "warning" in line]
    assert [line.split("' in ")[1].split(":")[0] for line in warnings] == ["lossy", "equal", "exact"]
    assert "harmless" in warnings[2]


def test_an_array_that_is_only_written_needs_no_file():
    Path("gain.c").write_text(
        "void gain(const float a[9], float b[9]) { for (int i = 0; i < 9; i++) b[i] = a[i] / 3; }"
    )
    answer = sluice(
        "tune", "gain.c", *bound(a=np.arange(9, dtype=np.float32)), "--max-error", "0.1", "--confirm", "none"
    )
    assert 0 < answer["max_error"] <= 0.1
