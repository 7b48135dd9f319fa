"""Estimates, paces, caps and tuning for loop nests in plain C."""

import json
import re
from pathlib import Path

import pytest

from command import SLUICE, Word, attempt, refused, sluice

SOURCES = {
    "product": """
        void product(int n, const short a[n][n], const short b[n][n], int c[n][n]) {
            for (int i = 0; i < n; i++)
                for (int k = 0; k < n; k++)
                    for (int j = 0; j < n; j++)
                        c[i][j] += a[i][k] * b[k][j];
        }""",
    "pyramid": """
        void pyramid(int n, const int a[n], int c[n]) {
            for (int i = 0; i < n; i++)
                for (int j = 0; j <= i; j++)
                    for (int k = 0; k <= j; k++)
                        c[i] += a[k] ^ j;
        }""",
    "smooth": """
        void smooth(int steps, int h, int w, int u[h][w]) {
            for (int t = 0; t < steps; t++)
                for (int y = 1; y < h; y++)
                    for (int x = 0; x < w; x++)
                        u[y][x] = (u[y - 1][x] + u[y][x]) >> 1;
        }""",
    "horner": """
        float horner(int n, const float a[n], float x) {
            float value = 0;
            for (int i = 0; i < n; i++)
                value = value * x + a[i];
            return value;
        }""",
    "cubic": """
        void cubic(int n, const float a[n], float b[n]) {
            for (int i = 0; i < n; i++)
                b[i] = ((a[i] * 1.5f + 3) * a[i] + 5) * a[i] + 7;
        }""",
}


def nest(name: str, **sizes: int) -> list[Word]:
    path = Path(f"{name}.c")
    path.write_text(SOURCES[name])
    return [path, *(f"--set={size}={value}" for size, value in sizes.items())]


# ---- Estimates ----


def test_a_large_product_takes_a_clock_for_each_step_of_its_lanes() -> None:
    answer = sluice("estimate", *nest("product", n=400), "--schedule", "vectorize(product, j, 8)")
    assert sum(answer["clocks"].values()) == answer["cycles"]
    assert answer["cycles"] == pytest.approx(400**3 / 8, rel=0.01)
    assert answer["bottleneck"] == "compute"
    assert (answer["bytes_read"], answer["bytes_written"]) == (400 * 400 * 8, 400 * 400 * 4)
    assert 2 * 400**3 <= answer["operations"] < 3 * 400**3


def test_the_jumps_over_a_pyramid_follow_its_shape() -> None:
    answer = sluice("estimate", *nest("pyramid", n=3000))
    assert answer["cycles"] == pytest.approx(3000**3 / 6, rel=0.03)


def test_the_clocks_follow_the_values_that_are_given() -> None:
    grid = nest("smooth", h=64, w=64)
    few, many = (sluice("estimate", *grid, f"steps={steps}")["cycles"] for steps in (10, 100_000))
    assert few == pytest.approx(10 * 63 * 64, rel=0.15)
    assert many == pytest.approx(100_000 * 63 * 64, rel=0.02)


def test_a_float_recurrence_is_named() -> None:
    answer = sluice("estimate", *nest("horner", n=100_000))
    assert answer["bottleneck"] == "recurrence"
    assert answer["clocks"]["computing"] == pytest.approx(100_000, rel=0.01)


@pytest.mark.slow
def test_a_nest_that_passes_through_memory_is_estimated_as_verilator_counts_it() -> None:
    words = [*nest("smooth", h=200, w=96), "steps=12", "--max-bits=100000", "--schedule=vectorize(smooth, x, 8)"]
    estimate, run = sluice("estimate", *words), sluice("run", *words)
    assert estimate["bytes_written"] == 12 * 199 * 96 * 4
    assert estimate["cycles"] == pytest.approx(run["cycles"], rel=0.05)


def test_a_triangle_of_an_array_that_does_not_fit_is_walked_along_its_rows() -> None:
    Path("lu.c").write_text("""void lu(double a[400][400]) {
        for (int i = 0; i < 400; i++) {
            for (int j = 0; j < i; j++) {
                for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j];
                a[i][j] /= a[j][j];
            }
            for (int j = i; j < 400; j++)
                for (int k = 0; k < i; k++) a[i][j] -= a[i][k] * a[k][j];
        }
    }""")
    assert sluice("estimate", "lu.c")["cycles"] < 2 * 400**3 / 3


# ---- Paces and caps ----


def test_a_faster_pace_gets_more_lanes_and_each_is_met() -> None:
    product = nest("product", n=48)
    designs = {pace: sluice("estimate", *product, "--max-cycles", pace) for pace in (200_000, 45_000, 9_000)}
    assert all(design["cycles"] <= pace for pace, design in designs.items())
    assert all(design["dsps"] <= 1.4 * 48**3 / pace or design["dsps"] == 1 for pace, design in designs.items())


def test_lanes_that_are_given_are_kept() -> None:
    answer = sluice("estimate", *nest("product", n=48), "--max-cycles=16000", "--schedule=vectorize(c, j, 2)")
    assert answer["cycles"] <= 16000
    assert re.fullmatch(r"vectorize\(c, j, 2\)(; vectorize\(product, [ik], \d+\))+", answer["schedule"])


def test_a_pace_that_the_caps_rule_out_names_the_nearest() -> None:
    words = [*nest("product", n=48), "--max-dsps=6"]
    error = json.loads(attempt(SLUICE, "estimate", *words, "--max-cycles=2000", "--json").stdout)["error"]
    nearest = re.search(r"--max-cycles (\d+)", error["hint"])
    assert nearest
    assert sluice("estimate", *words, "--max-cycles", nearest[1])["dsps"] == 6


def test_a_cap_makes_a_stage_share_its_operators() -> None:
    usual, capped = (sluice("estimate", *nest("cubic", n=500), *cap) for cap in ([], ["--max-dsps=2"]))
    assert capped["dsps"] <= 2 < usual["dsps"]
    assert capped["cycles"] == pytest.approx(3 * 500, rel=0.2)


def test_a_pace_needs_the_count_of_a_loop() -> None:
    refused("build", *nest("smooth", h=8, w=8), "--max-cycles=1000", says=["'steps', which has no value", "steps=N"])


def test_lanes_that_gain_nothing_are_noted() -> None:
    done = attempt(SLUICE, "estimate", *nest("horner", n=1000), "--schedule=vectorize(horner, i, 2)")
    assert "vectorize(horner, i, 2) gains nothing" in done.stderr


# ---- Tuning ----


def test_a_product_gets_an_array_of_multipliers_that_fills_the_cap() -> None:
    product = nest("product", n=60)
    answer = sluice("tune", *product, "--max-dsps=30", "--confirm=none")
    assert answer["dsps"] == 30
    assert answer["estimated_cycles"] < 1.5 * 60**3 / 30
    again = sluice("estimate", *product, "--schedule=@sluice-out/product.schedule")
    assert again["cycles"] == answer["estimated_cycles"]


def test_time_is_tiled_where_the_bus_would_hold_the_lanes_up() -> None:
    words = [*nest("smooth", h=256, w=128), "steps=32", "--max-bits=400000", "--max-cycles=100000"]
    answer = sluice("estimate", *words)
    assert answer["schedule"].startswith("tile(smooth, t, ")
    assert answer["cycles"] <= 100_000 < 32 * 255 * 128 / 4


def test_a_hole_ranges_over_the_loop_that_it_names() -> None:
    answer = sluice(
        "tune", *nest("product", n=12), "--schedule=unroll(product, j, ?)", "--max-dsps=5", "--confirm=none"
    )
    assert answer["schedule"] == "unroll(product, j, 4)"
    record = json.loads(Path("sluice-out/product_tuning.json").read_text())
    assert record["spaces"][0]["holes"] == [{"name": "unroll(product).j", "kind": "lanes", "largest": 12}]
