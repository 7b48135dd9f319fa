"""The folders stand in an order, and each sees those before it through one header."""

import re
from pathlib import Path

import pytest

from command import ROOT

ORDER = ["support", "dsl", "polyhedral", "hls", "rtl", "sim", "autotune", "library", "cli"]


def sources(folder: str) -> list[Path]:
    return [path for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h", ".cpp")]


def includes(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_includes_only_the_front_header_of_earlier_folders(folder: str) -> None:
    allowed = {f"{earlier}/{earlier}.h" for earlier in ORDER[: ORDER.index(folder)]}
    others = {*ORDER, "tests", ".."} - {folder}
    assert sources(folder)
    assert not [
        f"{path.name} includes {name}"
        for path in sources(folder)
        for name in includes(path)
        if name.split("/")[0] in others and name not in allowed
    ]


def test_isl_stays_inside_polyhedral() -> None:
    outside = [path for folder in ORDER if folder != "polyhedral" for path in sources(folder)]
    for path in [*outside, ROOT / "polyhedral/polyhedral.h"]:
        assert not [name for name in includes(path) if name.startswith("isl/")], path
