"""Reads at computed addresses in external memory. Each answer is worked out here, apart from the kernel."""

import re
from pathlib import Path

import numpy as np
import pytest

from command import ROOT, SLUICE, attempt, bound, call, refused, sluice, write_kernel

RANDOM = np.random.default_rng(180)
NESTS = ROOT / "tests/hardware/nests/gathers.c"
ROWS = """sl_const(p, N, 200);
          sl_input(p, table, f32, 24, 100000);
          sl_input(p, id, i32, N);
          sl_def(p, out(c, n) = table(c, clamp(id(n), 0, 99999)));
          sl_output(p, out, 24, N);"""
WARP = """sl_size(p, W, 1200); sl_size(p, H, 900);
          sl_input(p, in, u8, 3, W, H);
          sl_boundary(p, in, repeat_edge);
          sl_input(p, u, i16, 50, 40);
          sl_input(p, v, i16, 50, 40);
          sl_def(p, pair(c, x, y) = u16(in(c, x, y)) + in(c, x + 1, y));
          sl_def(p, out(c, x, y) = u8((pair(c, u(x, y), v(x, y)) + pair(c, u(x, y), v(x, y) + 1)) / 4));
          sl_output(p, out, 3, 50, 40);"""


def run(*words) -> dict:
    figures = sluice("run", *words, "--verify")
    assert figures["match"]
    call("verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", f"sluice-out/{figures['kernel']}.v")
    return figures


@pytest.mark.slow
def test_rows_of_a_table_leave_at_the_pace_of_their_stream() -> None:
    table, ids = RANDOM.random((100000, 24), np.float32), RANDOM.integers(0, 100000, 200, np.int32)
    figures = run(write_kernel(ROWS), *bound(table=table, id=ids), "out=out.npy")
    assert np.array_equal(np.load("out.npy"), table[ids])
    assert figures["cycles"] < 1.05 * 200 * 24
    assert figures["on_chip_bits"] < 100000
    least, most = sluice("estimate", "kernel.c")["cycles_range"]
    assert 0.95 * least < figures["cycles"] < most


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["", "cache(in, 1)"])
def test_a_warp_reaches_anywhere(schedule: str) -> None:
    picture = RANDOM.integers(0, 256, (301, 403, 3), np.uint8)
    u, v = RANDOM.integers(-20, 430, (2, 40, 50), np.int16)
    words = ["W=403", "H=301", "--stall", 30, "--misalign", "--frames", 2, "--schedule", schedule]
    run(write_kernel(WARP), *bound(**{"in": picture}, u=u, v=v), "out=out.npy", *words)
    taps = [picture[np.clip(v + dy, 0, 300), np.clip(u + dx, 0, 402)] for dy in (0, 1) for dx in (0, 1)]
    assert np.array_equal(np.load("out.npy"), np.sum(taps, axis=0) // 4)


@pytest.mark.slow
@pytest.mark.parametrize(("bus_bits", "clocks_an_entry"), [(128, 0.5), (32, 1.5)])
def test_masked_sums_over_sparse_rows_cost_only_their_entries(bus_bits: int, clocks_an_entry: float) -> None:
    body = """sl_input(p, value, i32, 1 << 20); sl_input(p, start, i32, 2001);
              sl_boundary(p, value, repeat_edge);
              sl_rdom(p, e, 0, 128);
              sl_def(p, out(i) = sum(start(i) + e < start(i + 1) ? value(start(i) + e) : 0));
              sl_output(p, out, 2000);"""
    start = np.cumsum([0, *RANDOM.integers(0, 30, 2000)]).astype(np.int32)
    value = RANDOM.integers(-999, 999, 1 << 20, np.int32)
    figures = run(write_kernel(body), *bound(value=value, start=start), "out=out.npy", "--bus-bits", bus_bits)
    assert np.array_equal(np.load("out.npy"), np.diff(np.cumsum([0, *value[: start[-1]]])[start]))
    assert figures["cycles"] < clocks_an_entry * start[-1]


@pytest.mark.slow
@pytest.mark.parametrize("bus_bits", [32, 64, 128])
def test_sparse_rows_are_cut_at_the_reductions_ends_and_wrap_as_written(bus_bits: int) -> None:
    body = """sl_input(p, value, i32, 1 << 20); sl_input(p, start, i32, 200); sl_input(p, end, i32, 200);
              sl_boundary(p, value, repeat_edge);
              sl_rdom(p, e, -3, 10);
              sl_def(p, out(i) = sum(start(i) + e <= end(i) ? value(start(i) + e) * e : 0));
              sl_output(p, out, 200);"""
    start = (RANDOM.choice([0, 500, 1 << 20, 1 << 31], 200) + RANDOM.integers(-9, 9, 200)).astype(np.int32)
    end = start + RANDOM.integers(-5, 9, 200, np.int32)
    value, steps = RANDOM.integers(-999, 999, 1 << 20, np.int32), np.arange(-3, 7, dtype=np.int32)
    files = bound(value=value, start=start, end=end)
    run(write_kernel(body), *files, "out=out.npy", "--bus-bits", bus_bits, "--stall", 30, "--misalign")
    places = start[:, None] + steps
    terms = value[np.clip(places, 0, (1 << 20) - 1)] * steps * (places <= end[:, None])
    assert np.array_equal(np.load("out.npy"), terms.sum(axis=1))


@pytest.mark.slow
def test_a_pointer_chase_follows_memory() -> None:
    order = RANDOM.choice(1 << 20, 100, replace=False)
    links, weight = np.zeros(1 << 20, np.int32), RANDOM.integers(-99, 99, 1 << 20, np.int16)
    links[order] = [*order[1:], -1]
    figures = run(NESTS, "--top", "walk", *bound(next=links, weight=weight), f"first={order[0]}", "--stall", 20)
    assert figures["returned"] == weight[order].sum()


@pytest.mark.slow
def test_a_count_sizes_the_loop_that_gathers() -> None:
    keys, table = RANDOM.integers(0, 1 << 20, 500, np.uint32), RANDOM.integers(0, 60000, 1 << 20, np.uint16)
    count = run(NESTS, "--top", "join", *bound(keys=keys, table=table), "found.out=out.npy")["returned"]
    assert np.array_equal(np.load("out.npy")[:count], table[keys[keys % 2 == 1]])


@pytest.mark.slow
def test_a_histogram_in_memory_sees_its_own_writes() -> None:
    keys = RANDOM.choice(RANDOM.integers(0, 1 << 20, 12, np.uint32), 600)
    files = bound(keys=keys, counts=np.ones(1 << 20, np.uint32))
    figures = run(NESTS, "--top", "tally", *files, "counts.out=out.npy", "--stall", 40, "--misalign")
    assert np.array_equal(np.load("out.npy"), 1 + np.bincount(keys, minlength=1 << 20))
    assert figures["on_chip_bits"] < 100000


@pytest.mark.slow
def test_a_write_does_not_overtake_the_read_before_it() -> None:
    keys = RANDOM.integers(0, 256, 300, np.uint8)
    files = bound(keys=keys, last=np.full(1 << 20, -1, np.int32))
    run(NESTS, "--top", "exchange", *files, "before.out=out.npy", "--stall", 85, "--mem-latency", 90)
    assert list(np.load("out.npy")) == [max(np.flatnonzero(keys[:i] == key), default=-1) for i, key in enumerate(keys)]


@pytest.mark.slow
def test_rows_that_are_changed_in_memory_follow_their_sizes() -> None:
    Path("f.c").write_text("""void f(int h, int w, const unsigned char rows[50], int a[h][w]) {
        for (int i = 0; i < 50; i++) a[rows[i]][i % w] += i;
    }""")
    rows, right = RANDOM.integers(0, 7, 50, np.uint8), np.zeros((7, 5), np.int32)
    run("f.c", "--set", "h=1000", "--set", "w=1000", "h=7", "w=5", *bound(rows=rows, a=right), "a.out=out.npy")
    np.add.at(right, (rows, np.arange(50) % 5), np.arange(50))
    assert np.array_equal(np.load("out.npy"), right)


@pytest.mark.slow
def test_a_local_array_is_chased_and_changed_in_a_scratch_buffer() -> None:
    a, b = RANDOM.integers(0, 64, (2, 60), np.uint8)
    labels = np.arange(64)
    for x, y in zip(a, b, strict=True):
        labels[labels == labels[x]] = labels[y]
    assert run(NESTS, "--top", "unite", *bound(a=a, b=b), "--stall", 20)["returned"] == len(set(labels))


@pytest.mark.slow
def test_a_function_that_does_not_fit_is_scattered_in_memory() -> None:
    body = """sl_input(p, in, u14, 500); sl_rdom(p, i, 0, 500);
              sl_def(p, count(v) = u32(0)); sl_def(p, count(in(i)) += 1);
              sl_output(p, count, 1 << 14);"""
    values = 80 * RANDOM.integers(0, 200, 500, np.uint16)
    figures = run(write_kernel(body), *bound(**{"in": values}), "count=out.npy", "--max-bits", 200000)
    assert np.array_equal(np.load("out.npy"), np.bincount(values, minlength=1 << 14))
    assert figures["cycles"] < (1 << 14) + 50 * 500


@pytest.mark.slow
def test_tune_takes_the_smallest_cache_that_holds_what_repeats() -> None:
    body = """sl_input(p, table, i32, 1 << 20); sl_input(p, id, u32, 8000);
              sl_def(p, out(n) = table(id(n) % (1 << 20)));
              sl_output(p, out, 8000);"""
    ids = RANDOM.choice(RANDOM.integers(0, 1 << 20, 300, np.uint32), 8000)
    files = bound(table=np.arange(1 << 20, dtype=np.int32), id=ids)
    best = sluice("tune", write_kernel(body), *files, "--mem-latency", 90, "--schedule", "cache(table, ?)")
    size = re.search(r"cache\(table, (\d+)\)", best["schedule"])
    assert size
    assert int(size[1]) == 32768  # 300 lines of 32 bytes
    assert best["cycles"] < 0.9 * sluice("run", "kernel.c", *files, "--mem-latency", 90)["cycles"]


@pytest.mark.slow
def test_the_testbench_holds_the_gathered_memory() -> None:
    body = """sl_input(p, table, u16, 3000); sl_input(p, id, u16, 60);
              sl_def(p, out(n) = table(id(n) % 3000));
              sl_output(p, out, 60);"""
    sluice("build", write_kernel(body), "--schedule", "cache(table, 256)")
    call("iverilog", "-o", "bench", "sluice-out/kernel_tb.v", "sluice-out/kernel.v")
    assert call("vvp", "-n", "bench").startswith("PASS\n")


def test_a_small_function_of_a_gathered_input_is_stored_and_not_gathered_again() -> None:
    body = """sl_input(p, in, u8, 64); sl_def(p, f(x) = in(in(x) % 64));
              sl_def(p, g(x) = f(f(x) % 64) + f(f(x) / 4)); sl_def(p, out(x) = g(g(x) % 64) + g(g(x) / 4));
              sl_output(p, out, 64);"""
    assert call(SLUICE, "build", write_kernel(body), "--schedule", "cache(in, 256)").count("_lines: cache") <= 2


def test_the_summary_names_what_is_gathered() -> None:
    assert sluice("estimate", write_kernel(ROWS))["gathered"] == ["table"]
    assert re.search(r"table.*gathered", attempt(SLUICE, "build", "kernel.c").stdout)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--schedule", "cache(out, 64)"], ["'out'", "input"]),
        (["--schedule", "cache(table, 0)"], ["from 1 to"]),
        (["--schedule", "cache(tabel, 64)"], ["'tabel'"]),
        (["--max-cycles", "100000"], ["kernel.c:4", "cannot be promised", "'table'"]),
    ],
)
def test_what_a_gather_refuses(words: list[str], says: list[str]) -> None:
    refused("build", write_kernel(ROWS), *words, says=says)
