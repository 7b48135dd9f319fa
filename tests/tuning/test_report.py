"""sluice report. `make test-browser` also opens these pages in Chromium."""

import base64
import io
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from command import EXAMPLES, refused, sluice, write_kernel

pytestmark = pytest.mark.slow
TRAP = "<script>alert(1)&'.c"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sections = [], {"": ""}
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "h2":
            self.sections[dict(attrs)["id"]] = ""

    def handle_data(self, data):
        self.sections[list(self.sections)[-1]] += f"{data}\n"

    def count(self, tag, style):
        return sum(name == tag and attrs.get("class") == style for name, attrs in self.tags)


def everything():
    """A page with every section, of a kernel whose file and source are full of markup."""
    kernel = write_kernel("""
        sl_input(p, in, u8, 40, 24);
        sl_def(p, b(x, y) = in(x, y)<in(x, y)>>1 ? 1.0f : f32(in(x, y) & 240) - f32(in(x, y)));
        sl_def(p, out(x, y) = u8(b(x, y) * b(x, y)));
        sl_approx(p, out(x, y) = out(x - 1, y));
        sl_output(p, out, 40, 24);
    """).rename(TRAP)
    picture = np.add.outer(np.arange(24), 5 * np.arange(40)).astype(np.uint8)
    np.save("in.npy", picture)
    return picture, sluice("report", kernel, "in=in.npy", "--check", "--schedule", "tile(out, x, 16, y, 8)")


def test_the_page_holds_the_run():
    picture, figures = everything()
    page = Page(Path("sluice-out/kernel.html").read_text())
    assert f"{figures['cycles']:,}" in page.sections[""]
    assert TRAP in page.sections[""]
    assert "in(x, y)<in(x, y)>>1" in page.sections["resources"]
    assert "3 tiles along \nx\n, 3 tiles along \ny" in page.sections["tiling"]
    assert f"{figures['checks'][0]['cancellations']}\n0\n" in page.sections["precision"]
    assert f"{figures['sweep'][-1]['toggles']:,}" in page.sections["approximation"]
    assert {"dataflow", "clocks", "roofline"} < page.sections.keys()

    assert not {"script", "link", "iframe", "a"} & {tag for tag, _ in page.tags}
    sources = [attrs["src"].removeprefix("data:image/png;base64,") for _, attrs in page.tags if "src" in attrs]
    shown = [np.asarray(Image.open(io.BytesIO(base64.b64decode(source, validate=True)))) for source in sources]
    np.testing.assert_array_equal(shown, [picture, (picture & 15) ** 2])


def test_the_search_is_shown_for_a_tuned_schedule():
    words = [EXAMPLES / "gauss3.c", "--set", "W=48", "--set", "H=12", "--max-bits", 2000]
    tuned = sluice("report", *words, "--schedule", "vectorize(out, x, ?)")
    first = Page(Path("sluice-out/gauss3.html").read_text())
    assert first.count("circle", "dot") + first.count("circle", "unfit") >= tuned["estimates"] > 2
    assert tuned["schedule"] in first.sections["tuning"]

    sluice("report", *words, "--schedule", "@sluice-out/gauss3.schedule")
    assert Page(Path("sluice-out/gauss3.html").read_text()).sections["tuning"] == first.sections["tuning"]
    sluice("report", *words)
    assert re.search("given, not tuned", Page(Path("sluice-out/gauss3.html").read_text()).sections["tuning"])


def test_a_report_needs_hardware():
    refused("report", EXAMPLES / "gauss3.c", "--target", "cpu", says=["makes none"])
