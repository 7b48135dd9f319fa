"""Floats of other formats: the interpreter against MPFR, and their ports, files and targets."""

import math
import os
import random
from pathlib import Path

import gmpy2
import numpy as np
import pytest

from command import SLUICE, bound, call, refused, sluice, write_kernel
from designs import verdict

CASES = 1500 * int(os.environ.get("OPERATOR_SCALE", "1"))
SMALL = ["e2m3", "e4m3", "e5m10", "e8m7", "e5m7ftz", "e8m23ftz", "e8m24", "e8m25"]
LARGE = ["e9m52", "e9m54", "e9m55", "e9m70ftz", "e9m111", "e9m112", "e15m112"]
STEPS = {"a + b": "add", "a - b": "sub", "a * b": "mul", "a / b": "div", "sqrt(a)": "sqrt", "round(a)": "rint"}


@pytest.fixture(autouse=True)
def exact_arithmetic():
    with gmpy2.local_context(precision=3000):
        yield


def rounded(value, exponent_bits, fraction_bits, flushes):
    """`value` has so many bits that it is exact, or else far from a tie."""
    bias = 2 ** (exponent_bits - 1) - 1
    if flushes and abs(value) < gmpy2.exp2(1 - bias):
        return gmpy2.copy_sign(gmpy2.mpfr(0), value)
    limits = {"emax": bias + 1, "emin": 2 - bias - fraction_bits, "subnormalize": True}
    return gmpy2.context(precision=fraction_bits + 1, **limits).mul(value, gmpy2.mpfr(1))


def draw_pair(dice, exponent_bits, fraction_bits):
    """Near the ends of the range and near each other, with few ones or few zeros, so that ties are common."""
    bias = min(2 ** (exponent_bits - 1) - 1, 400)
    exponent = dice.choice([0, 0, bias, -bias, bias // 2, -bias // 2, fraction_bits - 1, dice.randint(-bias, bias)])
    for _ in range(2):
        sparse = sum(1 << dice.randrange(fraction_bits) for _ in range(dice.randrange(3)))
        fraction = dice.choice([sparse, ~sparse, dice.getrandbits(fraction_bits)]) % 2**fraction_bits
        exponent = min(
            max(exponent + dice.choice([0, 1, -1, -fraction_bits, -fraction_bits - 1]), -bias - fraction_bits), bias
        )
        value = dice.choice([1, -1]) * (2**fraction_bits + fraction) * gmpy2.exp2(exponent - fraction_bits)
        yield dice.choice([gmpy2.mpfr(dice.choice(["0", "-0", "inf", "-inf", "nan"]))] + 30 * [value])
        exponent = dice.choice([exponent, exponent, 0, 2 - exponent])


def as_doubles(value):
    """Three whose sum it is."""
    parts = [float(value)]
    for _ in range(2):
        value -= parts[-1]
        parts.append(float(value) if gmpy2.is_regular(value) else -0.0)
    return parts


def is_same(a, b):
    return gmpy2.is_nan(b) if gmpy2.is_nan(a) else a == b and gmpy2.is_signed(a) == gmpy2.is_signed(b)


@pytest.mark.parametrize("name", [*SMALL, *LARGE])
def test_the_interpreter_agrees_with_mpfr(name):
    shape = (*map(int, name.removesuffix("ftz")[1:].split("m")), name.endswith("ftz"))
    dice = random.Random(name)
    pairs = [[rounded(value, *shape) for value in draw_pair(dice, *shape[:2])] for _ in range(CASES)]
    lines = [
        f"sl_input(p, in, f64, 3, 2, {CASES}); sl_def(p, v(k, i) = f128(in(0, k, i)) + in(1, k, i) + in(2, k, i));"
    ]
    for step, word in STEPS.items():
        lines += [
            f"sl_def(p, {word}_of(i) = {step.replace('a', 'v(0, i)').replace('b', 'v(1, i)')});",
            f"sl_def(p, {word}_rest(i) = {word}_of(i) - f64({word}_of(i)));",
            f"sl_def(p, {word}_parts(k, i) = f64(select(k == 0, {word}_of(i), k == 1, {word}_rest(i),",
            f"    {word}_rest(i) - f64({word}_rest(i))))); sl_output(p, {word}_parts, 3, {CASES});",
        ]
    formats = "; ".join(f"{word}_of={name}" for word in STEPS.values())
    data = bound(**{"in": np.array([[as_doubles(value) for value in pair] for pair in pairs])})
    outputs = [f"{word}_parts={word}.npy" for word in STEPS.values()]
    sluice("run", write_kernel("\n".join(lines)), *data, *outputs, "--formats", formats, "--target", "reference")
    for step, word in STEPS.items():
        for pair, parts in zip(pairs, np.load(f"{word}.npy").tolist(), strict=True):
            wanted = rounded(getattr(gmpy2, word)(*pair[: 1 + ("b" in step)]), *shape)
            given = gmpy2.fsum(map(gmpy2.mpfr, parts)) if math.isfinite(parts[0]) and parts[0] else gmpy2.mpfr(parts[0])
            is_beyond_doubles = gmpy2.is_regular(wanted) and not 2.0**-900 < abs(wanted) < 2.0**1000
            assert is_beyond_doubles or is_same(given, wanted), f"{step} of {pair} is {wanted}, not {given}"


PORTS = """sl_input(p, a, {0}, 11, 3); sl_input(p, b, {0}, 11, 3); sl_param(p, gain, f16, 1.5);
           sl_def(p, out(x, y) = {0}(a(x, y) * b(x, y) + gain) / 3); sl_output(p, out, 11, 3);"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "stored", "schedule"),
    [
        ("f16", np.float16, ""),
        ("e9m70", np.longdouble, "vectorize(out, x, 2)"),
        ("f128", np.longdouble, "tile(out, x, 4)"),
    ],
)
def test_a_format_passes_through_ports_and_files(name, stored, schedule):
    a, b = np.random.default_rng(1).integers(-40, 40, (2, 3, 11)).astype(stored) / 8
    kernel = write_kernel(PORTS.format(name), "ports")
    words = [*bound(a=a, b=b), "out=out.npy", "gain=0.25", "--schedule", schedule, "--stall", "30", "--bus-bits", "64"]
    assert sluice("run", kernel, *words)["match"]
    out = np.load("out.npy")
    assert out.dtype == stored
    assert np.array_equal(out, (a * b + stored(0.25)) / 3)
    sluice("build", kernel, "--schedule", schedule)
    assert verdict("ports").startswith("PASS")


def test_a_float_that_numpy_lacks_is_written_in_the_next_that_it_has():
    kernel = write_kernel("sl_input(p, a, f32, 3); sl_def(p, out(x) = bf16(a(x))); sl_output(p, out, 3);")
    sluice(
        "run",
        kernel,
        *bound(a=np.float32([1 + 2**-8, 1 + 3 * 2**-8, 2.0**100])),
        "out=out.npy",
        "--target",
        "reference",
    )
    assert np.load("out.npy").dtype == np.float32
    assert np.load("out.npy").tolist() == [1, 1 + 2**-6, 2.0**100]


def test_two_floats_meet_in_one_that_holds_both():
    kernel = write_kernel(
        "sl_input(p, a, f16, 1); sl_input(p, b, bf16, 1); sl_def(p, out(x) = exp(a(x) + b(x))); sl_output(p, out, 1);"
    )
    assert "output out: e8m10" in call(SLUICE, "build", kernel, "--dump", "algorithm")


def test_a_narrow_maths_function_is_right_to_a_unit():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    kernel = write_kernel("sl_input(p, a, f16, 65536); sl_def(p, out(x) = tanh(a(x))); sl_output(p, out, 65536);")
    sluice("run", kernel, *bound(a=values), "out=out.npy", "--target", "reference")
    out, is_number = np.load("out.npy"), ~np.isnan(values)
    assert np.all(abs(out.astype(float) - np.tanh(values.astype(float)))[is_number] < abs(np.spacing(out[is_number])))


@pytest.mark.slow
def test_the_checkers_watch_any_float():
    body = "sl_input(p, a, f32, 4); sl_def(p, out(x) = f64(T(a(x)) * 1.25 - 1)); sl_output(p, out, 4);"
    for name, tiny in [("f16", 2.0**-13), ("f128", 2.0**-115)]:
        data = bound(a=np.float32([0.8, 3, tiny, 0.8]))
        (site,) = sluice("run", write_kernel(body.replace("T", name)), *data, "--check", "--cancel-bits", "8")["checks"]
        assert (site["cancellations"], site["absorptions"]) == (2, 1)


@pytest.mark.slow
def test_plain_c_has_halves_and_quads():
    Path("mix.c").write_text("""void mix(const _Float16 a[8], _Float16 half[8], double rest[8]) {
        for (int i = 0; i < 8; i++) {
            half[i] = a[i] * a[i] + (_Float16)0.1;
            __float128 tenth = a[i] * 0.1Q;
            rest[i] = tenth - (double)tenth;
        } }""")
    a = np.float16([1, 3, 7, 0.3, -9, 11, 100, 13])
    answer = sluice("run", "mix.c", *bound(a=a), "half.out=half.npy", "rest.out=rest.npy")
    assert answer["native"]["match"]
    assert np.array_equal(np.load("half.npy"), a * a + np.float16(0.1))
    assert np.load("rest.npy")[0] == pytest.approx(-5.551115123125783e-18, rel=1e-12)


@pytest.mark.parametrize(
    ("body", "words", "says"),
    [
        ("sl_input(p, a, e1m4, 4);", [], "there is no type e1m4"),
        ("sl_input(p, a, e5m113, 4);", [], "1 to 112 of fraction"),
        ("sl_input(p, a, f24, 4);", [], "there is no type f24"),
        ("sl_input(p, a, f32, 4); sl_param(p, k, f128, 1);", [], "at most 64 bits"),
        ("sl_input(p, a, bf16, 4);", ["--target", "cpu"], "this kernel uses bf16"),
        ("sl_input(p, a, f128, 4);", ["--target", "halide"], "this kernel uses f128"),
    ],
)
def test_what_a_float_cannot_do_is_refused_by_name(body, words, says):
    refused("build", write_kernel(body + "sl_def(p, out(x) = a(x) * 3); sl_output(p, out, 4);"), *words, says=[says])


def test_a_value_that_a_float_cannot_hold_is_refused():
    kernel = write_kernel("sl_input(p, a, f16, 2); sl_def(p, out(x) = a(x)); sl_output(p, out, 2);")
    refused("run", kernel, *bound(a=np.float32([1, 1e6])), says=["1000000", "does not fit 'a'"])


def test_known_ranges_make_operators_smaller():
    body = """sl_input(p, a, T, 64); sl_input(p, b, T, 64);
              sl_def(p, out(x) = (f32(a(x)) * 0.3f) * (f32(b(x)) * 0.7f)); sl_output(p, out, 64);"""
    known, unknown = (sluice("estimate", write_kernel(body.replace("T", name)))["luts"] for name in ("u8", "f32"))
    assert known < 0.7 * unknown


@pytest.mark.parametrize("schedule", ["", "vectorize(out, x, 2)", "tile(out, x, 4, y, 2)"])
def test_a_wide_boundary_constant_keeps_all_its_bits(schedule):
    kernel = write_kernel(
        "sl_input(p, in, f128, 8, 5); sl_boundary(p, in, constant(2.5));"
        "sl_def(p, out(x, y) = f64(in(x - 1, y - 1) + in(x + 2, y) + in(x, y + 1))); sl_output(p, out, 8, 5);"
    )
    data = np.arange(40, dtype=np.longdouble).reshape(5, 8)
    sluice("run", kernel, *bound(**{"in": data}), "out=out.npy", "--schedule", schedule)
    around = np.pad(data, 2, constant_values=2.5)
    assert np.array_equal(np.load("out.npy"), around[1:6, 1:9] + around[2:7, 4:] + around[3:8, 2:10])
