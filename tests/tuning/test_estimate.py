"""sluice estimate: against counts worked out by hand, and against Verilator and Yosys."""

import shlex

import pytest

from command import EXAMPLES, IMAGES, ROOT, SLUICE, call, refused, sluice, write_kernel

GAUSS = EXAMPLES / "gauss3.c"
RESOURCES = ("on_chip_bits", "luts", "ffs", "dsps", "brams")


def words(line: str) -> list[str]:
    kernel, *rest = shlex.split(line)
    return [str(ROOT / kernel), *rest]


def test_the_figures_add_up_and_no_tool_runs_or_file_is_written(tmp_path):
    schedule = "tile(out, x, 100, y, 40); parallel(out, 2)"
    answer = sluice("estimate", GAUSS, "--schedule", schedule)
    assert not list(tmp_path.iterdir())
    assert sum(answer["clocks"].values()) == answer["cycles"]
    assert answer["clocks"]["computing"] == pytest.approx(1920 * 1080 / 2, rel=0.01)
    assert answer["bytes_written"] == pytest.approx(1920 * 1080, rel=0.001)
    for key in RESOURCES:
        assert sum(part[key] for part in answer["parts"]) == answer[key]
    assert answer["on_chip_bits"] == sluice("build", GAUSS, "--schedule", schedule)["on_chip_bits"]


def test_area_falls_to_the_line_that_causes_it():
    kernel = write_kernel("""
        sl_input(p, in, u16, 1000, 8);
        sl_def(p, square(x, y) = u32(in(x, y)) * in(x, y));
        sl_def(p, out(x, y) = square(x, y) + 7);
        sl_output(p, out, 1000, 8);""")
    answer = sluice("estimate", kernel)
    assert [(part["line"], part["dsps"]) for part in answer["parts"] if part["dsps"]] == [(4, 1)]
    assert (answer["operations"], answer["peak_operations"]) == (2 * 8000, 2)
    assert answer["stream_bytes"] == (2 + 4) * 8000
    assert "kernel.c:4: square(x, y)" in call(SLUICE, "estimate", kernel)


def test_sizes_come_from_words_and_files():
    kernel = write_kernel("""
        sl_size(p, W, 2000);
        sl_size(p, H, 2000);
        sl_input(p, in, u8, W, H);
        sl_def(p, out(x, y) = in(x, y) + 1);
        sl_output(p, out, W, H);""")
    for given, pixels in [([], 2000 * 2000), (["W=50", "H=40"], 2000), ([f"in={IMAGES}/camera.png"], 512 * 512)]:
        assert 0 < sluice("estimate", kernel, *given)["cycles"] - pixels < 20
    assert 0 < sluice("estimate", kernel, "W=50", "H=40", "--frames", 10**6)["cycles"] - 2000 * 10**6 < 5 * 10**6


def test_a_vast_problem_is_sampled():
    sizes = [f"--set={name}=100000" for name in "MNK"]
    schedule = "tile(C, j, 32, i, 32, k, 32); systolic(C, j, 2, i, 2)"
    answer = sluice("estimate", EXAMPLES / "gemm.c", *sizes, "--addr-bits=64", "--schedule", schedule)
    assert answer["cycles"] == pytest.approx(100000**3 / 4, rel=0.001)


@pytest.mark.parametrize(
    ("bottleneck", "line"),
    [
        ("compute", "examples/gauss3.c"),
        ("halos", "examples/gauss3.c --schedule 'tile(out, x, 4, y, 4)'"),
        (
            "read_bandwidth",
            "examples/gauss3.c --schedule 'tile(out, x, 512, y, 64); vectorize(out, x, 8)' --bus-bits 32",
        ),
        ("write_bandwidth", "examples/integral.c --schedule 'tile(out, x, 512, y, 512); vectorize(out, x, 8)'"),
        ("memory_latency", "examples/gauss3.c --schedule 'tile(out, x, 64, y, 64)' --mem-latency 2000"),
        ("imbalance", "examples/gauss3.c --schedule 'tile(out, x, 1900, y, 60); parallel(out, 2)'"),
        ("stage_order", "examples/rotate.c"),
    ],
)
def test_names_the_bottleneck(bottleneck, line):
    assert sluice("estimate", *words(line))["bottleneck"] == bottleneck


def test_a_float_sum_waits_for_its_adder():
    kernel = write_kernel("""
        sl_input(p, in, f32, 500);
        sl_rdom(p, k, 0, 500);
        sl_def(p, out(x) = sum(in(k)));
        sl_output(p, out, 1);""")
    answer = sluice("estimate", kernel)
    assert answer["bottleneck"] == "recurrence"
    assert answer["clocks"]["recurrences"] > 4 * answer["clocks"]["computing"]


def test_says_when_the_logic_does_not_fit():
    answer = sluice("estimate", EXAMPLES / "harris_float.c", "--set=W=16", "--device", "ice40-hx8k")
    assert not answer["fits"]
    assert "ice40-hx8k has 7,680" in answer["notes"][-1]


def test_refusals():
    refused("estimate", GAUSS, "--target", "reference", says=["no clocks to estimate"])
    refused("estimate", GAUSS, "--shim", "cpu.xml", says=["--target cpu"])
    refused("estimate", GAUSS, "--max-bits", 1000, says=["--max-bits allows 1000"])
    refused("estimate", GAUSS, "--schedule", "vectorize(out, x, ?)", says=["sluice tune"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "examples/gauss3.c --set W=90 --set H=30 --frames 3",
        "examples/equalize.c --set W=40 --set H=30 --frames 2",
        "tests/hardware/kernels/float_sums.c",
        "examples/gauss3.c --set W=900 --set H=400 --schedule 'tile(out, x, 21, y, 5); vectorize(out, x, 8)'",
        "examples/rotate.c --set W=70 --set H=2000 --schedule 'tile(out, x, 2000, y, 40)' --mem-latency 300",
        "examples/gemm.c --set M=21 --set N=30 --set K=50 --frames 2 --bus-bits 32"
        " --schedule 'tile(C, j, 9, i, 8, k, 12); systolic(C, j, 3, i, 2); parallel(C, 2)'",
    ],
)
def test_clocks_are_verilators(line):
    real, guess = (sluice(command, *words(line)) for command in ("run", "estimate"))
    assert guess["cycles"] == pytest.approx(real["cycles"], rel=0.03)
    assert guess["bytes_read"] == pytest.approx(real.get("bytes_read", 0), rel=0.02)


@pytest.mark.slow
def test_area_is_yosyss():
    real, guess = (sluice(command, EXAMPLES / "sobel.c") for command in ("synth", "estimate"))
    for key in RESOURCES:
        assert guess[key] == pytest.approx(real[key], rel=0.2)
