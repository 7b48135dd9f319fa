"""--formats: other floats, and fixed point with its count of saturations."""

import json
from pathlib import Path

import numpy as np
import pytest

from command import SLUICE, attempt, bound, refused, sluice, write_kernel

RANDOM = np.random.default_rng(19)
A, B = RANDOM.uniform(-3, 3, (2, 500)).astype(np.float32)
PAIR = "sl_input(p, a, f32, 500); sl_input(p, b, f32, 500); sl_def(p, out(x) = {}); sl_output(p, out, 500);"
a, b = A.astype(float), B.astype(float)
FORMULAS = {
    "a(x) * b(x) - 0.3f * a(x) + b(x) / 7": a * b - 0.3 * a + b / 7,
    "a(x) / (abs(b(x)) + 0.5f)": a / (abs(b) + 0.5),
    "a(x) * 0.001f * b(x) * 900": a * b * 0.9,
    "sqrt(a(x) * a(x) + b(x) * b(x))": np.hypot(a, b),
    "exp(a(x) * a(x) * -0.7f)": np.exp(a * a * -0.7),
    "exp(a(x) / 2) + tanh(b(x))": np.exp(a / 2) + np.tanh(b),
    "sin(a(x) * 2) * cos(b(x))": np.sin(a * 2) * np.cos(b),
    "log(abs(a(x)) + 1) + pow(abs(b(x)) + 1, 0.4f)": np.log(abs(a) + 1) + (abs(b) + 1) ** 0.4,
    "pow(abs(b(x)) / 4 + 0.5f, a(x))": (abs(b) / 4 + 0.5) ** a,
    "max(min(a(x), 1.5f), -b(x)) + f32(x) / 500": np.maximum(np.minimum(a, 1.5), -b) + np.arange(500) / 500,
}


def result_of(formula, formats, *words):
    answer = sluice(
        "run", write_kernel(PAIR.format(formula)), *bound(a=A, b=B), "out=out.npy", "--formats", formats, *words
    )
    return np.load("out.npy"), answer


@pytest.mark.parametrize("bits", [5, 12, 19])
@pytest.mark.parametrize("formula", FORMULAS)
def test_fixed_point_is_right_to_a_few_units(formula, bits):
    out, answer = result_of(formula, f"out=fixed(6, {bits})", "--target", "reference")
    assert answer.get("saturations", 0) == 0
    assert np.array_equal(out, np.round(out * 2.0**bits) / 2.0**bits)
    assert abs(out - FORMULAS[formula]).max() <= 4 * 2.0**-bits


def test_fixed_point_rounds_to_whole_numbers_as_floats_do():
    body = """sl_input(p, a, i8, 256); sl_def(p, v(x) = f32(a(x)) / 4);
        sl_def(p, out(k, x) = select(k == 0, floor(v(x)), k == 1, ceil(v(x)), k == 2, round(v(x)),
                                     k == 3, f32(i5(v(x))), v(x) < 1.25f ? 1.0f : 0.0f));
        sl_output(p, out, 5, 256);"""
    v = np.arange(-128, 128, dtype=np.int8)
    answer = sluice(
        "run", write_kernel(body), *bound(a=v), "out=out.npy", "--formats", "*=fixed(8, 4)", "--target", "cpu"
    )
    wanted = [np.floor(v / 4), np.ceil(v / 4), np.round(v / 4), np.clip(np.trunc(v / 4), -16, 15), v < 5]
    assert np.array_equal(np.load("out.npy"), np.transpose(wanted))
    assert "saturations" not in answer


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["vectorize(out, x, 3)", "tile(out, x, 64)"])
def test_saturations_are_counted_in_a_register(schedule):
    out, answer = result_of("a(x) + b(x)", "out=fixed(3, 8)", "--schedule", schedule, "--frames", "2", "--stall", "30")
    assert (out.min(), out.max()) == (-4, 4 - 2.0**-8)
    assert answer["saturations"] == 2 * np.sum(abs(a + b) > 4)
    registers = json.loads(Path("sluice-out/kernel.json").read_text())["registers"]
    assert "saturations" in [register["name"] for register in registers]


def test_a_saturation_is_never_silent():
    np.save("a.npy", np.float32([1, 9, np.nan, -np.inf, -8] * 100))
    words = ["a=a.npy", *bound(b=B), "out=out.npy", "--formats", "out=fixed(4, 12)", "--target", "reference"]
    done = attempt(SLUICE, "run", write_kernel(PAIR.format("a(x)")), *words)
    assert "'out' saturated at 300 points" in done.stdout
    assert np.load("out.npy")[[0, 1, 3, 4]].tolist() == [1, 8 - 2.0**-12, -8, -8]


def test_a_function_is_computed_in_its_float():
    out, _ = result_of("a(x) * b(x) + 0.1f", "out=f16", "--target", "reference")
    assert out.dtype == np.float32
    assert np.array_equal(out, A.astype(np.float16) * B.astype(np.float16) + np.float16(0.1))
    out, _ = result_of("(a(x) + 1000) - 1000", "out=f64", "--target", "cpu")
    assert np.array_equal(out, A)


@pytest.mark.slow
@pytest.mark.parametrize("formats", ["*=fixed(9, 14)", "in=fixed(3, 14); blur=e6m18ftz; total=fixed(9, 14); peak=f64"])
def test_stencils_updates_and_tables_follow(formats):
    kernel = write_kernel("""sl_input(p, in, f32, 25, 20); sl_boundary(p, in, repeat_edge);
        sl_rdom(p, i, -1, 3); sl_rdom(p, r, 0, 20); sl_param(p, gain, f32, 0.5);
        sl_table(p, taps, f32, ((float[]){0.2f, 0.7f, 0.1f}), 3);
        sl_def(p, blur(x, y) = sum(taps(i + 1) * in(x + i, y)) * gain);
        sl_boundary(p, blur, constant(0.25f), 25, 20);
        sl_def(p, total(x) = 1.0f); sl_def(p, total(x) += blur(x, r + 1)); sl_output(p, total, 25);
        sl_def(p, peak(x) = maximum(blur(x, r))); sl_output(p, peak, 25);""")
    answer = sluice(
        "run",
        kernel,
        *bound(**{"in": A.reshape(20, 25)}),
        "total=t.npy",
        "peak=p.npy",
        "--formats",
        formats,
        "--verify",
    )
    padded = np.pad(a.reshape(20, 25), ((0, 0), (1, 1)), "edge")
    blur = (0.2 * padded[:, :-2] + 0.7 * padded[:, 1:-1] + 0.1 * padded[:, 2:]) / 2
    assert answer["saturations"] == 0
    assert abs(np.load("t.npy") - (1.25 + blur[1:].sum(0))).max() < 1e-3
    assert abs(np.load("p.npy") - blur.max(0)).max() < 3e-4


@pytest.mark.slow
def test_plain_c_takes_formats():
    Path("smooth.c").write_text("""void smooth(const float a[500], float out[500]) {
        float level = 0;
        for (int i = 0; i < 500; i++) {
            level = 0.75f * level + a[i];
            out[i] = level;
        } }""")
    own = sluice("run", "smooth.c", *bound(a=A), "out.out=own.npy")
    fixed = sluice("run", "smooth.c", *bound(a=A), "out.out=fixed.npy", "--formats", "level=fixed(5, 12)", "--verify")
    assert fixed["saturations"] == 0
    assert 0 < abs(np.load("own.npy") - np.load("fixed.npy")).max() < 2e-3
    assert fixed["cycles"] < own["cycles"] / 2


def test_a_file_of_formats_reads_as_editors_save_it():
    Path("a.formats").write_bytes("version 1\r\n# by hand\r\n out = fixed( 6 ,3 ) ;\r\n".encode("utf-16"))
    assert np.array_equal(result_of("a(x)", "@a.formats", "--target", "reference")[0], np.round(a * 8) / 8)


@pytest.mark.parametrize(
    ("formats", "says"),
    [
        ("out", ["'out' does not give a name a format"]),
        ("out=u8", ["'u8' is not a format for 'out'"]),
        ("out=e1m3", ["there is no float e1m3", "E from 2 to 15"]),
        ("out=fixed(4)", ["not a fixed-point format"]),
        ("out=fixed(40, 40)", ["there is no format fixed(40, 40)", "2 and 56 bits"]),
        ("out=f16, a=f16", ["runs on into another"]),
        ("out=f16; out=f64", ["two formats"]),
        ("uot=f16", ["'uot'", "these have floats: a, b, out"]),
        ("version 2", ["version 2", "reads version 1"]),
        ("out=f64", ["'out' cannot be f64", "'exp'"]),
    ],
)
def test_a_format_that_makes_no_sense_is_refused(formats, says):
    refused("build", write_kernel(PAIR.format("exp(a(x)) + b(x)")), "--formats", formats, says=["--formats:1", *says])


def test_a_target_that_counts_no_saturations_refuses():
    words = ["--formats", "out=fixed(4, 4)", "--target", "halide"]
    refused("build", write_kernel(PAIR.format("a(x)")), *words, says=["'out' can saturate"])
