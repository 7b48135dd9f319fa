"""The two approximate examples on parts of photographs: `skip` beside a thought-out body, against level 0."""

from collections.abc import Iterator

from PIL import Image

from bench.figures import Figure
from command import EXAMPLES, IMAGES, sluice


def sweep(name: str, skips: bool, *words: str) -> Iterator[Figure]:
    rows = sluice("run", EXAMPLES / f"{name}.c", "--set", f"SKIP={skips:d}", *words, "--approx", "sweep")["sweep"]
    for row in rows:
        if row["level"] not in (8, 24):
            continue
        title = f"{name}, {'skip' if skips else 'body'}, level {row['level']}"
        most = 0.30 if skips and row["level"] == 24 else None
        yield Figure(f"{title}: clocks", row["cycles"], rows[0]["cycles"], at_most=most)
        yield Figure(f"{title}: toggles", row["toggles"], rows[0]["toggles"], at_most=1.0)
        yield Figure(f"{title}: PSNR of `out`, dB", next(out["psnr"] for out in row["outputs"] if out["name"] == "out"))


def measure() -> Iterator[Figure]:
    Image.open(IMAGES / "camera.png").crop((200, 64, 232, 256)).save("grey.png")
    Image.open(IMAGES / "chelsea.png").resize((60, 40)).save("colour.png")
    for skips in (True, False):
        yield from sweep("jpeg", skips, "in=grey.png")
        yield from sweep("palette", skips, "in=colour.png")
