"""Halide generators in, kernels out to Halide, and the maths operators in hardware."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from command import EXAMPLES, ROOT, SLUICE, Word, call, refused, sluice, write_kernel
from round_trip import REALS, awkward_data, round_trips

GENERATORS = ROOT / "tests/frontends/halide/generators.cpp"


@pytest.fixture(scope="module", autouse=True)
def _compiled(tmp_path_factory: pytest.TempPathFactory) -> None:
    """So that an error in the generators is met once, and not by a compilation for each test."""
    sluice(
        "build", GENERATORS, "--generator", "overflow", "--shape", "input=1", "-o", tmp_path_factory.mktemp("halide")
    )


def saved(name: str, dtype: DTypeLike, *shape: int) -> NDArray:
    data = np.random.default_rng(list(name.encode())).integers(0, 256, shape).astype(dtype)
    np.save(f"{name}.npy", data)
    return data


def files(*names: str) -> list[str]:
    return [f"{name}={name}.npy" for name in names]


def interpreted(generator: str, *words: Word) -> dict[str, Any]:
    return sluice("run", GENERATORS, "--generator", generator, "--target", "reference", *words)


def algorithm(generator: str, *words: Word) -> str:
    return call(SLUICE, "build", GENERATORS, "--generator", generator, "--dump=algorithm", *words)


def holds(name: str, expected: NDArray) -> None:
    np.testing.assert_array_equal(np.load(f"{name}.npy"), expected)


@pytest.mark.slow
def test_planar_colour_streams_at_one_pixel_a_clock_and_files_stay_planar() -> None:
    image = saved("input", np.uint8, 3, 60, 100).astype(int)
    answer = sluice("run", GENERATORS, "--generator", "soften", *files("input", "output"), "amount=100")
    assert answer["match"] and answer["halide"]["match"]
    assert answer["cycles"] < 1.05 * 60 * 100
    assert answer["on_chip_bits"] < 3 * 100 * 24
    weights = np.array([[5, 9, 5], [9, 16, 9], [5, 9, 5]])
    windows = sliding_window_view(np.pad(image, ((0, 0), (1, 1), (1, 1)), "reflect"), (1, 3, 3))
    blurred = (windows * weights).sum((3, 4, 5)) // weights.sum()
    holds("output", (image * 155 + blurred * 100 + 127) // 255)


def test_parameters_estimates_and_directives_shape_the_design() -> None:
    listing = algorithm("soften", "--set", "radius=2", "--set", "spread=2.5", "--schedule", "vectorize(output, x, 2)")
    assert "input input: u8 extents(3, 640, 480) mirror_interior" in listing
    assert "table weight: u32 extents(5, 5)" in listing
    assert "exp(" not in listing
    assert "param amount: u8 reset 255" in listing
    assert "2 pixels a beat" in listing
    assert "param amount" not in algorithm("soften", "--set", "amount=3", "--schedule", "serial(blurred, rx)")
    assert "input input: u8 extents(3, 32, 20)" in algorithm("soften", "--shape", "output=32,20,3")


def test_a_picture_gives_the_extents() -> None:
    Image.fromarray(saved("grey", np.uint8, 9, 12)).save("grey.png")
    interpreted("soften", "input=grey.png", "output=out.png", "amount=0")
    np.testing.assert_array_equal(np.asarray(Image.open("out.png")), np.load("grey.npy")[..., None].repeat(3, 2))


def test_an_output_is_the_largest_region_that_the_inputs_allow() -> None:
    a = saved("input", np.uint16, 10, 13)
    answer = interpreted("valid", *files("input", "inner", "halved", "turned_0", "turned_1"))
    assert answer["halide"]["agreement"] == "exact"
    assert (answer["mins"]["inner"], answer["mins"]["halved"]) == ([2, 0], [0, 1])
    holds("inner", a[:-3, :-3] ^ a[3:, 3:])
    holds("halved", np.maximum(a[1:-1:2, 0:-1:2], a[2::2, 1::2]))
    holds("turned_0", a[::-1].T)
    holds("turned_1", a.T > 100)


def test_boundary_conditions_become_rules() -> None:
    shapes = ["--shape", "images_0=9,7", "--shape", "images_1=9,7"]
    listing = algorithm("borders", *shapes)
    for rule in (
        "constant -7 beyond(9, 7)",
        "repeat_image beyond(9, 7)",
        "mirror_image beyond(5, 4)",
        "constant 5",
        "repeat_edge",
    ):
        assert rule in listing
    assert "select" not in listing and "min(" not in listing
    assert interpreted("borders", *shapes)["halide"]["agreement"] == "exact"


def test_updates_domains_and_tuples() -> None:
    a, row = saved("input", np.uint8, 9, 8).astype(int), saved("row", np.uint8, 11).astype(int)
    answer = interpreted("updates", *files("input", "row", "counts", "disc", "running", "best_0", "best_1"), "reach=1")
    assert answer["halide"]["agreement"] == "exact"
    holds("counts", np.bincount((a[:5, :6] >> 4).ravel(), minlength=16))
    holds("disc", a[2:-2, 2:-2] + a[1:-3, 2:-2] + a[3:-1, 2:-2] + a[2:-2, 1:-3] + a[2:-2, 3:-1] + 3)
    holds("running", row.cumsum() - [row[: min(i, 4)].sum() for i in range(11)])
    holds("best_0", a[:, :6].argmax(1))
    holds("best_1", a[:, :6].max(1))


def test_intrinsics_give_halides_bits() -> None:
    rng = np.random.default_rng(0)
    for name, kind, bits in ("a", "i", 16), ("b", "i", 16), ("real", "f", 32):
        np.save(f"{name}.npy", awkward_data(rng, kind, bits, [2000]))
    assert interpreted("intrinsics", *files("a", "b", "real", "output"))["halide"]["agreement"] == "exact"
    assert np.load("output.npy").shape == (36, 2000)


def test_maths_functions_agree_within_the_tolerance() -> None:
    verdict = interpreted("maths", "--shape", "input=500")["halide"]
    assert verdict["agreement"] == "tolerance" and 0 < verdict["largest_difference"] < 1e-4


def test_values_that_hang_on_what_halide_leaves_open_may_differ() -> None:
    assert interpreted("maths", "--shape", "input=500", "--set", "magnify=true")["halide"]["agreement"] == "settled"


def test_a_generator_may_use_todays_names_and_insist_on_its_target() -> None:
    a = saved("input", np.uint8, 9).astype(int)
    assert interpreted("modern", *files("input", "output"))["halide"]["agreement"] == "exact"
    holds("output", (a[:-1] + a[1:] + a[:-1]) * 8)
    words = ["--generator", "modern", "--shape", "input=9"]
    refused("build", GENERATORS, *words, "--set", "target=host", says=["Assertion", "--set target="])
    sluice("build", GENERATORS, *words, "--set", "target=host-no_bounds_query", "--set", "auto_schedule=false")


@pytest.mark.parametrize("use", ["add", "part", "choice", "scatter", "carried"])
def test_an_output_that_can_show_its_old_contents_is_changed_in_place(use: str) -> None:
    a, old = saved("input", np.int8, 8).astype(np.int32), saved("output", np.int32, 8)
    np.save("input.npy", a)
    answer = interpreted("undefined", "--set", f"use={use}", *files("input", "output", "output.out"))
    assert answer["halide"]["agreement"] == "exact"
    expected = {
        "add": old + a,
        "part": [*old[:4], *-a[4:]],
        "choice": np.where(a > 0, a, old),
        "scatter": old + np.bincount(a % 8, minlength=8),
        "carried": [0, *(old[0] + a[1:].cumsum())],
    }
    holds("output.out", np.array(expected[use]))
    holds("output", old)


def test_an_undef_within_an_expression_is_refused() -> None:
    words = ["--generator", "undefined", "--set", "use=inlined", "--shape", "input=8", "--shape", "output=8"]
    refused("build", GENERATORS, *words, says=["the output 'output'", "within an expression", "in place"])


@pytest.mark.parametrize(
    ("use", "length", "gains"), [("factor", 6, True), ("prefix", 80, True), ("inside", 8, True), ("prefix", 8, False)]
)
def test_a_where_on_outer_variables_becomes_a_guard_where_that_gains(use: str, length: int, gains: bool) -> None:
    saved("input", np.int32, length)
    saved("output", np.int32, 6, length)
    words = ["--set", f"use={use}", "--shape", f"output={length},6", *files("input", "output"), "--dump=algorithm"]
    answer = interpreted("triangles", *words)
    assert answer["halide"]["agreement"] == "exact"
    assert ("    if " in answer["dump"]) == gains
    assert ("select" in answer["dump"]) != gains


def test_a_where_that_does_not_keep_reads_inside_is_refused() -> None:
    words = ["--generator", "triangles", "--set", "use=ahead", "--shape", "input=8", "--shape", "output=8,2"]
    refused("build", GENERATORS, *words, says=["input", "outside", "BoundaryConditions"])


@pytest.mark.parametrize("use", ["scan", "cleared", "halves"])
def test_an_undef_that_is_overwritten_everywhere_is_taken(use: str) -> None:
    a = saved("input", np.int32, 8)
    answer = interpreted("undefined", "--set", f"use={use}", "--shape", "output=8", *files("input", "output"))
    assert answer["halide"]["agreement"] == "exact"
    holds("output", {"scan": a.cumsum(), "cleared": np.bincount(a % 8, minlength=8), "halves": [*a[:4], *-a[4:]]}[use])


def test_every_scalar_input_that_must_be_built_in_is_named_with_a_value_that_works() -> None:
    words = ["--generator", "stretchy", "--shape", "input=16", "--shape", "output=16"]
    cure = "--set scale=0.5 --set step=0.125"
    refused("build", GENERATORS, *words, says=["every value of 'scale', 'step';", cure])
    assert interpreted(*words[1:], *cure.split(), "gain=3")["halide"]["agreement"] == "exact"


def test_a_difference_from_halide_fails_the_run() -> None:
    words = ["--generator", "overflow", "--target", "reference", "--shape", "input=50", "output=output.npy"]
    refused("run", GENERATORS, *words, says=["differ from Halide's", "'output' at", "overflow"], status=2)
    assert not Path("output.npy").exists()


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("stage", ["'culprit' is an extern stage", "sort_them"]),
        ("call", ["'culprit' calls the extern function lookup"]),
        ("access", ["'culprit' reads", "outside 'input'", "BoundaryConditions"]),
        ("domain", ["RDom of 'culprit' is unbounded", "--set taps="]),
        ("half", ["'culprit' has the type float16"]),
        ("double", ["'culprit' takes exp of a double"]),
        ("halide", ["Halide says"]),
        ("crash", ["ended by a signal"]),
    ],
)
def test_what_cannot_be_hardware_is_refused(fault: str, says: list[str]) -> None:
    words = ["--generator", "faulty", "--shape", "input=8", "--shape", "output=8", "--set", f"fault={fault}"]
    line = next(n for n, text in enumerate(GENERATORS.read_text().splitlines(), 1) if "culprit(x) =" in text)
    place = "generators.cpp: " if fault in ("halide", "crash") else f"generators.cpp:{line}: "
    refused("build", GENERATORS, *words, says=[place, *says])


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ([], ["several generators", "--generator", "soften"]),
        (["--generator", "sharpen"], ["no generator 'sharpen'"]),
        (["--generator", "soften", "--set", "radios=2"], ["'radios'", "radius spread amount"]),
        (["--generator", "soften", "--set", "radius=wide"], ["wide"]),
        (["--generator", "soften", "--set", "amount=256"], ["'amount'", "u8"]),
        (["--generator", "soften", "--shape", "image=4,4"], ["'image'", "input output"]),
        (["--generator", "soften", "--shape", "input=4,4"], ["2 dimensions", "'input' has 3"]),
        (["--generator", "valid"], ["'input' has no type", "--set input.type="]),
        (["--generator", "overflow"], ["nothing gives the extent", "--shape input="]),
        (["--generator", "faulty", "--shape", "input=4"], ["nothing gives the extent", "--shape output="]),
    ],
)
def test_bad_options_are_explained(words: list[str], says: list[str]) -> None:
    refused("build", GENERATORS, *words, says=says)


def test_a_broken_generator_or_a_missing_halide_is_explained() -> None:
    Path("helper.h").write_text("\nint broken = missing;\n")
    Path("empty.cpp").write_text('#include "helper.h"\n')
    refused("build", "empty.cpp", says=["helper.h:2: error: ", "missing"])
    Path("helper.h").write_text("int mended;\n")
    refused("build", "empty.cpp", says=["registers no Halide generator"])
    Path("helper.h").write_text("#error the cache must see this\n")
    refused("build", "empty.cpp", says=["the cache must see this"])
    refused("build", "empty.cpp", says=["libhalide*-dev"], status=3, env={"HALIDE_ROOT": "nowhere"})
    sluice("build", EXAMPLES / "gauss3.c", "--target", "halide", env={"HALIDE_ROOT": "nowhere"})


@pytest.mark.slow
def test_an_export_imports_with_the_same_results() -> None:
    small = ["--set", "W=12", "--set", "H=10"]
    awkward = ROOT / "tests/frontends/halide/awkward.c"
    assert not round_trips({awkward: [], EXAMPLES / "camera.c": small, EXAMPLES / "equalize.c": small})
    assert "row(x, y) = 2 * (v(x - 1, y) + v(x + 1, y));" in Path("camera.cpp").read_text()

    # At a smaller size, with a table and with what an earlier frame left.
    for name, dtype in ("a", np.int32), ("real", np.float32):
        saved(name, dtype, 6)
    samples, past, before = (saved(name, np.uint16, 6) for name in ("class", "class_before", "before"))
    weight = saved("weight", np.int16, 3).astype(int)
    buffers = files("a", "real", "class", "class_before", "before", "weight", "out", "before_next")
    sluice(
        "run",
        "all.cpp",
        "--generator",
        "awkward",
        "--target",
        "reference",
        "--set",
        "load_weight=true",
        "first_frame=0",
        *buffers,
    )
    holds("before_next", before + samples)
    np.testing.assert_array_equal(np.load("out.npy")[:, 11], np.convolve([*past, *samples], weight)[6:12])


@pytest.mark.slow
def test_the_maths_operators_are_pipelined_and_match_the_interpreter() -> None:
    kernel = write_kernel("""
        sl_input(p, in, f32, 2000);
        sl_def(p, v(x) = in(x));
        sl_def(p, near(c, x, y) = select(c == 0, exp(v(x)), c == 1, log(v(x)), tanh(v(x))));
        sl_def(p, far(c, x, y) = select(c == 0, sin(v(x)), c == 1, cos(v(x)), pow(v(x), v(x) - 2)));
        sl_output(p, near, 3, 2000, 1);
        sl_output(p, far, 3, 2000, 1);""")
    rng = np.random.default_rng(0)
    v = np.concatenate([REALS, rng.normal(0, 4, 1000), np.ldexp(rng.normal(0, 1, 992), rng.integers(-140, 120, 992))])
    v = v.astype(np.float32)
    np.save("in.npy", v)
    answer = sluice("run", kernel, *files("in", "near", "far"))
    assert answer["match"] and answer["cycles"] < 2200
    with np.errstate(all="ignore"):
        exact = [f(v.astype(float)) for f in (np.exp, np.log, np.tanh, np.sin, np.cos)] + [v.astype(float) ** (v - 2)]
        expected = np.array(exact, np.float32).T
    np.testing.assert_array_max_ulp(np.hstack([np.load("near.npy")[0], np.load("far.npy")[0]]), expected, 1)


def test_the_maths_tables_are_what_their_script_prints() -> None:
    assert (
        call(sys.executable, ROOT / "tests/project/maths_tables.py")
        == (ROOT / "dsl/algorithm/maths_tables.h").read_text()
    )


WINDOW = ["--generator", "window", "--shape", "input=64,50", "--shape", "output=64,50"]


def test_a_named_sum_takes_its_callers_order() -> None:
    assert sluice("estimate", GENERATORS, *WINDOW, "--set", "taps=3")["on_chip_bits"] < 8 * 64 * 8


def test_a_range_bounds_a_domain_and_keeps_the_register() -> None:
    refused("build", GENERATORS, *WINDOW, says=["unbounded", "--set NAME.min=A", "--set taps=1"])
    refused("build", GENERATORS, *WINDOW, "--set", "taps.min=5", "--set", "taps.max=4", says=["taps.min"])
    for taps in (2, 5):
        answer = interpreted("window", *WINDOW[2:], "--set", "taps.min=1", "--set", "taps.max=5", f"taps={taps}")
        assert answer["halide"]["agreement"] == "exact"
