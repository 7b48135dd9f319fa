"""The larger examples against NumPy: on random data at small sizes, and on photographs."""

import re
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image

import application_answers as answers
from command import EXAMPLES, IMAGES, SLUICE, call, sluice
from hardware import Answer, Case, check, random_array

TARGETS = ["reference", pytest.param("rtl", marks=pytest.mark.slow)]


def photograph(name: str, mode: str = "L") -> np.ndarray:
    return np.asarray(Image.open(IMAGES / name).convert(mode))


def run(
    kernel: str, target: str, inputs: dict[str, np.ndarray], answer: Answer, *words: str, pace: float = 0
) -> np.ndarray:
    """Checks every output against the answer, and returns the first. `pace` is the most clocks for a pixel."""
    wanted = answer(**{f"{name}_": array for name, array in inputs.items()})
    wanted = wanted if isinstance(wanted, dict) else {"C" if "A" in inputs else "out": wanted}
    for name, array in inputs.items():
        np.save(f"{name}.npy", array)
    files = [f"{name}={name}.npy" for name in [*inputs, *wanted]]
    figures = sluice("run", EXAMPLES / f"{kernel}.c", "--target", target, *files, *words)
    assert target != "rtl" or figures["cycles"] <= pace * next(iter(inputs.values())).size
    for name, array in wanted.items():
        np.testing.assert_array_equal(np.load(f"{name}.npy"), array)
    return np.asarray(np.load(f"{next(iter(wanted))}.npy"))


HIMENO_INPUTS = re.findall(r"sl_input\(p, (\w+)", (EXAMPLES / "himeno.c").read_text())
SMALL: dict[str, dict[str, tuple[str, list[int]]]] = {
    "camera": {"raw": ("u8", [9, 14])},
    "canny": {"in": ("u8", [13, 21])},
    "laplacian": {"in": ("u8", [19, 27])},
    "equalize": {"in": ("u8", [11, 23])},
    "stereo": {"left": ("u8", [5, 80]), "right": ("u8", [5, 80])},
    "gemm": {"A": ("i8", [5, 70]), "B": ("i8", [70, 6])},
    "sgemm": {"A": ("f32", [5, 70]), "B": ("f32", [70, 6])},
    "conv_layer": {"in": ("i8", [4, 5, 8]), "weight": ("i8", [3, 3, 8, 6]), "bias": ("i16", [6])},
    "himeno": dict.fromkeys(HIMENO_INPUTS, ("f32", [4, 5, 9])),
}


@pytest.mark.parametrize("kernel", SMALL)
def test_the_algorithm_agrees_on_random_data(kernel: str) -> None:
    random = np.random.default_rng(1)
    inputs = {name: random_array(type_, shape, random) for name, (type_, shape) in SMALL[kernel].items()}
    assert len(np.unique(run(kernel, "reference", inputs, getattr(answers, kernel)))) > 2


CASES = [
    Case("camera", "W=70 H=9", cycles=900, answer=answers.camera),
    Case("canny", "W=70 H=13", cycles=1400, answer=answers.canny),
    Case("laplacian", "W=43 H=27", cycles=2600, answer=answers.laplacian),
    Case("equalize", "W=23 H=11", cycles=1150, answer=answers.equalize),
    Case("stereo", "W=70 H=8 DISPARITIES=4", cycles=950, answer=partial(answers.stereo, disparities=4)),
    Case("sgm", "W=40 H=6 DISPARITIES=32", cycles=900, answer=partial(answers.sgm, disparities=32)),
    Case("median", "W=23 H=9", cycles=310, bits=800, answer=answers.median),
    Case("remap", "W=50 H=40", answer=answers.remap),
    Case(
        "scaler",
        "W=90 H=60 OUT_W=61 OUT_H=40",
        cycles=6000,
        answer=partial(answers.scaler, width=61, height=40, step=6144),
    ),
    Case("gemm", "M=5 N=6 K=70", answer=answers.gemm),
    Case("sgemm", "M=5 N=16 K=70", answer=answers.sgemm),
    Case("conv_layer", "W=5 H=4 CI=8 CO=6", answer=answers.conv_layer),
    Case("himeno", "X=14 Y=5 Z=4", answer=answers.himeno),
]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_hardware_agrees_on_random_data(case: Case) -> None:
    check(case)


def mosaic(picture: np.ndarray) -> np.ndarray:
    """What a sensor would have given, for which the camera's colour matrix and gamma curve are right."""
    linear = (picture / 255) ** 2.2 @ np.linalg.inv(answers.CORRECTION / 256).T
    masks = answers.bayer_masks(*picture.shape[:2])
    return np.asarray(np.rint(255 * np.select(masks, list(linear.transpose(2, 0, 1)))).astype(np.uint8))


@pytest.mark.parametrize("target", TARGETS)
def test_the_camera_recovers_a_photograph_from_its_mosaic(target: str) -> None:
    picture = photograph("chelsea.png", "RGB")
    out = run("camera", target, {"raw": mosaic(picture)}, answers.camera, pace=1.03)
    assert abs(out.astype(int) - picture).mean() < 4


@pytest.mark.parametrize("target", TARGETS)
def test_canny_finds_thin_edges(target: str) -> None:
    out = run("canny", target, {"in": photograph("camera.png")}, answers.canny, pace=1.03)
    assert 0.02 < (out == 255).mean() < 0.08


@pytest.mark.parametrize("target", TARGETS)
def test_the_pyramid_adds_contrast_and_is_exact_at_unit_gain(target: str) -> None:
    picture = photograph("chelsea.png")
    assert run("laplacian", target, {"in": picture}, answers.laplacian, pace=1.1).std() > picture.std()
    run("laplacian", target, {"in": picture}, lambda in_: in_, "gain=16", pace=1.1)


@pytest.mark.parametrize("target", TARGETS)
def test_equalising_flattens_the_histogram(target: str) -> None:
    out = run("equalize", target, {"in": photograph("chelsea.png")}, answers.equalize, pace=2.02)
    assert np.histogram(out, 4, (0, 256))[0].min() > 0.23 * out.size


@pytest.mark.parametrize("target", TARGETS)
def test_the_fft_agrees_with_numpy(target: str) -> None:
    samples = np.random.default_rng(1).integers(-16000, 16000, (6, 64, 2), np.int16)
    np.save("in.npy", samples)
    sizes = ["--set", "LOG=6", "--set", "TRANSFORMS=6"]
    figures = sluice("run", EXAMPLES / "fft.c", "--target", target, *sizes, "in=in.npy", "out=out.npy")
    assert target != "rtl" or figures["cycles"] <= 9 * 64
    assert np.abs(np.load("out.npy") @ [1, 1j] - np.fft.fft(samples @ [1, 1j]) / 64).max() < 5


def stereo_pair(scene: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Two views of a picture behind an upturned cut-out of itself, the right one darker; and the true disparities."""
    height, width = scene.shape
    near = np.s_[height // 4 : -height // 4, width // 3 : -width // 3]
    truth = np.full(scene.shape, 9)
    truth[near] = 50
    left, right = scene.copy(), np.roll(scene, -9, axis=1)
    left[near] = right[near[0], near[1].start - 50 : near[1].stop - 50] = scene[near][::-1]
    return {"left": left, "right": (right * 0.9).astype(np.uint8)}, truth


@pytest.mark.parametrize("target", TARGETS)
def test_stereo_finds_the_depths_of_a_scene(target: str) -> None:
    views, truth = stereo_pair(photograph("chelsea.png")[90:210])
    assert (run("stereo", target, views, answers.stereo, pace=1.04) == 4 * truth).mean() > 0.8


@pytest.mark.parametrize("target", TARGETS)
def test_the_himeno_host_makes_the_residual_fall(target: str) -> None:
    words = ["--sluice", str(SLUICE), "--size", "12", "7", "6", "--sweeps", "4", "--target", target]
    printed = call(sys.executable, EXAMPLES / "himeno.py", *words)
    residuals = [float(text) for text in re.findall(r"residual ([^,\s]+)", printed)]
    assert ("% of the memory roofline of 10.46" in printed) == (target == "rtl")
    # The second difference of the starting parabola is the same at each of the 10 x 5 x 4 inner points.
    assert residuals[0] == pytest.approx(200 * (2 / 5**2 / 6) ** 2, rel=1e-4)
    assert len(residuals) == 4
    assert residuals == sorted(set(residuals), reverse=True)
