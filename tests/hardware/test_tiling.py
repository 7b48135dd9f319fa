"""Designs that work through external memory: lanes, arrays, phases, run-time sizes, Polly, and what is refused."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import answers
import application_answers as applications
from command import EXAMPLES, Word, first_on_path, refused, sluice, stand_in, write_kernel
from hardware import OUT, Case, check, random_array

# An array's limit is its multiplications over its elements, plus the first tile's load and the last one's store.
CASES = [
    Case(
        "gemm",
        "M=32 N=32 K=64",
        "tile(C, j, 16, i, 16, k, 16); systolic(C, j, 4, i, 4)",
        cycles=4550,
        answer=applications.gemm,
    ),
    Case(
        "gemm",
        "M=13 N=11 K=23",
        "tile(C, j, 6, i, 4, k, 8); systolic(C, j, 3, i, 2)",
        "--scheduler polly",
        answer=applications.gemm,
    ),
    Case(
        "sgemm",
        "M=16 N=32 K=48",
        "tile(C, j, 16, i, 8, k, 16); systolic(C, j, 2, i, 2)",
        cycles=6800,
        answer=applications.sgemm,
    ),
    Case(
        "conv_layer",
        "W=8 H=4 CI=8 CO=8",
        "tile(out, c, 8, x, 8, y, 2); systolic(total, c, 2, x, 2)",
        cycles=5100,
        answer=applications.conv_layer,
    ),
    # Each beat takes two words of the bus, which then never rests.
    Case("gauss3", "W=210 H=32", "tile(out, x, 21, y, 8); vectorize(out, x, 16)", "--bus-bits 64", cycles=2100),
    Case("gauss3", "W=120 H=60", "tile(out, x, 40, y, 30); parallel(out, 3)", cycles=3000, answer=answers.gauss3),
    Case("equalize", "W=150 H=90", "tile(out, x, 64, y, 32)", cycles=28500, bits=32000, answer=applications.equalize),
    Case("himeno", "X=24 Y=9 Z=6", "tile(next, x, 16, y, 5)", answer=applications.himeno),
]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(case: Case) -> None:
    check(case)


@pytest.mark.slow
def test_an_array_finds_shortest_paths_with_an_operand_read_twice() -> None:
    kernel = write_kernel(
        """sl_input(p, in, u8, 70, 70); sl_rdom(p, k, 0, 70);
        sl_def(p, out(j, i) = minimum(u16(in(k, i)) + in(j, k))); sl_output(p, out, 70, 70);"""
    )
    lengths = random_array("u8", [70, 70], np.random.default_rng(1))
    np.save("in.npy", lengths)
    schedule = "tile(out, j, 15, i, 15, k, 35); systolic(out, j, 5, i, 5)"
    assert sluice("run", kernel, "in=in.npy", "out=out.npy", "--schedule", schedule)["cycles"] < 70**3 / 25 / 0.85
    np.testing.assert_array_equal(np.load("out.npy"), (lengths[:, :, None].astype(int) + lengths).min(1))


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["", "vectorize(out, x, 4)", "tile(out, x, 16, y, 8); parallel(out, 2)"])
def test_one_design_serves_every_size(schedule: str) -> None:
    kernel = Path("gauss3.c")
    kernel.write_text((EXAMPLES / kernel).read_text().replace("sl_const", "sl_size"))
    words: list[Word] = [kernel, "--set", "W=70", "--set", "H=40", "--schedule", schedule, "in=in.npy", "out=out.npy"]
    designs, cycles = set(), []
    for shape in ([1, 1], [9, 2], [8, 16], [17, 33], [40, 70]):
        picture = random_array("u8", shape, np.random.default_rng(1))
        np.save("in.npy", picture)
        cycles.append(sluice("run", *words, "--frames", "2", "--stall", "20")["cycles"])
        np.testing.assert_array_equal(np.load("out.npy"), answers.gauss3(picture))
        designs.add((OUT / "gauss3.v").read_text())
    assert len(designs) == 1
    assert cycles[0] < cycles[-2] < cycles[-1] / 2


# ---- Polly ----

# Runs the real opt, and then exchanges the two loops in the schedule that it wrote.
INTERCHANGING_OPT = """#!{python}
import json, pathlib, subprocess, sys
subprocess.run([{opt!r}, *sys.argv[1:]], check=True)
for path in pathlib.Path().glob("*.jscop*"):
    scop = json.loads(path.read_text())
    for statement in scop["statements"]:
        statement["schedule"] = statement["schedule"].replace("[i0, i1] ->", "[i1, i0] ->")
    path.write_text(json.dumps(scop))
"""


def write_addresses(waveform: str) -> list[int]:
    """Each value of m_axi_awaddr while m_axi_awvalid is high, after the reset, in order."""
    pins = ("m_axi_awaddr", "m_axi_awvalid", "aresetn")
    address, valid, running = (re.findall(rf"(\S+) {pin} ", waveform)[0] for pin in pins)
    values: dict[str, str] = {}
    addresses = []
    for moment in waveform.split("\n#")[1:]:
        values |= {
            code: bits or bit for bits, bit, code in re.findall(r"^(?:b(\d+) |(\d))(\S+)$", moment, re.MULTILINE)
        }
        if values[valid] == values[running] == "1":
            addresses.append(int(values[address], 2))
    return list(dict.fromkeys(addresses))


@pytest.mark.slow
def test_the_hardware_walks_the_tiles_in_the_order_that_polly_gives() -> None:
    kernel = write_kernel("sl_input(p, in, u8, 48, 48); sl_def(p, out(x, y) = ~in(x, y)); sl_output(p, out, 48, 48);")
    stand_in(Path("opt"), INTERCHANGING_OPT.format(python=sys.executable, opt=shutil.which("opt")))

    def corners(env: dict[str, str]) -> list[tuple[int, int]]:
        words = ["--schedule", "tile(out, x, 16, y, 16)", "--scheduler", "polly", "--trace"]
        assert sluice("run", kernel, *words, env=env)["match"]
        addresses = write_addresses((OUT / "kernel.vcd").read_text())
        return [divmod(address - addresses[0], 48) for address in addresses[::16]]

    assert corners({}) == [(y, x) for y in (0, 16, 32) for x in (0, 16, 32)]
    assert corners(first_on_path(Path.cwd())) == [(y, x) for x in (0, 16, 32) for y in (0, 16, 32)]


# ---- Refusals ----

FLOAT_SUM = """sl_input(p, in, f32, 16, 16, 16); sl_rdom(p, a, 0, 16); sl_rdom(p, b, 0, 16);
    sl_def(p, out(x) = 0.0f); sl_def(p, out(x) += in(x, a, b)); sl_output(p, out, 16);"""
SCAN = """sl_input(p, in, i32, 40); sl_rdom(p, r, 1, 39);
    sl_def(p, out(x) = in(x)); sl_def(p, out(r) += out(r - 1)); sl_output(p, out, 40);"""
WAVEFRONT = """sl_input(p, in, i32, 16, 16); sl_rdom(p, a, 0, 15); sl_rdom(p, b, 1, 15);
    sl_def(p, out(x, y) = in(x, y)); sl_def(p, out(a, b) += out(a + 1, b - 1)); sl_output(p, out, 16, 16);"""
HISTOGRAM = """sl_input(p, in, u8, 400); sl_rdom(p, r, 0, 400);
    sl_def(p, out(v) = 0); sl_def(p, out(i32(in(r))) += 1); sl_output(p, out, 256);"""


@pytest.mark.parametrize(
    ("body", "schedule", "says"),
    [
        (FLOAT_SUM, "tile(out, a, 4, b, 4)", ["out(x) += in(x, a, b)", "the step before", "outermost, 'b'"]),
        (WAVEFRONT, "tile(out, a, 4, b, 4)", ["it reads out(a + 1, b - 1)", "another tile writes"]),
        (
            FLOAT_SUM,
            "reorder(out, b, a)",
            ["out(x) += in(x, a, b)", "depends on the one before", "keep 'a' inside 'b'"],
        ),
        (FLOAT_SUM, "serial(out, a); unroll(out, b, 4)", ["out(x) += in(x, a, b)", "depends on the one before"]),
        (HISTOGRAM, "unroll(out, r, 4)", ["out(i32(in(r))) += 1", "the step before it writes"]),
        (FLOAT_SUM, "tile(out, x, 8); systolic(out, x, 4, b, 4)", ["out(x) += in(x, a, b)", "'a' runs inside 'b'"]),
        (
            SCAN,
            "tile(out, x, 8); systolic(out, r, 4, x, 1)",
            ["out(r) += out(r - 1)", "not a reduction into one point"],
        ),
        (SCAN, "tile(out, x, 8); parallel(out, 2)", ["out(r) += out(r - 1)", "the tiles before"]),
    ],
    ids=["tile-sum", "tile-wavefront", "reorder", "unroll", "unroll-scatter", "systolic", "systolic-scan", "parallel"],
)
def test_an_illegal_directive_is_refused_with_the_dependence(body: str, schedule: str, says: list[str]) -> None:
    directive = schedule.split("; ")[-1]
    refused("build", write_kernel(body), "--schedule", schedule, says=["--schedule:1: error", directive, *says])


def test_a_design_over_the_cap_is_told_its_largest_buffer_and_a_directive_that_works() -> None:
    words: list[Word] = ["build", EXAMPLES / "rotate.c", "--set", "W=4000", "--set", "H=3000", "--max-bits", "100000"]
    directive = "tile(out, x, 32, y, 32)"
    refused(*words, says=["--max-bits allows 100000", "the largest buffer is 'in'", directive])
    assert sluice(*words, "--schedule", directive)["on_chip_bits"] <= 100000
    refused(*words, "--schedule", "tile(out, x, 512, y, 512)", says=["'in'", directive])


def test_a_tile_may_not_read_outside_an_input() -> None:
    kernel = write_kernel(
        "sl_size(p, W, 64); sl_input(p, in, u8, W, 9);\nsl_def(p, out(x, y) = in(x + 1, y));\nsl_output(p, out, W, 9);"
    )
    refused(
        "build", kernel, "--schedule", "tile(out, x, 8)", says=["kernel.c:4: error", "outside", "'in'", "sl_boundary"]
    )
