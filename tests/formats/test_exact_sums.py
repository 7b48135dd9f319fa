"""exact_sum and --sums exact, against exact rational arithmetic."""

import math
from pathlib import Path

import gmpy2
import numpy as np
import pytest

from command import SLUICE, attempt, bound, refused, sluice, write_kernel

ROWS, TERMS = 400, 24
SUMS = f"""sl_input(p, a, T, {TERMS}, {ROWS}); sl_rdom(p, k, 0, {TERMS});
           sl_def(p, out(y) = exact_sum(a(k, y))); sl_output(p, out, {ROWS});"""
TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


def exact_sums(rows):
    dtype = rows.dtype.type
    wide, narrow = gmpy2.context(precision=2200), gmpy2.ieee(8 * rows.itemsize)
    sums = [narrow.mul(wide.fsum([gmpy2.mpfr(0), *map(gmpy2.mpfr, row.tolist())]), gmpy2.mpfr(1)) for row in rows]
    return np.array([dtype(float(total)) for total in sums])


def hard_rows(dtype):
    """Terms of every size that mostly cancel. What is left is a tie, or next to one, or subnormal, or too large."""
    dice, info = np.random.default_rng(5), np.finfo(dtype)
    rows = np.zeros((ROWS, TERMS), dtype)
    for number, row in enumerate(rows):
        exponents = dice.integers(info.minexp - info.nmant, info.maxexp, 9)
        row[:9] = np.ldexp(dice.uniform(-0.99, 0.99, 9), exponents)
        row[9:18] = -row[:9] * (number % 5 > 0)
        top = int(dice.choice([info.minexp, info.minexp + info.nmant + 2, 0, info.maxexp - 1, exponents[0]]))
        places = [0, *([-info.nmant] * dice.integers(2)), -info.nmant - 1, -dice.integers(info.nmant + 2, 200)]
        row[18 : 18 + len(places)] = np.ldexp(dice.choice([1.0, -1.0, 1.0], len(places)), top + np.array(places))
        row[22] = dice.choice([0, 0, 0, 0, info.max, -info.max])
        row[23] = dice.choice([0] * 30 + [np.inf, -np.inf, np.nan])
        row[0] = -np.inf if number % 97 == 0 else row[0]
        dice.shuffle(row)
    rows[1], rows[2] = 0, [-info.smallest_subnormal] + [0] * (TERMS - 1)
    return rows


def sums_of(name, rows, *words):
    answer = sluice("run", write_kernel(SUMS.replace("T", name, 1)), *bound(a=rows), "out=out.npy", *words)
    return np.load("out.npy"), answer


@pytest.mark.parametrize("target", ["reference", "cpu"])
@pytest.mark.parametrize("name", ["f32", "f64"])
def test_a_sum_is_rounded_once(name, target):
    rows = hard_rows(TYPES[name])
    np.testing.assert_array_equal(sums_of(name, rows, "--target", target)[0], exact_sums(rows))


def test_doubles_add_up_as_in_fsum():
    rows = hard_rows(np.float64)
    rows[~(abs(rows) < 1e300)] = 1e-300
    assert sums_of("f64", rows, "--target", "reference")[0].tolist() == [math.fsum(row) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "schedule", "lanes"),
    [("f32", "vectorize(out, k, 8)", 8), ("f16", "tile(out, y, 64, k, 7)", 0), ("f64", "serial(out, k)", 1)],
)
def test_every_schedule_gives_the_same_bits(name, schedule, lanes):
    rows = hard_rows(TYPES[name])
    out, answer = sums_of(name, rows, "--schedule", schedule, "--verify")
    np.testing.assert_array_equal(out, exact_sums(rows))
    assert answer["cycles"] * lanes < 1.2 * rows.size


def test_known_ranges_need_a_short_accumulator():
    body = """sl_input(p, a, T, 4096); sl_rdom(p, k, 0, 4096);
              sl_def(p, out() = exact_sum(f32(a(k)) * 0.1f)); sl_output(p, out);"""
    known, unknown = (sluice("estimate", write_kernel(body.replace("T", name)))["luts"] for name in ("i8", "f32"))
    assert known < unknown / 2
    a = np.random.default_rng(2).integers(-128, 128, 4096, np.int8)
    sluice("run", write_kernel(body.replace("T", "i8")), *bound(a=a), "out=out.npy", "--target", "reference")
    assert np.load("out.npy") == exact_sums(a[None] * np.float32(0.1))[0]


WILD = (
    np.random.default_rng(3).standard_normal((6, 40)) * 10.0 ** np.random.default_rng(4).integers(-9, 9, (6, 40))
).astype(np.float32)


@pytest.mark.slow
def test_updates_become_exact():
    kernel = write_kernel("""sl_input(p, a, f32, 40, 6); sl_input(p, bin, u2, 40); sl_rdom(p, k, 0, 40);
        sl_def(p, rest(y) = a(0, y)); sl_def(p, rest(y) -= a(k, y)); sl_output(p, rest, 6);
        sl_def(p, votes(b) = 0.0f); sl_def(p, votes(bin(k)) += a(k, 1));
        sl_def(p, votes(b) *= 2); sl_output(p, votes, 4);""")
    bins = np.arange(40, dtype=np.uint8) * 7 % 4
    sluice("run", kernel, *bound(a=WILD, bin=bins), "rest=rest.npy", "votes=votes.npy", "--sums", "exact", "--verify")
    assert np.array_equal(np.load("rest.npy"), exact_sums(-WILD[:, 1:]))
    assert np.array_equal(np.load("votes.npy"), 2 * exact_sums(np.array([WILD[1, bins == b] for b in range(4)])))


@pytest.mark.slow
def test_the_sums_of_plain_c_become_exact():
    Path("sums.c").write_text("""void sums(const float a[6][40], float rows[6], float columns[40], float rises[6]) {
        for (int y = 0; y < 6; y++) {
            float total = 0;
            for (int x = 0; x < 40; x++) {
                total += a[y][x];
                columns[x] -= a[y][x];
                if (a[y][x] > 0)
                    rises[y] += a[y][x];
            }
            rows[y] = total;
        } }""")
    files = [f"{name}.out={name}_out.npy" for name in ("rows", "columns", "rises")]
    sluice(
        "run", "sums.c", *bound(a=WILD, columns=WILD[0], rises=WILD[:, 0].copy()), *files, "--sums", "exact", "--verify"
    )
    assert np.array_equal(np.load("rows_out.npy"), exact_sums(WILD))
    assert np.array_equal(np.load("columns_out.npy"), exact_sums(-WILD[1:].T))
    assert np.array_equal(np.load("rises_out.npy"), exact_sums(np.c_[WILD[:, 0], np.maximum(WILD, 0)]))


def test_a_sum_that_stays_rounded_is_named():
    Path("solve.c").write_text("""void solve(const float l[8][8], float x[8]) {
        for (int i = 0; i < 8; i++)
            for (int j = 0; j < i; j++)
                x[i] -= l[i][j] * x[j]; }""")
    assert "solve.c:4: this sum is still rounded" in attempt(SLUICE, "build", "solve.c", "--sums", "exact").stderr


def test_an_exact_sum_of_wide_floats_is_refused():
    refused("build", write_kernel(SUMS.replace("T", "f128", 1)), says=["no wider than f64"])


@pytest.mark.slow
def test_the_halide_export_follows():
    rows = hard_rows(np.float32)
    sluice("build", write_kernel(SUMS.replace("T", "f32", 1), "sums"), "--target", "halide", "-o", ".")
    sluice("run", "sums.cpp", *bound(a=rows), "out=out.npy", "--target", "reference")
    np.testing.assert_array_equal(np.load("out.npy"), exact_sums(rows))
