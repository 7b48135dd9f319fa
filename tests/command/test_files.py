"""Data files in and out, through a kernel that copies. PIL and NumPy read and write the other side."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image, ImageOps

from command import IMAGES, Word, refused, sluice, write_kernel

RANDOM = np.random.default_rng(1)
GREY = RANDOM.integers(0, 256, (7, 11), np.uint8)
DEEP = RANDOM.integers(0, 65536, (7, 11), np.uint16)
RGBA = RANDOM.integers(0, 256, (7, 11, 4), np.uint8)
RGB = np.ascontiguousarray(RGBA[:, :, :3])


def copier(type_name: str = "u8", extents: str = "W, H") -> list[Word]:
    at = ", ".join("abcd"[: extents.count(",") + 1])
    body = f"""sl_const(p, W, 5); sl_const(p, H, 3);
        sl_input(p, in, {type_name}, {extents});
        sl_def(p, out({at}) = in({at}));
        sl_output(p, out, {extents});"""
    return ["run", write_kernel(body), "--target", "reference"]


def read(path: str, *kernel: str) -> Any:
    sluice(*copier(*kernel), f"in={path}", "out=read.npy")
    return np.load("read.npy")


def same(got: np.ndarray, wanted: np.ndarray) -> None:
    np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i1", "<u2", ">i2", ">u4", "<i8", ">u8", "<f4", ">f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_in_any_order_of_bytes_and_dimensions(dtype: str, order: Any) -> None:
    array = np.asarray(RANDOM.integers(-(2**62), 2**62, (4, 6, 5)).astype(dtype), order=order)
    np.save("in.npy", array)
    type_name = f"{array.dtype.kind}{8 * array.itemsize}"
    same(read("in.npy", type_name, "W, 6, H"), array.astype(array.dtype.newbyteorder("=")))


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f8"])
@pytest.mark.parametrize("type_name", ["u8", "u10", "i32", "f32"])
def test_an_array_of_another_type_keeps_its_values(dtype: str, type_name: str) -> None:
    np.save("in.npy", GREY.astype(dtype))
    assert "notes" not in sluice(*copier(type_name), "in=in.npy", "out=out.npy")
    assert np.load("out.npy").tolist() == GREY.tolist()


@pytest.mark.parametrize("values", [[0.1, 0.5, np.nan, -np.inf], [2**60 + 2**36 + 1, 2, 3, 4]])
def test_rounding_gets_a_note(values: list[float]) -> None:
    np.save("in.npy", values)
    assert "1 of its values was rounded to f32" in sluice(*copier("f32", "W"), "in=in.npy", "out=out.npy")["notes"][0]
    same(np.load("out.npy"), np.array(values).astype(np.float32))


def test_every_float16_is_read() -> None:
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.save("in.npy", halves)
    same(read("in.npy", "f32", "W"), halves.astype(np.float32))


@pytest.mark.parametrize(
    ("stored", "extents", "wanted"),
    [
        ((7, 11, 1), "W, H", (7, 11)),
        ((1, 1, 7, 11), "W, H", (7, 11)),
        ((1, 77, 1), "W, H", (1, 77)),
        ((7, 11), "1, W, H", (7, 11, 1)),
        ((7, 11), "W, H, 1", (1, 7, 11)),
    ],
)
def test_extents_of_one_come_and_go(stored: tuple[int, ...], extents: str, wanted: tuple[int, ...]) -> None:
    np.save("in.npy", GREY.reshape(stored))
    same(read("in.npy", "u8", extents), GREY.reshape(wanted))


def test_npy_of_truth_values_and_with_a_long_header() -> None:
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, GREY[0] > 99, version=(2, 0))  # type: ignore[no-untyped-call]
    same(read("in.npy", "u1", "W"), (GREY[0] > 99).astype(np.uint8))


@pytest.mark.parametrize(
    ("name", "array", "kernel"),
    [
        ("a.png", GREY, ("u8", "W, H")),
        ("a.PNG", DEEP, ("u16", "W, H")),
        ("a.png", RGB, ("u8", "3, W, H")),
        ("a.png", RGBA, ("u8", "4, W, H")),
        ("a.pgm", GREY, ("u8", "W, H")),
        ("a.pgm", DEEP, ("u16", "W, H")),
        ('it\'s a "picture".ppm', RGB, ("u8", "3, W, H")),
    ],
)
def test_lossless_pictures_both_ways(name: str, array: np.ndarray, kernel: tuple[str, str]) -> None:
    Image.fromarray(array.astype(np.int32) if array is DEEP else array).save(name)
    same(read(name, *kernel), array)
    sluice(*copier(*kernel), "in=read.npy", f"out=copy {name}")
    same(np.asarray(Image.open(f"copy {name}")).astype(array.dtype), array)


def test_onnx_tensors_both_ways() -> None:
    np.save("in.npy", np.array([[1.5, -2.0, 0.25]], np.float32))
    sluice(*copier("f32"), "in=in.npy", "out=out.pb")
    dims_and_type, raw_data = b"\x08\x01\x08\x03\x10\x01", b"\x4a\x0c" + struct.pack("<3f", 1.5, -2.0, 0.25)
    assert Path("out.pb").read_bytes() == dims_and_type + raw_data
    same(read("out.pb", "f32"), np.load("in.npy"))


def test_planar_colour() -> None:
    Image.fromarray(RGB).save("in.png")
    same(read("in.png", "u8", "W, H, 3"), RGB.transpose(2, 0, 1))
    sluice(*copier("u8", "W, H, 3"), "in=in.png", "out=out.png")
    same(np.asarray(Image.open("out.png")), RGB)


def test_a_bilevel_png_is_a_mask_or_black_and_white() -> None:
    Image.fromarray(GREY > 99).save("in.png")
    same(read("in.png", "u1"), (GREY > 99).astype(np.uint8))
    same(read("in.png"), np.where(GREY > 99, 255, 0).astype(np.uint8))


def test_palette_png() -> None:
    picture = Image.fromarray(RGB).quantize(13)
    picture.save("in.png", transparency=2)
    same(read("in.png", "u8", "3, W, H"), np.asarray(picture.convert("RGB")))


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def write_png(header: bytes, rows: bytes) -> None:
    Path("in.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("type_name", "wanted"),
    [
        ("u12", [0, 1000, 4095]),
        ("i14", [0, 1000, 4095]),
        ("u10", [0, 250, 1023]),
        ("u8", [0, 62, 255]),
        ("u16", [0, 16003, 65535]),
    ],
)
def test_a_png_is_read_by_its_significant_bits(type_name: str, wanted: list[int]) -> None:
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 3, 1, 16, 0, 0, 0, 0)) + chunk(b"sBIT", bytes([12]))
    write_png(header, b"\0" + struct.pack(">3H", 0, 1000 << 4 | 1000 >> 8, 65535))
    assert read("in.png", type_name).tolist() == [wanted]


@pytest.mark.parametrize(
    ("maxval", "samples", "type_name", "wanted"),
    [
        (4095, [0, 1000, 4095], "u8", [0, 62, 255]),
        (100, [0, 50, 100], "u8", [0, 128, 255]),
        (4095, [0, 1000, 4095], "u10", [0, 250, 1023]),
        (4095, [0, 1000, 4095], "u12", [0, 1000, 4095]),
        (4095, [0, 1000, 4095], "f32", [0, 1000, 4095]),
        (65535, [0, 1000, 1023], "u10", [0, 1000, 1023]),
        (15, [0, 15, 15], "u1", [0, 1, 1]),
    ],
)
def test_white_is_a_pgms_maxval(maxval: int, samples: list[int], type_name: str, wanted: list[int]) -> None:
    Path("in.pgm").write_bytes(b"P5 3 1 %d " % maxval + np.array(samples, ">u2" if maxval > 255 else "u1").tobytes())
    assert read("in.pgm", type_name).tolist() == [wanted]


@pytest.mark.parametrize("name", ["in.jpg", "in.png"])
@pytest.mark.parametrize("orientation", range(10))
def test_a_photograph_stands_as_a_viewer_shows_it(name: str, orientation: int) -> None:
    tags = Image.Exif()
    tags[0x0112] = orientation
    Image.fromarray(RGB).save(name, exif=tags)
    same(read(name, "u8", "3, W, H"), np.asarray(ImageOps.exif_transpose(Image.open(name))))


def test_interlaced_png() -> None:
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = b"".join(b"\0" + row.tobytes() for x, y, across, down in adam7 for row in GREY[y::down, x::across])
    write_png(chunk(b"IHDR", struct.pack(">IIBBBBB", 11, 7, 8, 0, 0, 0, 1)), rows)
    same(read("in.png"), GREY)


@pytest.mark.parametrize(("mode", "extents", "progressive"), [("L", "W, H", False), ("RGB", "3, W, H", True)])
def test_jpeg_both_ways(mode: str, extents: str, progressive: bool) -> None:
    Image.open(IMAGES / "chelsea.png").convert(mode).save("in.jpg", progressive=progressive)
    decoded = np.asarray(Image.open("in.jpg"))
    same(read("in.jpg", "u8", extents), decoded)
    sluice(*copier("u8", extents), "in=in.jpg", "out=out.jpeg")
    assert abs(np.asarray(Image.open("out.jpeg")).astype(int) - decoded).mean() < 1.5


@pytest.mark.parametrize("contents", [b"P2\n# a comment\n3 1\n255\n1 2\n10", b"P5\r\n3 1\r\n255\r\n\x01\x02\x0a"])
def test_pgm_as_editors_write_it(contents: bytes) -> None:
    Path("in.pgm").write_bytes(contents)
    same(read("in.pgm"), np.array([[1, 2, 10]], np.uint8))


@pytest.mark.parametrize(
    ("stored", "extents", "wanted", "note"),
    [
        (RGB, "W, H", np.asarray(Image.fromarray(RGB).convert("L")), "is RGB, and was converted to grey"),
        (GREY, "3, W, H", np.dstack([GREY] * 3), "is grey, and was converted to RGB"),
        (RGBA[:, :, :2], "W, H", RGBA[:, :, 0], "is grey with alpha, and was converted to grey"),
        (RGBA, "3, W, H", RGB, "is RGBA, and was converted to RGB"),
        (RGB, "4, W, H", np.dstack([RGB, np.full_like(GREY, 255)]), "converted to RGBA"),
        (DEEP.astype(np.int32), "W, H", np.round(DEEP / 257).astype(np.uint8), "converted to 8-bit grey"),
    ],
)
def test_a_converted_picture_gets_a_note(stored: np.ndarray, extents: str, wanted: np.ndarray, note: str) -> None:
    Image.fromarray(stored).save("in.png")
    assert note in sluice(*copier("u8", extents), "in=in.png", "out=out.npy")["notes"][0]
    same(np.load("out.npy"), wanted)


def test_samples_keep_their_values_in_wider_types() -> None:
    Image.fromarray(GREY).save("in.png")
    same(read("in.png", "f32"), GREY.astype(np.float32))
    same(read("in.png", "i10"), GREY.astype(np.int16))


@pytest.mark.parametrize("name", ["in.npy", "in.png", "in.jpg", "in.pgm"])
@pytest.mark.parametrize("kept", [0.0, 0.05, 0.9])
def test_a_truncated_file(name: str, kept: float) -> None:
    image = RANDOM.integers(0, 256, (30, 30), np.uint8)
    if name.endswith("npy"):
        np.save(name, image)
    else:
        Image.fromarray(image).save(name)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(kept * len(whole))])
    refused(*copier(), f"in={name}", says=[f"{name}: error", "truncated" if kept else "empty"])


@pytest.mark.parametrize(
    ("array", "kernel", "says"),
    [
        (np.array([[1, -1]]), ("u8", "W, H"), ["-1 at (1, 0)", "0 to 255"]),
        (np.array([[2**63]], np.uint64), ("i64", "W, H"), ["9223372036854775808 at (0, 0)"]),
        (np.array([[1, 0.5]]), ("u8", "W, H"), ["0.5 at (1, 0) is not a whole number"]),
        (np.array([[np.nan]]), ("i32", "W, H"), ["not a whole number"]),
        (np.array([[np.inf]]), ("u64", "W, H"), ["does not fit"]),
        (np.array([[1e300]]), ("f32", "W, H"), ["does not fit 'in', which is f32"]),
        (GREY.astype(np.complex64), ("f32", "W, H"), ["<c8", "astype"]),
        (np.array([["a"]]), ("u8", "W, H"), ["<U1"]),
        (RGB, ("u8", "W, H"), ["3 dimensions (3 x 11 x 7)", "has 2"]),
        (GREY, ("u8", "12, H"), ["the file is 11 x 7", "'in' is 12 x 7"]),
        (GREY, ("u8", "W, W"), ["W is 11 because of in.npy"]),
        (GREY[:0], ("u8", "W, H"), ["empty"]),
        (np.array([[1, 2], [1024, 3]], np.uint16), ("u10", "W, H"), ["1024 at (0, 1)", "u10", "0 to 1023"]),
        (np.array([[-8, -9]], np.int8), ("i4", "W, H"), ["-9 at (1, 0)", "-8 to 7"]),
    ],
)
def test_an_array_that_does_not_fit(array: np.ndarray, kernel: tuple[str, str], says: list[str]) -> None:
    np.save("in.npy", array)
    refused(*copier(*kernel), "in=in.npy", says=["in.npy: error", *says])


@pytest.mark.parametrize(
    ("contents", "says"),
    [
        (b"1,2,3\n", "no known format"),
        (b"P5 99999999 99999999 255 ", "over the limit"),
        (b"P5 -3 2 255 ", "header is damaged"),
        (b"P2 2 1 9 3 10", "not a number from 0 to 9"),
        (b"\x93NUMPY\x01\x00\x04\x00{}  ", "header is damaged"),
    ],
)
def test_a_damaged_file(contents: bytes, says: str) -> None:
    Path("in.pgm").write_bytes(contents)
    refused(*copier(), "in=in.pgm", says=["in.pgm: error", says])


@pytest.mark.parametrize(
    ("kernel", "binding", "says"),
    [
        (("u8", "W, H"), "in=absent.png", ["absent.png", "No such file"]),
        (("u8", "W, H"), "in=.", ["Is a directory"]),
        (("u8", "W"), f"in={IMAGES}/camera.png", ["not the shape of a picture", ".npy"]),
        (("i8", "W, H"), f"in={IMAGES}/camera.png", ["does not fit 'in', which is i8"]),
        (("u8", "W, H"), "out=out.bmp", ["out.bmp", ".png"]),
        (("f32", "W, H"), "out=out.png", ["'out' is f32", ".npy"]),
        (("u16", "W, H"), "out=out.jpg", ["up to 8 bits"]),
        (("u8", "3, W, H"), "out=out.pgm", ["'out' is RGB"]),
        (("u8", "W, H"), "out=absent/out.png", ["absent/", "make the folder"]),
    ],
)
def test_a_binding_that_cannot_work(kernel: tuple[str, str], binding: str, says: list[str]) -> None:
    refused(*copier(*kernel), binding, says=says)


def test_an_output_never_replaces_an_input() -> None:
    np.save("data.npy", GREY)
    refused(*copier(), "in=data.npy", "out=./data.npy", says=["would overwrite 'in'"])


def test_set_outranks_a_file() -> None:
    np.save("in.npy", GREY)
    refused(*copier(), "in=in.npy", "--set", "W=12", says=["the file is 11 x 7", "because of --set W=12"])


def test_an_output_through_a_link_keeps_the_link() -> None:
    np.save("in.npy", GREY)
    Path("real.npy").write_text("old")
    Path("link.npy").symlink_to("real.npy")
    sluice(*copier(), "in=in.npy", "out=link.npy")
    assert Path("link.npy").is_symlink()
    same(np.load("real.npy"), GREY)
