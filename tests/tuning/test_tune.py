"""sluice tune. Most tests search through a launcher that stands in for Verilator, so that they cost only estimates."""

import json
import re
import sys
from pathlib import Path

import pytest

from command import EXAMPLES, SLUICE, attempt, refused, sluice, stand_in, write_kernel

# Logs each command. It answers a `run` with the estimate, unless the schedule holds what $WRONG does; and it gives
# up once the log has $DIES_AT lines.
LAUNCHER = """#!/bin/sh
first=$1 program=$2 command=$3
shift 3
echo "$first|$command|$*" >> launched.log
[ "$(wc -l < launched.log)" -ge "${DIES_AT:-9999}" ] && echo "the node is down" >&2 && exit 9
case "$command $*" in run*"${WRONG:-nothing}"*) echo '{"error": {"status": 2, "cause": "mismatch"}}'; exit 2;; esac
echo "a banner"
exec "$program" estimate "$@"
"""

BLUR = """
    sl_const(p, W, 60);
    sl_const(p, H, 14);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);
    sl_def(p, out(x, y) = in(x, y - 1) + in(x, y) + in(x, y + 1));
    sl_output(p, out, W, H);"""
ROWS = ["--schedule", "tile(out, y, ?); parallel(out, 2)"]


@pytest.fixture(autouse=True)
def _own_cache(request, tmp_path, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setenv("SLUICE_CACHE", str(tmp_path / "cache"))
    stand_in(tmp_path / "launch", LAUNCHER)


def launched(*words):
    return ["tune", *words, "--launcher", "./launch 'two words;$HOME'"]


def log():
    return [line.split("|") for line in Path("launched.log").read_text().splitlines()]


def record(name="kernel"):
    return json.loads(Path(f"sluice-out/{name}_tuning.json").read_text())


def test_strategies_share_answers_and_leave_a_record():
    kernel = write_kernel(BLUR)
    best = sluice(*launched(kernel, *ROWS, "--strategy", "exhaustive"))
    clocks = {point["values"][0]: point["estimated_cycles"] for point in record()["points"]}
    assert sorted(clocks) == list(range(1, 15))
    assert best["cycles"] == min(clocks.values())
    assert clocks[7] < 0.9 * clocks[6]  # two tiles, not three, for two copies
    for strategy in ("patt", "anneal", "simplex"):
        answer = sluice(*launched(kernel, *ROWS, "--strategy", strategy))
        assert answer["cycles"] <= (best["cycles"] if strategy == "patt" else 0.7 * clocks[14])
        assert answer["cached"] >= answer["estimates"] > 2
    assert {first for first, _, _ in log()} == {"two words;$HOME"}

    points = record()["points"]
    assert (record()["version"], record()["strategy"]) == (1, "simplex")
    assert record()["spaces"][0]["holes"] == [{"name": "tile(out).y", "kind": "tile", "largest": 14}]
    assert points[record()["best"]]["schedule"] == answer["schedule"]
    on_path = [points[number]["estimated_cycles"] for number in record()["path"]]
    assert on_path == sorted(on_path, reverse=True)
    assert sluice("estimate", kernel, "--schedule", "@sluice-out/kernel.schedule")["cycles"] == answer["cycles"]

    measured = sluice(*launched(kernel, *ROWS, "--measure"))
    assert measured["simulations"] == measured["estimates"] > best["simulations"]


def test_a_search_resumes_and_is_the_same_for_any_jobs():
    words = launched(write_kernel(BLUR), *ROWS)
    refused(*words, "--jobs=1", says=["the node is down", "status 9"], status=3, env={"DIES_AT": "4"})
    assert not list(Path("sluice-out").iterdir())
    journal = next(Path("cache").glob("*tuning*/journal.jsonl"))
    journal.write_text(journal.read_text() + '{"key": "0 0 ti')
    assert sluice(*words, "--jobs=1")["cached"] == 3
    alone = record()
    assert sluice(*words, "--jobs=3", env={"SLUICE_CACHE": "other"})["cached"] == 0
    assert record() == alone


def test_a_changed_kernel_is_not_answered_from_the_cache():
    words = launched(write_kernel(BLUR), "--schedule", "vectorize(out, x, 2)")
    before = sluice(*words)
    write_kernel(BLUR.replace("H, 14", "H, 28"))
    assert sluice(*words)["cycles"] > 1.5 * before["cycles"]
    assert "only checked" in before["notes"][0]


def test_a_design_that_mismatches_is_never_the_answer():
    words = launched(write_kernel(BLUR), *ROWS)
    best = sluice(*words, env={"SLUICE_CACHE": "first"})["schedule"]
    answer = sluice(*words, env={"WRONG": best})
    assert answer["schedule"] != best
    assert "mismatch" in answer["notes"][0]
    refused(*words, says=["mismatch"], status=2, env={"WRONG": "tile", "SLUICE_CACHE": "other"})


def test_the_cap_that_a_refusal_names_is_enough():
    words = launched(write_kernel(BLUR), "--set=W=4000", "--schedule", "tile(out, x, ?)")
    done = attempt(SLUICE, *words, "--max-bits=100")
    assert done.returncode == 1
    needed = int(re.search(r"nothing fits: the smallest design, .* needs (\d+) bits", done.stderr)[1])
    assert sluice(*words, f"--max-bits={needed}")["on_chip_bits"] == needed


def test_fills_the_kernels_own_holes():
    kernel = write_kernel(BLUR + "sl_schedule(p, vectorize(out, x, ?));")
    assert sluice(*launched(kernel, "--set=W=6"))["schedule"] == "vectorize(out, x, 6)"


def test_with_no_schedule_streams_get_the_lanes_of_the_bus():
    answer = sluice(*launched(write_kernel(BLUR), "--set=H=200", "--bus-bits=32"))
    assert answer["schedule"] == "vectorize(out, x, 4)"
    cycles, luts = ([point[key] for point in answer["trade_off"]] for key in ("cycles", "luts"))
    assert answer["trade_off"][0]["schedule"] == ""
    assert cycles == sorted(cycles, reverse=True)
    assert luts[0] < luts[-1]


def test_with_no_schedule_a_frame_too_wide_is_tiled():
    kernel = write_kernel("""
        sl_input(p, in, u32, 9000, 3);
        sl_def(p, out(x, y) = in(x, 0) + in(x, 2));
        sl_output(p, out, 9000, 1);""")
    answer = sluice(*launched(kernel, "--device=ice40-hx8k", "--bus-bits=32", "--strategy=simplex"))
    assert answer["schedule"].startswith("tile(out, x, ")
    assert answer["brams"] <= 32


def test_with_no_schedule_a_recurrence_is_unrolled_along_its_own_dimension():
    kernel = write_kernel("""
        sl_input(p, q, u2, 24); sl_input(p, d, u2, 400);
        sl_rdom(p, i, 0, 24); sl_rdom(p, j, 0, 400);
        sl_def(p, H(x, y) = i16(0));
        sl_def(p, H(i, j) = max(0, H(i - 1, j - 1) + i16(q(i) == d(j) ? 2 : -1), H(i - 1, j) - 1, H(i, j - 1) - 1));
        sl_def(p, best() = maximum(H(i, j)));
        sl_output(p, best);""")
    answer = sluice("tune", kernel, "--confirm=none")
    assert answer["cycles"] < 600
    assert answer["mhz"] > 100  # a part of the row would be one long chain of adders
    assert (answer["match"], answer["confirmed"], answer["simulations"]) == (None, "none", 0)


def test_the_answer_can_be_confirmed_at_a_reduced_size():
    words = launched(write_kernel(BLUR), "--set=W=4000", "--set=H=3000", "--schedule", "vectorize(out, x, 2)")
    answer = sluice(*words, "--confirm=reduced")
    assert (answer["confirmed"], answer["match"]) == ("reduced", True)
    assert answer["cycles"] > 4000 * 3000 / 2 > 2 * answer["reduced"]["cycles"]
    (run,) = [words for _, command, words in log() if command == "run"]
    assert "--set=W=2000 --set=H=1500" in run
    refused(*words, "--confirm=reduced", says=["mismatch"], status=2, env={"WRONG": "W=2000", "SLUICE_CACHE": "other"})


def test_with_a_pace_the_answer_is_the_smallest_that_meets_it():
    words = launched(write_kernel(BLUR), "--max-cycles=330")
    assert sluice(*words)["schedule"] == "vectorize(out, x, 3)"
    assert sluice(*words, "--schedule", "vectorize(out, x, ?)")["schedule"] == "vectorize(out, x, 3)"


def test_refusals():
    kernel = write_kernel(BLUR)
    refused("tune", kernel, "--launcher", "srun 'x", says=["never closed"])
    refused("tune", kernel, "--launcher", "./absent -n 1", says=["cannot run ./absent"], status=3)
    refused("tune", kernel, "--target", "reference", says=["no schedule to tune"])
    refused("tune", kernel, "--schedule", "tile(out, z, ?)", says=["no variable 'z'"])
    vast = ["--set=M=9999", "--set=N=9999", "--set=K=9999", "--schedule", "tile(C, j, ?, i, ?, k, ?)"]
    refused("tune", EXAMPLES / "gemm.c", *vast, "--strategy=exhaustive", says=["too many", "--strategy patt"])


def test_a_lucky_timing_does_not_win_on_a_cpu():
    timer = f"""#!{sys.executable} -S
import os, re, sys
size = int(re.search(r"y, (\\d+)", " ".join(sys.argv))[1])
is_first = not os.path.exists(f"seen{{size}}")
open(f"seen{{size}}", "w")
print('{{"kernel": "kernel", "seconds": %f}}' % (0.5 if size == 14 and is_first else 1 + abs(size - 4) / 10))
"""
    stand_in(Path("timer"), timer)
    words = [write_kernel(BLUR), "--schedule", "tile(out, y, ?)", "--target=cpu", "--launcher=./timer"]
    answer = sluice("tune", *words)
    assert (answer["schedule"], answer["seconds"]) == ("tile(out, y, 4)", 1)


@pytest.mark.slow
def test_the_answer_is_simulated():
    kernel = write_kernel(BLUR)
    answer = sluice("tune", kernel, "--schedule", "tile(out, y, ?)", "--mem-latency=9")
    run = sluice("run", kernel, "--schedule", "@sluice-out/kernel.schedule", "--mem-latency=9")
    assert (answer["cycles"], answer["on_chip_bits"]) == (run["cycles"], run["on_chip_bits"])


@pytest.mark.slow
def test_times_c_on_this_processor():
    answer = sluice("tune", write_kernel(BLUR), "--schedule", "tile(out, y, 7)", "--target=cpu")
    assert answer["seconds"] > 0
    assert len(record()["points"][0]["timings"]) == 5
