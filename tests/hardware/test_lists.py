"""sl_list in hardware. Each answer is worked out here, apart from the kernel."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from command import EXAMPLES, IMAGES, ROOT, SLUICE, call, refused, sluice, write_kernel

RANDOM = np.random.default_rng(10)
BRIGHT = """sl_const(p, ROOM, 1000); sl_size(p, W, 37); sl_size(p, H, 9);
            sl_input(p, in, u8, W, H);
            sl_param(p, least, u9, 128);
            sl_def(p, is_bright(x, y) = in(x, y) >= least);
            sl_def(p, found(x, y) = {i11(x), i11(-y), i11(in(x, y))});
            sl_list(p, found, is_bright, ROOM, W, H);"""
IN_MEMORY = "sl_port(p, found, memory);"


def bright_points(picture: np.ndarray, least: int) -> np.ndarray:
    rows, columns = np.nonzero(picture.astype(int) >= least)
    return np.stack([columns, -rows, picture[rows, columns]], axis=1)


def picture_file(height: int, width: int) -> np.ndarray:
    picture = RANDOM.integers(0, 256, (height, width), np.uint8)
    np.save("in.npy", picture)
    return picture


@pytest.mark.slow
@pytest.mark.parametrize(
    ("port", "schedule"),
    [
        ("", ""),
        ("", "vectorize(found, x, 3)"),
        (IN_MEMORY, "vectorize(found, x, 4)"),
        ("", "tile(found, x, 16, y, 4)"),
    ],
)
def test_a_list_is_empty_sparse_dense_or_full(port: str, schedule: str) -> None:
    picture = picture_file(9, 37)
    run = ["run", write_kernel(BRIGHT + port), "--set", "ROOM=301", "--schedule", schedule, "in=in.npy", "found=f.npy"]
    for least in (256, 240, 60, 0):
        figures = sluice(*run, f"least={least}", "--stall", 30, "--frames", 2, "--misalign", "--verify")
        right = bright_points(picture, least)
        assert np.array_equal(np.load("f.npy"), right[:301])
        assert figures["counts"] == {"found": min(len(right), 301)}
        assert figures["error_flags"] == (0x80 if least == 0 else 0)
    call("verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", "sluice-out/kernel.v")
    sluice("build", *run[1:6])
    call("iverilog", "-o", "bench", "sluice-out/kernel_tb.v", "sluice-out/kernel.v")
    assert call("vvp", "-n", "bench").startswith("PASS\n")


@pytest.mark.slow
@pytest.mark.parametrize("port", ["", IN_MEMORY], ids=["stream", "memory"])
def test_a_dense_list_keeps_the_pace_of_its_lanes(port: str) -> None:
    picture_file(100, 200)
    sizes = ["--set", "W=200", "--set", "H=100", "--set", "ROOM=20000", "--schedule", "vectorize(found, x, 2)"]
    figures = sluice("run", write_kernel(BRIGHT + port), *sizes, "in=in.npy", "least=0")
    assert figures["counts"] == {"found": 20000}
    assert figures["cycles"] < 10000 * 1.02
    assert sluice("estimate", "kernel.c", *sizes)["cycles"] == pytest.approx(figures["cycles"], rel=0.02)


def test_the_interface_names_the_count() -> None:
    sluice("build", write_kernel(BRIGHT), "--schedule", "vectorize(found, x, 2)")
    interface = json.loads(Path("sluice-out/kernel.json").read_text())
    port = next(port for port in interface["ports"] if port.get("name") == "found")
    count = next(register for register in interface["registers"] if register["name"] == "found.count")
    assert (port["extents"], port["entry_bytes"], port["data_bits"]) == ([3, 1000], 5, 80)
    assert (port["count_offset"], count["role"]) == (count["offset"], "count")
    assert "m_axis_found_tkeep" in Path("sluice-out/kernel.v").read_text()


@pytest.mark.slow
def test_a_host_reads_the_length_and_the_flag() -> None:
    levels = picture_file(1, 64)[0]
    np.save("in.npy", levels)
    body = """sl_input(p, in, u8, 64);
              sl_def(p, is_odd(x) = in(x) % 2 == 1);
              sl_def(p, picks(x) = u16(in(x)) * 3);
              sl_port(p, picks, memory);
              sl_list(p, picks, is_odd, 10, 64);"""
    host = ROOT / "tests/hardware/hosts/list_host.c"
    sluice("run", write_kernel(body, "picks"), "--host", host, "in=in.npy", "picks=picks.npy")
    assert np.array_equal(np.load("picks.npy"), 3 * levels[levels % 2 == 1][:10].astype(int))


@pytest.mark.parametrize(
    ("lines", "words", "says"),
    [
        ("sl_list(p, f, f, 4, 8);", [], ["kernel.c:4", "u1 function", "'f' is u8"]),
        ("sl_list(p, f, f(x) > 0, 4, 8);", [], ["name of a function"]),
        ("sl_list(p, f, is_odd, 0, 8);", [], ["cannot hold 0 entries"]),
        ("sl_list(p, f, is_odd, 4);", [], ["extents"]),
        ("sl_list(p, in, is_odd, 4, 8);", [], ["an input"]),
        ("sl_def(p, g(x) = {f(x), x}); sl_list(p, g, is_odd, 4, 8);", [], ["one type", "i32"]),
        ("sl_def(p, g(x, y) = f(x)); sl_list(p, g, is_odd, 4, 8, 2);", [], ["2 dimensions", "'is_odd' has 1"]),
        ("sl_list(p, f, is_odd, 4, 8); sl_output(p, f, 8);", [], ["already an output"]),
        ("sl_list(p, f, is_odd, 4, 8); sl_port(p, f, registers);", [], ["cannot be in registers"]),
        ("sl_list(p, f, is_odd, 4, 9);", [], ["'in'"]),
        ("sl_list(p, f, is_odd, 4, 8);", ["f=f.png"], ["is a list"]),
        ("sl_list(p, f, is_odd, 4, 8);", ["--target", "cpu"], ["has no lists"]),
    ],
)
def test_what_cannot_be_a_list(lines: str, words: list[str], says: list[str]) -> None:
    start = "sl_input(p, in, u8, 8); sl_def(p, f(x) = in(x)); sl_def(p, is_odd(x) = f(x) % 2 == 1);\n"
    refused("run", write_kernel(start + lines), *words, says=says)


def fast_corners(picture: np.ndarray, threshold: int) -> np.ndarray:
    ring = [(0, -3), (1, -3), (2, -2), (3, -1), (3, 0), (3, 1), (2, 2), (1, 3)]
    ring += [(-dx, -dy) for dx, dy in ring]
    centre = picture.astype(np.int16)
    gaps = np.stack([np.roll(centre, (-dy, -dx), (0, 1)) - centre for dx, dy in ring])
    score = np.zeros_like(centre)
    for start in range(16):
        arc = gaps[(start + np.arange(9)) % 16]
        score = np.maximum(score, np.maximum(arc.min(axis=0), -arc.max(axis=0)))
    score = np.pad(np.where(score > threshold, score, 0)[3:-3, 3:-3], 3)
    others = [np.roll(score, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dx or dy]
    rows, columns = np.nonzero(score > np.max(others, axis=0))
    return np.stack([columns, rows, score[rows, columns]], axis=1)


@pytest.mark.slow
def test_fast_corners_at_a_sensors_timing() -> None:
    picture = np.tile(np.asarray(Image.open(IMAGES / "camera.png")), (3, 4))[:1080, :1920]
    np.save("in.npy", picture)
    figures = sluice("run", EXAMPLES / "fast.c", "in=in.npy", "corner=corners.npy", "--video-timing", "2200x1125")
    right = fast_corners(picture, 20)
    assert len(right) > 1000
    assert np.array_equal(np.load("corners.npy"), right)
    assert figures["video"]["spare_clocks"] > 0


@pytest.mark.slow
def test_libjpeg_opens_what_the_encoder_lists() -> None:
    picture = np.array(Image.open(IMAGES / "camera.png"))
    picture[:64, :64] = RANDOM.integers(0, 2, (64, 64)) * 255  # long codes, and many bytes of 0xff
    np.save("in.npy", picture)
    figures = sluice("run", EXAMPLES / "jpeg_encoder.c", "in=in.npy", "file=file.npy")
    assert figures["cycles"] < 1.05 * picture.size
    ours = Image.open(io.BytesIO(np.load("file.npy").tobytes()))
    theirs = io.BytesIO()
    Image.fromarray(picture).save(theirs, "JPEG", qtables=ours.quantization)

    def error(image: Image.Image) -> float:
        return float(np.sqrt(np.mean((np.asarray(image, float) - picture) ** 2)))

    assert error(ours) < 1.02 * error(Image.open(theirs))
    assert figures["counts"]["file"] < 1.1 * len(theirs.getvalue())


@pytest.mark.slow
def test_a_list_of_gathered_sums_is_approximated_checked_and_reported() -> None:
    body = """sl_input(p, in, f32, 64, 8); sl_boundary(p, in, repeat_edge);
              sl_input(p, curve, f32, 1 << 20);
              sl_rdom(p, r, -2, 5);
              sl_def(p, m(x, y) = 0.0f);
              sl_def(p, m(x, y) += in(x + r, y) - curve(clamp(i32(in(x, y) * 1000.0f), 0, 1000000)));
              sl_approx(p, skip);
              sl_def(p, is_hot(x, y) = m(x, y) > 1.0f);
              sl_list(p, m, is_hot, 512, 64, 8);"""
    np.save("in.npy", np.full((8, 64), 1000.25, np.float32))
    np.save("curve.npy", np.full(1 << 20, 1000, np.float32))
    words = [write_kernel(body), "in=in.npy", "curve=curve.npy", "--check"]
    assert sluice("run", *words)["counts"] == {"m": 512}
    assert 0 < sluice("run", *words, "--approx", 4)["counts"]["m"] < 512
    call(SLUICE, "report", *words)
    assert "curve(clamp(" in Path("sluice-out/kernel.html").read_text()
