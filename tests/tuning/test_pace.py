"""--max-cycles and the caps, the pace that a design keeps with no options, and the advice that comes with a design."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

from command import EXAMPLES, SLUICE, Word, attempt, call, first_on_path, refused, sluice, stand_in, write_kernel

BLUR: list[Word] = [EXAMPLES / "gauss3.c", "--set=W=96", "--set=H=40"]
PRODUCT: list[Word] = [EXAMPLES / "gemm.c", "--set=M=12", "--set=N=16", "--set=K=80"]
# 9 x 9 candidates for each block of 9 x 9 pixels: 81 differences for each pixel.
MATCHING = """
    sl_input(p, now, u8, 36, 27);
    sl_input(p, old, u8, 36, 27);
    sl_boundary(p, old, repeat_edge);
    sl_rdom(p, i, 0, 9); sl_rdom(p, j, 0, 9); sl_rdom(p, u, 0, 9); sl_rdom(p, v, 0, 9);
    sl_def(p, cost(a, b, x, y) = sum(u16(absd(now(9 * x + i, 9 * y + j), old(9 * x + i + a - 4, 9 * y + j + b - 4)))));
    sl_def(p, out(x, y) = minimum(cost(u, v, x, y)));
    sl_output(p, out, 4, 3);"""
DOT = """
    sl_input(p, a, f32, 4000);
    sl_rdom(p, k, 0, 4000);
    sl_def(p, total() = sum(a(k) * a(k)));
    sl_output(p, total);"""
TWO_PASSES = """
    sl_input(p, in, u8, 64, 64);
    sl_def(p, out(x, y) = in(63 - x, 63 - y));
    sl_output(p, out, 64, 64);"""


def error_of(*words: Word) -> dict[str, Any]:
    done = attempt(SLUICE, "estimate", *words, "--json")
    assert done.returncode == 1, done.stdout
    return json.loads(done.stdout)["error"]


def widest_beat(name: str) -> int:
    summary = Path(f"sluice-out/{name}.v").read_text()
    return max(int(top) + 1 for top in re.findall(r"\[(\d+):0\] +[sm]_axis_\w+_tdata", summary))


# ---- A pace ----


def test_a_faster_pace_costs_more_and_each_is_met() -> None:
    paces = [20000, 6000, 3500]
    designs = [sluice("estimate", *PRODUCT, "--max-cycles", pace) for pace in paces]
    assert all(design["cycles"] <= pace for design, pace in zip(designs, paces, strict=True))
    # 15,360 products, in the clocks that are left once the first operands are there.
    assert [design["dsps"] <= most for design, most in zip(designs, [1, 4, 8], strict=True)] == [True] * 3
    assert not any("vectorize" in design["schedule"] for design in designs)


@pytest.mark.slow
def test_block_matching_meets_its_pace_in_verilator() -> None:
    answer = sluice("run", write_kernel(MATCHING), "--max-cycles=12000", "--verify")
    assert answer["match"]
    assert 6000 < answer["cycles"] <= 12000
    assert "unroll(" in answer["schedule"]


@pytest.mark.slow
def test_a_crop_meets_the_tightest_pace_that_is_accepted_wherever_its_corner_is() -> None:
    kernel = write_kernel("""
        sl_param(p, top, u16, 0);
        sl_input(p, in, u8, 160, 48);
        sl_def(p, out(x, y) = in(x, y + i32(min(top, 12))));
        sl_output(p, out, 160, 36);""")
    words: list[Word] = [kernel, "--schedule=vectorize(in, x, 1); vectorize(out, x, 1)", "--max-cycles"]
    pace = re.findall(r"--max-cycles (\d+)", error_of(*words, 5000)["hint"])[0]
    assert 160 * 48 <= sluice("run", *words, pace, "top=12")["cycles"] <= int(pace) < 1.1 * 160 * 48


def test_streams_widen_only_as_far_as_they_must() -> None:
    assert sluice("build", *BLUR, "--max-cycles=4100")["schedule"] == ""
    assert widest_beat("gauss3") == 8
    assert "chosen schedule: vectorize(out, x, 3)\n" in call(SLUICE, "build", *BLUR, "--max-cycles=1400")
    assert widest_beat("gauss3") == 24
    assert "Schedule: vectorize(out, x, 3)" in Path("sluice-out/gauss3.v").read_text()


def test_stages_that_take_turns_share_the_frame() -> None:
    design = sluice("estimate", write_kernel(TWO_PASSES), "--max-cycles=4500")
    assert design["cycles"] <= 4500
    assert "vectorize" in design["schedule"]


def test_frames_a_second_follow_the_clock() -> None:
    assert sluice("estimate", *BLUR, "--fps=50000.5", "--clock=100")["schedule"] == "vectorize(out, x, 2)"
    assert sluice("estimate", *BLUR, "--fps=50000.5", "--clock=250")["schedule"] == ""
    refused("build", *BLUR, "--fps=0", says=["--fps cannot be '0'", "above 0"])


def test_given_directives_are_kept() -> None:
    design = sluice("estimate", *PRODUCT, "--schedule=serial(C, k); unroll(C, i, 2)", "--max-cycles=4000")
    assert design["cycles"] <= 4000
    assert re.fullmatch(r"serial\(C, k\); unroll\(C, i, 2\); unroll\(C, j, \d+\)", design["schedule"])
    refused("build", *BLUR, "--schedule=vectorize(out, x, 2)", "--max-cycles=1100", says=["directives that are given"])
    refused("build", write_kernel(DOT), "--schedule=tile(total, z, 4)", "--max-cycles=1100", says=["no variable 'z'"])


def test_a_tiled_design_gets_lanes_too() -> None:
    design = sluice("estimate", *BLUR, "--schedule=tile(out, x, 48, y, 20)", "--max-cycles=2000")
    assert design["cycles"] <= 2000
    assert design["schedule"].startswith("tile(out, x, 48, y, 20); ")


# ---- Refusals ----


def test_a_dependence_in_the_way_is_named_with_a_pace_that_works() -> None:
    kernel = write_kernel(DOT)
    error = error_of(kernel, "--max-cycles=5000")
    assert (error["code"], error["allowed"]) == ("too_slow", 5000)
    assert "'total' waits for the result of an earlier one" in error["cause"]
    nearest = int(re.findall(r"--max-cycles (\d+)", error["hint"])[0])
    assert 0.95 * nearest < sluice("estimate", kernel, "--max-cycles", nearest)["cycles"] <= nearest


def test_a_cap_in_the_way_is_named_with_a_pace_that_works() -> None:
    error = error_of(*PRODUCT, "--max-cycles=3500", "--max-dsps=2")
    assert (error["code"], error["allowed"]) == ("too_large", 2)
    assert "DSP blocks, where --max-dsps allows 2" in error["cause"]
    nearest = int(re.findall(r"--max-cycles (\d+)", error["hint"])[0])
    assert nearest < 11000
    assert sluice("estimate", *PRODUCT, "--max-cycles", nearest, "--max-dsps=2")["dsps"] <= 2


def test_a_cap_alone_slows_a_design_down_or_refuses_it() -> None:
    kernel = write_kernel("""
        sl_input(p, in, i16, 600); sl_input(p, w, i16, 16);
        sl_rdom(p, k, 0, 16);
        sl_def(p, out(x) = sum(i32(in(x + k)) * w(k)));
        sl_output(p, out, 585);""")
    usual, capped = sluice("estimate", kernel), sluice("estimate", kernel, "--max-dsps=4")
    assert capped["dsps"] <= 4 < usual["dsps"]
    assert usual["cycles"] < capped["cycles"] < 6 * usual["cycles"]
    assert "slower" in capped["notes"][0]
    refused("build", *BLUR, "--max-luts=5", says=["no design fits", "--max-luts allows 5"])


# ---- With no options ----


def test_the_pace_of_the_ports_is_kept_where_that_is_cheap() -> None:
    design = sluice("build", *PRODUCT)
    assert widest_beat("gemm") == 32
    assert not design["shortfalls"]
    assert sluice("estimate", *PRODUCT)["cycles"] < 3200
    assert sluice("estimate", *PRODUCT, "--schedule=serial(C, k)")["cycles"] > 15360


def test_a_dear_pace_is_quoted_and_the_quote_holds() -> None:
    design = sluice("estimate", write_kernel(MATCHING), "--device=ice40-hx8k")
    assert design["schedule"] == ""
    assert "'cost'" in design["shortfalls"][0]
    assert re.search("where its ports need 972: 'cost'.*--max-cycles", " ".join(design["notes"]))
    products: list[Word] = ["estimate", EXAMPLES / "gemm.c", "--set=M=64", "--set=N=64", "--set=K=96"]
    (pace,) = re.findall(r"--max-cycles (\d+) would cost", " ".join(sluice(*products)["notes"]))
    assert sluice(*products, "--max-cycles", pace)["cycles"] <= int(pace) < 64 * 64 * 96 / 20


# ---- Advice ----


@pytest.mark.parametrize(
    ("body", "directive", "cause"),
    [
        (DOT, "vectorize(total, k, 4)", "waits for the result of an earlier one"),
        (TWO_PASSES, "unroll(out, x, 2)", "vectorize widens streams"),
    ],
)
def test_a_directive_that_gains_nothing_says_why(body: str, directive: str, cause: str) -> None:
    (note,) = sluice("estimate", write_kernel(body), "--schedule", directive)["notes"]
    assert note.startswith(f"{directive} gains nothing")
    assert cause in note
    assert "notes" not in sluice("estimate", "kernel.c", "--schedule", directive, "--no-advice")


def test_a_directive_that_gains_gets_no_note() -> None:
    assert "notes" not in sluice("estimate", *BLUR, "--schedule=vectorize(out, x, 4)")
    assert "notes" not in sluice("estimate", *PRODUCT, "--schedule=unroll(C, j, 4)")


def test_the_summary_names_a_function_that_is_stored_whole() -> None:
    assert not sluice("build", EXAMPLES / "gauss3.c")["shortfalls"]
    (sentence,) = sluice("build", EXAMPLES / "rotate.c", "--set=W=200", "--set=H=100")["shortfalls"]
    assert sentence.startswith("'in' keeps 100 of its 100 rows")


@pytest.mark.parametrize(
    "body",
    [
        # Two scans and a transposition.
        """sl_input(p, in, f32, 1536, 2560); sl_rdom(p, r, 1, 2559);
        sl_def(p, f(x, y) = in(x, y));
        sl_def(p, f(x, r) += 0.5f * f(x, r - 1));
        sl_def(p, f(x, 2559 - r) += 0.5f * f(x, 2560 - r));
        sl_def(p, out(x, y) = f(y, x)); sl_output(p, out, 2560, 1536);""",
        # A product whose operands do not fit even by rows.
        """sl_input(p, a, i32, 40000, 64); sl_input(p, b, i32, 64, 40000); sl_rdom(p, k, 0, 40000);
        sl_def(p, out(x, y) = sum(a(k, y) * b(x, k))); sl_output(p, out, 64, 64);""",
    ],
)
def test_a_hinted_schedule_fits_as_it_says(body: str) -> None:
    kernel = write_kernel(body)
    ((schedule, bits),) = re.findall(r"--schedule '(.*)' needs ([\d,]+) bits", error_of(kernel)["hint"])
    design = sluice("estimate", kernel, "--schedule", schedule)
    assert design["fits"]
    assert design["on_chip_bits"] == int(bits.replace(",", ""))


def test_a_long_compilation_shows_its_progress() -> None:
    stand_in(Path("opt"), '#!/bin/sh\ncase "$*" in *polly*) sleep 2.3;; esac\nexit 1\n')
    words: list[Word] = [*BLUR, "--schedule=tile(out, x, 48, y, 20)", "--scheduler=polly"]
    assert "compiling for 2 s; planning: " in attempt(SLUICE, "estimate", *words, env=first_on_path(Path.cwd())).stderr
    assert "compiling" not in attempt(SLUICE, "estimate", *BLUR).stderr


def test_no_schedule_is_hinted_if_none_fits() -> None:
    assert error_of(*BLUR, "--max-bits=10")["hint"].startswith("no schedule that Sluice tried fits")
