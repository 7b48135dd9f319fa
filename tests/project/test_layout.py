"""Each folder is a library. They stand in an order, and each sees those before it through their own headers alone."""

import re
from pathlib import Path

import pytest

from command import ROOT, call

ORDER = call("make", "--silent", "--eval", "order:;@echo $(FOLDERS)", "order", cwd=ROOT).split()
# The insides of a circuit, for what reads or rewrites one; a model's graph, for what cuts it into layers; and a node
# while it is read, for its operator.
FURTHER_HEADERS = {"hls/circuit/net.h", "frontends/onnx/graph.h", "frontends/onnx/call.h"}
MOST_FILES = 26


def sources(folder: str) -> list[Path]:
    return [path for path in (ROOT / folder).iterdir() if path.suffix in (".c", ".h", ".cpp", ".hpp")]


def includes(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)


def header_of(folder: str) -> str:
    return f"{folder}/{Path(folder).name}.h"


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_includes_only_the_headers_of_earlier_folders(folder: str) -> None:
    earlier = ORDER[: ORDER.index(folder)]
    allowed = {*map(header_of, earlier), *(name for name in FURTHER_HEADERS if str(Path(name).parent) in earlier)}
    assert (ROOT / header_of(folder)).exists()
    assert 0 < len(sources(folder)) <= MOST_FILES
    assert not [
        f"{path.name} includes {name}"
        for path in sources(folder)
        for name in includes(path)
        if (ROOT / name).exists() and str(Path(name).parent) != folder and name not in allowed
    ]


def test_every_source_is_in_one_of_those_folders() -> None:
    tops = {folder.split("/")[0] for folder in ORDER}
    assert {str(path.parent.relative_to(ROOT)) for top in tops for path in (ROOT / top).rglob("*.c")} == set(ORDER)


def test_isl_stays_in_its_few_folders() -> None:
    users = {folder for folder in ORDER for path in sources(folder) if any("isl/" in name for name in includes(path))}
    planning = {f"polyhedral/{name}" for name in ("solver", "tiling", "model", "scheduler", "nests")}
    assert users == {"frontends/c/formulas", *planning}
