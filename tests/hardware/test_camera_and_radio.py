"""The camera, filter and heat examples, against NumPy."""

import re

import numpy as np
import pytest
from PIL import Image

from chain_answers import CURVE, Camera, decimate, diffuse, mesh_shape, mosaic
from command import EXAMPLES, IMAGES, SLUICE, Word, call, sluice

TARGETS = ["reference", pytest.param("rtl", marks=pytest.mark.slow)]
ISP: list[Word] = ["run", EXAMPLES / "isp.c", "--set", "CELL=4"]
SCENE = mosaic(np.asarray(Image.open(IMAGES / "chelsea.png").convert("RGB").resize((60, 40))))


def camera() -> Camera:
    mesh = np.random.default_rng(1).integers(200, 500, mesh_shape(SCENE, 16), np.uint16)
    np.save("mesh.npy", mesh)
    return Camera(mesh, 16)


@pytest.mark.slow
def test_a_host_program_settles_the_exposure() -> None:
    """The light drops to a sixth at frame 4."""
    scenes = [SCENE] * 4 + [SCENE // 6] * 4
    for number, scene in enumerate(scenes):
        np.save(f"scene{number}.npy", scene)
    across, down = (np.linspace(-1, 1, points) for points in reversed(mesh_shape(SCENE, 16)))
    model = Camera(np.floor(256.5 + 64 * (across**2 + down[:, None] ** 2)), 16, gamma=CURVE // 2)
    np.save("gamma.npy", model.gamma)
    host: list[Word] = ["--host", EXAMPLES / "hosts/exposure.c", "--frames", 8, "--video-timing", "80x50"]
    printed = call(SLUICE, *ISP, *host, "raw=scene%d.npy", "gamma=gamma.npy", "out=out%d.png")
    steps = [(int(exposure), int(mean)) for exposure, mean in re.findall(r"exposure (\d+)/256, mean (\d+)", printed)]
    for number, (scene, (exposure, mean)) in enumerate(zip(scenes, steps, strict=True)):
        picture, histogram = model.frame(np.minimum(64 + scene.astype(int) * exposure // 256, 4095))
        np.testing.assert_array_equal(np.asarray(Image.open(f"out{number}.png")), picture)
        assert mean == histogram @ (64 * np.arange(64) + 32) // histogram.sum()
    assert [abs(steps[number][1] - 737) < 37 for number in (3, 4, 7)] == [True, False, True]


@pytest.mark.parametrize("target", TARGETS)
def test_the_camera_over_a_sequence_with_changing_settings(target: str) -> None:
    model, random = camera(), np.random.default_rng(2)
    raws = [np.clip(SCENE + random.integers(0, 128, SCENE.shape), 0, 4095).astype(np.uint16) for _ in range(3)]
    curves, red_gains = [CURVE, CURVE, CURVE[::-1]], [256, 270, 900]
    for number in range(3):
        np.save(f"raw{number}.npy", raws[number])
        np.save(f"gamma{number}.npy", curves[number])
    files = ["raw=raw%d.npy", "gamma=gamma%d.npy", "mesh=mesh.npy", "out=out%d.npy", "histogram=bins%d.npy"]
    timing = ["--video-timing", "80x200"] if target == "rtl" else []
    answer = sluice(*ISP, *files, "red_gain=256,270,900", "--frames", 3, "--target", target, *timing)
    for number, raw in enumerate(raws):
        model.gamma, model.red_gain = curves[number], red_gains[number]
        picture, histogram = model.frame(raw)
        np.testing.assert_array_equal(np.load(f"out{number}.npy"), picture)
        np.testing.assert_array_equal(np.load(f"bins{number}.npy"), histogram)
    if timing:
        assert (answer["video"]["overflow"], answer["video"]["line_clocks"]) == (False, 40)
        assert answer["bytes_written"] == 3 * 3 * SCENE.size


def test_the_camera_fits_a_zynq_7020_at_1080p() -> None:
    assert sluice("build", EXAMPLES / "isp.c")["on_chip_bits"] < 4_900_000


@pytest.mark.parametrize("target", TARGETS)
def test_the_filter_leaves_no_seam_between_blocks(target: str) -> None:
    """A block is shorter than the filter, so an output reaches back over several."""
    random = np.random.default_rng(3)
    samples, taps = random.integers(-32768, 32768, (9 * 12, 2), np.int16), random.integers(-9999, 9999, 32, np.int16)
    np.save("taps.npy", taps)
    np.save("long.npy", samples)
    for number, block in enumerate(np.split(samples, 9)):
        np.save(f"in{number}.npy", block)
    fir: list[Word] = ["run", EXAMPLES / "fir_iq.c", "taps=taps.npy"]
    sluice(*fir, "in=in%d.npy", "out=out%d.npy", "--frames", 9, "--stall", 30, "--target", target)
    sluice(*fir, "in=long.npy", "out=whole.npy", "--target", "reference")
    joined = np.concatenate([np.load(f"out{number}.npy") for number in range(9)])
    np.testing.assert_array_equal(joined, decimate(samples, taps, 4))
    np.testing.assert_array_equal(joined, np.load("whole.npy"))


def test_the_filters_own_taps_pass_a_slow_tone_and_stop_a_fast_one() -> None:
    def gain(turns: float) -> float:
        tone = 20000 * np.exp(2j * np.pi * turns * np.arange(400))
        np.save("in.npy", np.stack([tone.real, tone.imag], axis=1).astype(np.int16))
        sluice("run", EXAMPLES / "fir_iq.c", "in=in.npy", "out=out.npy", "--target", "reference")
        return float(np.hypot(*np.load("out.npy")[10:].T.astype(float)).max() / 20000)

    assert gain(0.02) == pytest.approx(1, abs=0.02)
    assert gain(0.3) < 0.005


@pytest.mark.parametrize("target", TARGETS)
def test_heat_takes_several_steps_in_one_pass_over_memory(target: str) -> None:
    plate = np.random.default_rng(4).uniform(0, 100, (30, 48)).astype(np.float32)
    np.save("in.npy", plate)
    words = ["in=in.npy", "out=out.npy", "rate=0.23", "--set", "STEPS=3", "--target", target]
    answer = sluice("run", EXAMPLES / "heat.c", *words)
    np.testing.assert_array_equal(np.load("out.npy"), diffuse(plate, 0.23, 3))
    assert np.load("out.npy").sum() == pytest.approx(plate.sum(), rel=1e-5)
    if target == "rtl":
        assert answer["bytes_read"] == answer["bytes_written"] == plate.nbytes
        assert answer["cycles"] < 1.5 * plate.size
