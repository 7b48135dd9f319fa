"""What stands around the pipelines, seen from the pins: recovery, tables, registers, memory and state."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from command import call, refused, write_kernel
from hardware import check_verilog
from pins import AUTO_RESTART, CONTROL, ERRORS, FRAMES, HOLD, OUT, START, Beat, Rig, beats_of, build, rig_for

pytestmark = pytest.mark.slow


def pictures(count: int, *shape: int, bits: int = 8) -> np.ndarray:
    return np.random.default_rng(count).integers(0, 1 << bits, (count, *shape))


def check_tools(rig: Rig) -> None:
    check_verilog("part", rig.interface["on_chip_bits"])


# ---- Recovery ----

ROWS_ADDED = """
    sl_input(p, in, u8, 5, 3);
    sl_boundary(p, in, repeat_edge);
    sl_def(p, out(x, y) = in(x, y) + in(x, y + 1));
    sl_output(p, out, 5, 3);"""


def rows_added(frame: np.ndarray) -> np.ndarray:
    return frame + np.vstack([frame[1:], frame[-1:]])


def damages(beats: list[Beat]) -> Iterator[list[Beat]]:
    """A frame begun at, cut at, or with a row ended at each beat; each row made longer; and a row too many."""
    for at in range(1, len(beats)):
        yield beats[at:]
        yield beats[:at]
    for at, beat in enumerate(beats):
        end = next(i for i in range(at, len(beats)) if beats[i].last)
        if beat.last:
            yield [
                *beats[:at],
                beat._replace(last=False),
                Beat(1, False, False),
                Beat(2, False, True),
                *beats[at + 1 :],
            ]
        else:
            yield [*beats[:at], beat._replace(last=True), *beats[end + 1 :]]
    yield [*beats, Beat(3, False, True)]


@pytest.mark.parametrize(
    ("more", "schedule"),
    [("", ""), ("sl_param(p, idle, u8, 0);", "vectorize(out, x, 2)")],
    ids=["plain", "registers"],
)
def test_the_frame_after_any_damage_is_right(more: str, schedule: str) -> None:
    rig = rig_for(more + ROWS_ADDED, "--schedule", schedule)
    spoilt, good = pictures(2, 3, 5)
    framing = [beat[1:] for beat in beats_of(rig.streams["out"], good)]
    for count, damaged in enumerate(damages(beats_of(rig.streams["in"], spoilt)), 1):
        rig.queues["in"].extend(damaged)
        rig.send("in", good)
        if damaged[0].first:
            assert [beat[1:] for beat in rig.receive("out", len(framing))] == framing
        rig.expect("out", rows_added(good))
        assert rig.frame_errors == count
    rig.expect_silence()
    if more:
        assert rig.read(ERRORS) == 16


def test_a_short_or_long_row_spoils_no_other() -> None:
    rig = rig_for("sl_input(p, in, u8, 3, 3); sl_def(p, out(x, y) = in(x, y)); sl_output(p, out, 3, 3);")
    rig.queues["in"].extend(Beat(value, value == 1, value in (2, 7, 10)) for value in range(1, 11))
    rig.expect("out", np.array([[1, 2, 2], [3, 4, 5], [8, 9, 10]]))


def test_packets_end_with_the_frame_and_recover() -> None:
    rig = rig_for(ROWS_ADDED + "sl_port(p, in, stream, packet); sl_port(p, out, stream, packet);")
    (frame,) = pictures(1, 3, 5)
    packet = [beat._replace(first=beat.data % 2 == 0) for beat in beats_of(rig.streams["in"], frame)]
    assert [beat.last for beat in packet] == [False] * 14 + [True]
    for errors, damaged in enumerate([packet[9:], packet[:4] + packet], 1):
        rig.queues["in"].extend(damaged + packet)
        rig.receive("out", 15)
        rig.expect("out", rows_added(frame))
        assert rig.frame_errors == errors


def test_trusted_framing_leaves_recovery_out() -> None:
    assert build(ROWS_ADDED, "--trust-framing")["pins"] == []
    assert "framer" not in (OUT / "part.v").read_text()


def test_a_sensor_never_waits_for_a_design_without_registers() -> None:
    rig = rig_for(ROWS_ADDED, pauses=0)
    for frame in pictures(3, 3, 5):
        rig.tick(20)
        rig.send("in", frame)
        rig.expect("out", rows_added(frame))
    assert rig.refusals == 0


# ---- Tables, and inputs in registers ----

CURVE = """
    unsigned short ramp[100];
    for (int i = 0; i < 100; i++) ramp[i] = 3 * i;
    int taps[] = {1, -2, 3};
    sl_input(p, in, u8, 8, 4);
    sl_param_table(p, curve, u10, ramp, 100);
    sl_param_table(p, w, i6, taps, 3);
    sl_def(p, out(x, y) = i16(curve(min(i32(in(x, y)), 99))) * i16(w(0)) + i16(w(1)) + i16(w(x % 3)));
    sl_output(p, out, 8, 4);"""


def curved(frame: np.ndarray, curve: np.ndarray, w: list[int]) -> np.ndarray:
    return curve[frame] * w[0] + w[1] + np.resize(w, 8)


def test_tables_land_whole_between_frames() -> None:
    rig = rig_for(CURVE, "--schedule", "vectorize(out, x, 2)")
    # The declared entries, and for each lane one set in use and one being written.
    assert rig.interface["on_chip_bits"] == (1 + 2 * 2) * 100 * 10
    check_tools(rig)
    frames = pictures(60, 4, 8) % 100
    old, new = 3 * np.arange(100), pictures(1, 100, bits=10)[0]
    rig.send("in", *frames)
    rig.write(HOLD, 1)
    rig.load("curve", new)
    rig.load("w", [-5, 7, 9])
    held = rig.read(FRAMES)
    rig.write(HOLD, 0)
    tables = []
    for frame in frames:
        beats = rig.receive("out", 16)
        choices = [curved(frame, old, [1, -2, 3]), curved(frame, new, [-5, 7, 9])]
        tables.append([beats_of(rig.streams["out"], choice) for choice in choices].index(beats))
    assert tables == sorted(tables)
    assert 0 < held <= tables.index(1) <= held + 3
    assert (rig.fetch("curve"), rig.fetch("w")) == (list(new), [59, 7, 9])


def test_a_table_keeps_what_is_not_rewritten() -> None:
    rig = rig_for(CURVE)
    curve = 3 * np.arange(100)
    for step, (start, count) in enumerate([(99, 1), (0, 1), (40, 9), (45, 2), (0, 0)]):
        curve[start : start + count] = 1000 - step
        rig.write(HOLD, step % 2)
        rig.load("curve", curve[start : start + count], start)
        rig.write(HOLD, 0)
        frame = np.clip(np.arange(32).reshape(4, 8) + [0, 30, 68][step % 3], 0, 99)
        rig.send("in", frame)
        rig.expect("out", curved(frame, curve, [1, -2, 3]))
    rig.write(rig.offset("curve") + 4, 0x2FF, strobes=2)
    curve[1] = 0x203
    rig.write(rig.offset("curve") + 4 * 100, 7)
    assert rig.read(rig.offset("curve") + 4 * 100) == 0
    assert rig.fetch("curve") == list(curve)


def test_after_a_reset_every_table_is_as_declared() -> None:
    """The second reset comes while the first is still being made good."""
    rig = rig_for(CURVE)
    declared, frame = 3 * np.arange(100), np.arange(68, 100).reshape(4, 8)
    for hold, pause in [(0, None), (1, 60), (0, 1)]:
        rig.write(HOLD, hold)
        rig.load("curve", range(900, 1000))
        rig.load("w", [4, 4, 4])
        rig.reset()
        if pause:
            rig.tick(pause)
            rig.reset()
        rig.send("in", frame)
        rig.expect("out", curved(frame, declared, [1, -2, 3]))
        assert (rig.fetch("curve"), rig.fetch("w")) == (list(declared), [1, 62, 3])


def test_loading_without_hold_takes_no_longer_for_a_large_table() -> None:
    rig = rig_for(CURVE)
    rig.load("curve", range(100))
    assert rig.clock < 100 * 10


@pytest.mark.parametrize(("width", "schedule"), [(3, ""), (11, "vectorize(out, x, 3)")])
def test_registers_in_and_out(width: int, schedule: str) -> None:
    rig = rig_for(
        f"""sl_input(p, in, u40, 3, {width}, 2);
            sl_def(p, out(c, x, y) = in(c, x, y) + u40(c + 10 * x + 1000 * y));
            sl_output(p, out, 3, {width}, 2);
            sl_port(p, in, registers);
            sl_port(p, out, registers);""",
        *["--schedule", schedule],
    )
    check_tools(rig)
    assert not any(rig.fetch("out"))
    y, x, c = np.indices((2, width, 3))
    for count, frame in enumerate(pictures(2, 2, width, 3, bits=39), 1):
        rig.load("in", frame.flat)
        assert rig.read(FRAMES) == count - 1
        rig.write(CONTROL, START)
        rig.await_frames(count)
        assert rig.fetch("out") == list((frame + c + 10 * x + 1000 * y).flat)


def test_an_array_too_large_for_registers_is_refused() -> None:
    kernel = write_kernel("""
        sl_def(p, out(x, y) = x + y); sl_output(p, out, 20000, 20000); sl_port(p, out, registers);""")
    refused("build", kernel, says=["'out'", "registers", "memory"])


# ---- Outputs in registers ----

STATISTICS = """
    sl_input(p, in, u8, 6, 4);
    sl_rdom(p, i, 0, 6);
    sl_rdom(p, j, 0, 4);
    sl_def(p, out(x, y) = in(x, y));
    sl_def(p, counts(v) = u16(0));
    sl_def(p, counts(i32(in(i, j) >> 5)) += 1);
    sl_def(p, rows(y) = sum(u16(in(i, y))));
    sl_output(p, out, 6, 4);
    sl_output(p, counts, 8);
    sl_output(p, rows, 4);
    sl_port(p, counts, registers);
    sl_port(p, rows, registers);"""


def statistics(frame: np.ndarray) -> list[int]:
    return [*np.bincount((frame >> 5).flat, minlength=8), *frame.sum(axis=1)]


def test_results_are_of_one_frame_and_still_under_hold() -> None:
    rig = rig_for(STATISTICS)
    frames = pictures(40, 4, 6)
    rig.send("in", *frames)
    rig.await_frames(1)
    seen = set()
    while rig.queues["in"]:
        rig.write(HOLD, 1)
        shown = rig.read("result_frames")
        assert rig.fetch("counts") + rig.fetch("rows") + rig.fetch("rows") == [
            *statistics(frames[shown - 1]),
            *frames[shown - 1].sum(axis=1),
        ]
        seen.add(shown)
        rig.write(HOLD, 0)
        rig.tick(len(seen) * 7)
    assert len(seen) > 5
    rig.expect("out", *frames)


def test_unread_results_never_stall_the_video() -> None:
    rig = rig_for(STATISTICS, pauses=0)
    frames = pictures(9, 4, 6)
    rig.write(HOLD, 1)
    rig.send("in", *frames)
    rig.expect("out", *frames)
    rig.await_frames(9)
    assert not any(rig.fetch("counts"))
    rig.write(HOLD, 0)
    assert rig.fetch("counts") + rig.fetch("rows") == statistics(frames[-1])


DIFFUSION = """sl_rdom(p, i, 0, 40); sl_rdom(p, j, 0, 3); sl_def(p, e(i, j) = e(i + 1, j - 1) & in(i, j));
               sl_def(p, out(x, y) = in(x, y) + e(x, y));"""


@pytest.mark.parametrize(
    "body",
    [
        """sl_rdom(p, i, 0, 40); sl_rdom(p, j, 0, 3); sl_def(p, out(x, y) = in(x, y));
           sl_def(p, h(v) = u16(0)); sl_def(p, h(i32(in(i, j) >> 2)) += 1);
           sl_output(p, h, 64); sl_port(p, h, registers);""",
        """sl_state(p, s, u8, 0, 40, 3); sl_boundary(p, s, repeat_edge); sl_def(p, zero(x, y) = in(x, y) & s(x, y));
           sl_next(p, s, zero); sl_def(p, out(x, y) = in(x, y) + s(x, y + 1));""",
        """sl_input(p, c, u8, 64); sl_port(p, c, registers);
           sl_def(p, out(x, y) = in(x, y) + c(i32(in(x, y) >> 2)));""",
        """sl_state(p, s, u8, 0, 64); sl_def(p, same(v) = s(v)); sl_next(p, s, same);
           sl_def(p, out(x, y) = in(x, y) + s(i32(in(x, y) >> 2)));""",
        """sl_param(p, gain, u8, 0); sl_def(p, curve(v) = u8(v) * gain); sl_schedule(p, store(curve));
           sl_def(p, out(x, y) = in(x, y) + curve(i32(in(x, y) >> 2)));""",
        f"sl_def(p, e(x, y) = u8(0)); {DIFFUSION}",
        f"sl_param(p, start, u8, 0); sl_def(p, e(x, y) = start); {DIFFUSION}",
    ],
    ids=[
        "histogram",
        "state_read_ahead",
        "registers_looked_up",
        "state_looked_up",
        "curve",
        "row_before",
        "set_row_before",
    ],
)
def test_work_at_the_start_of_a_frame_does_not_hold_a_sensor_up(body: str) -> None:
    rig = rig_for(f"sl_input(p, in, u8, 40, 3); {body} sl_output(p, out, 40, 3);", pauses=0)
    for frame in pictures(3, 3, 40):
        rig.tick(200)
        rig.send("in", frame)
        rig.expect("out", frame)
    assert rig.refusals <= 3 * 4


# ---- Memory beside streams ----


@pytest.mark.parametrize("schedule", ["", "vectorize(out, x, 3)"])
def test_a_stream_meets_buffers_in_memory(schedule: str) -> None:
    rig = rig_for(
        """sl_size(p, W, 9);
           sl_input(p, in, u12, W, 3);
           sl_input(p, dark, u12, W, 3);
           sl_def(p, out(x, y) = in(x, y) - dark(x, y));
           sl_output(p, out, W, 3);
           sl_port(p, dark, memory);
           sl_port(p, out, memory);""",
        *["--schedule", schedule, "--bus-bits", "32"],
    )
    assert rig.memory
    words = rig.memory.bytes.view(np.uint16)
    wanted = words.copy()
    frame, dark = pictures(2, 3, 7, bits=12)
    wanted[101:122] = words[101:122] = dark.flat
    wanted[503:524] = (frame - dark).flat
    wanted[503:524] %= 4096
    for name, value in {"W": 7, "dark.address": 202, "out.address": 1006, "control": START}.items():
        rig.write(name, value)
    rig.send("in", frame)
    rig.await_frames(1)
    np.testing.assert_array_equal(words, wanted)


# ---- State ----


def echo(port: str = "") -> str:
    return f"""
        sl_size(p, W, 7);
        sl_input(p, in, u10, W, 3);
        sl_state(p, prev, u10, 5, W, 3);
        sl_boundary(p, prev, repeat_edge);
        sl_def(p, out(x, y) = in(x, y) + prev(x + 1, y - 1));
        sl_next(p, prev, out);
        sl_output(p, out, W, 3); {port}"""


def echoes(frames: np.ndarray) -> Iterator[np.ndarray]:
    state = np.full(frames[0].shape, 5)
    for frame in frames:
        state = frame + np.pad(state, ((1, 0), (0, 1)), "edge")[:-1, 1:]
        yield state


@pytest.mark.parametrize("schedule", ["", "vectorize(out, x, 2)"])
@pytest.mark.parametrize("port", ["", "sl_port(p, prev, memory);"], ids=["chip", "memory"])
def test_state_starts_over_after_reset_and_resizing(port: str, schedule: str) -> None:
    rig = rig_for(echo(port), "--schedule", schedule)
    for widths in [7, 4, 7], [7]:
        rig.reset()
        if rig.memory:
            rig.write("prev.address", 0x108)
        for width in widths:
            frames = pictures(3, 3, width, bits=10)
            for frame, wanted in zip(frames, echoes(frames), strict=True):
                rig.write("W", 1)  # no frame has this size, so it changes nothing
                rig.write("W", width)
                rig.write(CONTROL, START)
                rig.send("in", frame)
                rig.expect("out", wanted)
                rig.until(lambda: rig.read(CONTROL) & 4)
    check_tools(rig)


def test_a_sensor_never_waits_for_state_in_memory() -> None:
    rig = rig_for(echo("sl_port(p, prev, memory);"), pauses=0)
    assert rig.memory
    before = rig.memory.bytes.copy()
    rig.write("prev.address", 0x100)
    rig.write(CONTROL, START | AUTO_RESTART)
    frames = pictures(4, 3, 7, bits=10)
    for frame, wanted in zip(frames, echoes(frames), strict=True):
        rig.tick(150)
        for row in np.split(np.arange(21), 3):
            rig.queues["in"].extend(beats_of(rig.streams["in"], frame)[at] for at in row)
            rig.tick(12)
        rig.expect("out", wanted)
    assert rig.refusals == 0
    end = 0x100 + rig.interface["buffers"][0]["bytes"]
    assert all(0x100 <= at < end for at in np.flatnonzero(rig.memory.bytes != before))


def test_a_delayed_frame_waits_for_its_input() -> None:
    rig = rig_for("""
        sl_input(p, in, u8, 4, 3);
        sl_state(p, prev, u8, 9, 4, 3);
        sl_def(p, out(x, y) = prev(x, y));
        sl_next(p, prev, in);
        sl_output(p, out, 4, 3);""")
    assert not rig.interface["registers"]
    rig.expect_silence()
    frames = pictures(4, 3, 4)
    rig.send("in", *frames)
    rig.expect("out", np.full((3, 4), 9), *frames[:-1])
    rig.expect_silence()


def test_a_running_sum_needs_no_memory() -> None:
    rig = rig_for("""
        sl_input(p, in, u8, 3);
        sl_rdom(p, i, 0, 3);
        sl_state(p, before, i20, -4);
        sl_def(p, total() = before() + sum(i20(in(i))));
        sl_next(p, before, total);
        sl_output(p, total);""")
    assert rig.interface["on_chip_bits"] == 0
    frames = pictures(9, 3)
    rig.send("in", *frames)
    rig.expect("total", *(np.cumsum(frames.sum(axis=1)) - 4))


# ---- The driver ----


def test_the_driver_covers_everything_in_c_and_cpp() -> None:
    interface = build(
        """float start[] = {1, 2};
           sl_input(p, in, f32, 4, 2);
           sl_param_table(p, hold, f32, start, 2);
           sl_state(p, prev, f32, 0, 4, 2);
           sl_def(p, out(x, y) = in(x, y) - hold(0) + prev(x, y));
           sl_approx(p, out(x, y) = in(x, y));
           sl_def(p, check(x, y) = i7(out(x, y)));
           sl_next(p, prev, out);
           sl_output(p, check, 4, 2);
           sl_port(p, check, registers);
           sl_port(p, prev, memory);""",
        "--check",
    )
    at = {item["name"]: item["offset"] // 4 for item in interface["registers"] + interface["arrays"]}
    site = interface["checks"][1]
    Path("user.c").write_text(f"""
        #include <assert.h>
        #include "part_driver.h"
        static uint32_t words[1024];
        int main(void) {{
            part_device device = part_open_mapped(words);
            float table[part_COUNT_hold] = {{0.5f, -2.0f}};
            int8_t results[part_COUNT_check];
            part_finding found;
            part_load_hold(&device, table);
            assert(words[{at["hold"]} + 1] == 0xc0000000u && words[part_REG_HOLD / 4] == 0);
            words[{at["check"]} + 7] = 0x7e;
            part_hold(&device, true);
            part_fetch_check(&device, results);
            assert(results[7] == -2 && words[part_REG_HOLD / 4] == 1);
            assert(part_approximate(&device, 31) && !part_approximate(&device, 32));
            words[{at["approx_total"]} + 1] = 3;
            assert(words[{at["approx_level"]}] == 31 && part_approx_total(&device) == UINT64_C(3) << 32);
            words[{site["absorptions_offset"]} / 4] = 6;
            words[{site["first_offsets"][1]} / 4] = 0xffffffffu;
            assert(part_check(&device, 1, &found) && found.absorptions == 6 && found.first[1] == -1);
            assert(found.line == 7 && !part_check(&device, 2, &found));
            part_place_prev(&device, part_BYTES_prev);
            return words[{at["prev.address"]}] != 128;
        }}""")
    for compiler, language, standard in [("cc", "c", "c99"), ("c++", "c++", "c++11")]:
        warnings = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
        call(compiler, "-x", language, f"-std={standard}", *warnings, "-I", OUT, "user.c", "-o", "user")
        call("./user")
