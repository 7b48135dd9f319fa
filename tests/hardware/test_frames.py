"""Runs of several frames: sequences, changing values, state, registers, a sensor's timing and broken frames."""

from pathlib import Path

import numpy as np
import pytest

from command import EXAMPLES, ROOT, SLUICE, Word, attempt, call, refused, sluice, write_kernel

TARGETS = ["reference", pytest.param("rtl", marks=pytest.mark.slow)]
RANDOM = np.random.default_rng(1)
GAUSS3: list[Word] = ["run", EXAMPLES / "gauss3.c", "--set", "W=37", "--set", "H=9"]
CURVED = """static const unsigned char rising[4] = {1, 2, 3, 4};
    sl_size(p, W, 16); sl_size(p, H, 8); sl_input(p, in, u2, W, H); sl_boundary(p, in, repeat_edge);
    sl_param(p, gain, u8, 1); sl_param_table(p, w, u8, rising, 4); sl_table(p, fixed, u8, rising, 4);
    sl_def(p, out(x, y) = u16(w(in(x, y))) * gain + fixed(in(x, y + 1))); sl_output(p, out, W, H);"""
SUMMING = """sl_input(p, in, u8, 20, 3); sl_input(p, bias, i6, 3); sl_port(p, bias, registers);
    sl_state(p, before, i32, 5, 3); sl_rdom(p, i, 0, 20);
    sl_def(p, total(y) = before(y) + sum(i32(in(i, y))) + bias(y)); sl_next(p, before, total);
    sl_output(p, total, 3); sl_port(p, total, registers);"""


def save_frames(pattern: str, frames: list[np.ndarray]) -> list[np.ndarray]:
    for number, frame in enumerate(frames):
        np.save(pattern % number, frame)
    return frames


def curved(frame: np.ndarray, table: np.ndarray, gain: int) -> np.ndarray:
    answer: np.ndarray = table[frame].astype(np.uint16) * gain + np.vstack([frame[1:], frame[-1:]]) + 1
    return answer


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("stall", [0, 50])
def test_each_frame_has_its_own_files_sizes_and_values(target: str, stall: int) -> None:
    shapes = [(8, 16), (1, 1), (1, 1), (3, 7), (3, 7)]
    frames = save_frames("f%03d.npy", [RANDOM.integers(0, 4, shape, np.uint8) for shape in shapes])
    tables = save_frames("w%d.npy", [RANDOM.integers(0, 256, 4, np.uint8) for _ in range(2)])
    words = ["in=f%03d.npy", "out=g%02d.npy", "w=w0.npy,w0.npy,w1.npy", "gain=16,20,20,3", "--frames", "5"]
    answer = sluice("run", write_kernel(CURVED), *words, "--target", target, "--stall", stall)
    for number, (table, gain) in enumerate([(0, 16), (0, 20), (1, 20), (1, 3), (1, 3)]):
        np.testing.assert_array_equal(np.load(f"g0{number}.npy"), curved(frames[number], tables[table], gain))
    assert answer["files"][-5:] == [f"g0{number}.npy" for number in range(5)]


@pytest.mark.slow
def test_buffers_in_memory_follow_each_frames_sizes() -> None:
    frames = save_frames("f%d.npy", [RANDOM.integers(0, 256, shape, np.uint8) for shape in [(2, 3), (8, 16), (5, 1)]])
    words = ["in=f%d.npy", "out=g%d.npy", "gain=-1,2,7", "--frames", "3", "--schedule", "tile(out, x, 4, y, 2)"]
    for placement in ([], ["--misalign"]):
        sluice("run", ROOT / "tests/hardware/hosts/scale.c", *words, *placement)
        for number, gain in enumerate([-1, 2, 7]):
            np.testing.assert_array_equal(np.load(f"g{number}.npy"), frames[number].astype(np.int16) * gain)


@pytest.mark.parametrize("target", TARGETS)
def test_state_and_buffers_in_registers(target: str) -> None:
    frames = save_frames("f%d.npy", [RANDOM.integers(0, 256, (3, 20), np.uint8) for _ in range(4)])
    biases = save_frames("b%d.npy", [np.array([-32, 31, step], np.int8) for step in (0, 0, 0, -1)])
    words = ["in=f%d.npy", "bias=b%d.npy", "total=t%d.npy", "--frames", "4", "--target", target]
    sluice("run", write_kernel(SUMMING), *words)
    totals = 5 + np.cumsum(np.sum(frames, axis=2, dtype=int) + biases, axis=0)
    np.testing.assert_array_equal([np.load(f"t{number}.npy") for number in range(4)], totals)


@pytest.mark.parametrize("target", TARGETS)
def test_a_design_with_no_input_has_its_values_from_its_first_frame(target: str) -> None:
    kernel = write_kernel(
        """sl_param(p, step, u8, 1); sl_state(p, phase, u8, 0);
        sl_def(p, out(x) = phase() + u8(x) * step); sl_output(p, out, 3);
        sl_def(p, end() = phase() + 3 * step); sl_next(p, phase, end);"""
    )
    sluice("run", kernel, "step=7,10", "out=g%d.npy", "--frames", "3", "--target", target)
    assert [np.load(f"g{number}.npy").tolist() for number in range(3)] == [[0, 7, 14], [21, 31, 41], [51, 61, 71]]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["in=f%d.npy", "--frames", "4"], ["f2.npy: error", "frame 2", "'in'", "f0.npy to f3.npy", "--frames 2"]),
        (["in=f%02d.npy", "--frames", "2"], ["f00.npy: error", "counted from 0"]),
        (["in=f%d.npy"], ["no file of this name", "--frames"]),
        (["in=f0.npy,f2.npy", "--frames", "2"], ["f2.npy: error", "frame 1"]),
        (["in=f0.npy,f1.npy"], ["2 files", "--frames 2"]),
        (["in=f0.npy,f3.npy", "--frames", "2"], ["f3.npy: error", "at most 16"]),
        (["in=f0.npy", "W=4,5", "--frames", "2"], ["f0.npy: error", "because of W=4,5"]),
        (["in=f%d.npy", "out=./f%d.npy", "--frames", "2"], ["would overwrite 'in'"]),
        (["out=d%d/g.npy", "--frames", "2"], ["d1/g.npy", "make the folder"]),
        (["gain=1,2,3", "--frames", "2"], ["3 values", "--frames 3"]),
        (["gain=1,256", "--frames", "2"], ["'gain' cannot be 256"]),
        (["gain=1,", "--frames", "2"], ["'gain' cannot be empty"]),
        (["w=five.npy"], ["five.npy: error", "the file is 5", "the table 'w' is 4", "kernel.c:5"]),
        (["w=f0.npy"], ["2 dimensions", "'w' has 1"]),
        (["fixed=five.npy"], ["kernel.c:5", "constant", "sl_param_table"]),
        (["v=five.npy"], ["w=FILE"]),
        (["--video-fifo", "4"], ["--video-timing"]),
        (["--video-timing", "1080p"], ["2200x1125"]),
        (["--video-timing", "20x10"], ["no hardware"]),
        (["--break-frame", "short-row", "--frames", "2"], ["3 or more"]),
    ],
)
def test_a_sequence_that_cannot_work(words: list[str], says: list[str]) -> None:
    for number, width in [(0, 4), (1, 4), (3, 17)]:
        np.save(f"f{number}.npy", np.zeros((2, width), np.uint8))
    np.save("five.npy", np.zeros(5, np.uint8))
    Path("d0").mkdir()
    refused("run", write_kernel(CURVED), *words, "--target", "reference", says=says)


def test_a_state_takes_no_file() -> None:
    refused("run", write_kernel(SUMMING), "before=f.npy", says=["'before' is a state"])


def test_a_sequence_is_written_whole_or_not_at_all() -> None:
    save_frames("f%d.npy", [np.zeros((2, 4), np.uint8), np.full((2, 4), 4, np.uint8)])
    Path("g0.npy").write_text("old")
    words: list[Word] = ["run", write_kernel(CURVED), "out=g%d.npy", "--target", "reference", "--frames"]
    before = sorted(Path().iterdir())
    refused(*words, 2, "in=f%d.npy", says=["f1.npy: error", "does not fit"])
    full_disk = attempt("prlimit", "--fsize=100000", SLUICE, *words, 1000)
    assert "File too large" in full_disk.stderr
    assert (sorted(Path().iterdir()), Path("g0.npy").read_text()) == (before, "old")


@pytest.mark.slow  # and ASan keeps freed memory back
def test_memory_does_not_grow_with_a_sequence_that_is_written() -> None:
    kernel = write_kernel("sl_input(p, in, u8, 1000000); sl_def(p, out(x) = ~in(x)); sl_output(p, out, 1000000);")

    def peak_kilobytes(frames: int) -> int:
        words: list[Word] = ["run", kernel, "out=g%d.npy", "--target", "reference", "--frames", frames]
        call("time", "-f", "%M", "-o", "peak", SLUICE, *words)
        return int(Path("peak").read_text())

    assert peak_kilobytes(60) < peak_kilobytes(2) + 5000


@pytest.mark.slow
def test_a_sensor_with_blanking_is_served_in_time() -> None:
    answer = sluice(*GAUSS3, "--video-timing", "50x12", "--frames", 3)
    video = answer["video"]
    assert (video["overflow"], video["backlog"], video["margin"], video["frame_clocks"]) == (False, 0, 32, 600)
    assert "notes" not in answer
    assert 1 < video["latency_rows"] < 1.5
    assert answer["cycles"] + video["spare_clocks"] == 3 * 600


@pytest.mark.slow
def test_an_overflow_says_how_deep_a_fifo_would_do() -> None:
    """The design spends a row's time on the last row, and this sensor leaves it none."""
    tight = [*GAUSS3, "--video-timing", "38x9", "out=out.npy"]
    done = attempt(SLUICE, *tight)
    assert (done.returncode, Path("out.npy").exists()) == (2, False)
    assert "overflow at 38x9 timing: s_axis_in is late" in done.stderr
    backlog = sluice(*tight, "--video-fifo", 999)["video"]["backlog"]
    assert 33 <= backlog <= 40
    assert f"up to {backlog} beats wait" in done.stderr
    assert sluice(*tight, "--video-fifo", backlog)["video"]["margin"] == 0
    assert "more --frames may overflow" in sluice(*tight, "--video-fifo", 999)["notes"][0]
    refused(*GAUSS3, "--video-timing", "36x20", says=["smaller than a frame of 'in', which is 37x9"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mid-start", "cut-short", "short-row", "long-row"])
def test_the_frame_after_a_broken_one_is_right(kind: str) -> None:
    sluice(*GAUSS3, "--frames", 3, "out=whole%d.npy", "--target", "reference")
    for stall in (0, 40):
        answer = sluice(*GAUSS3, "--frames", 3, "out=g%d.npy", "--break-frame", kind, "--stall", stall)
        assert (answer["match"], answer["frame_errors"]) == (True, 1)
        assert all(Path(f"g{n}.npy").read_bytes() == Path(f"whole{n}.npy").read_bytes() for n in (0, 2))
    refused(*GAUSS3, "--break-frame", kind, "--trust-framing", says=["--trust-framing leaves out"])
