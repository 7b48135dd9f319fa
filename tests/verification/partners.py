"""Tools that others wrote, as partners of the generated files: cocotbext-axi's bus models, and FuseSoC."""

import sys
from pathlib import Path

import pytest
from cocotb_tools.runner import get_results, get_runner  # type: ignore[import-not-found]

from command import EXAMPLES, call, sluice
from designs import EVERY_PORT
from pins import OUT, build


def run_bench(top: str, test: str) -> None:
    runner = get_runner("icarus")
    runner.build(sources=[OUT / f"{top}.v"], hdl_toplevel=top, timescale=("1ns", "1ns"))
    interface = {"INTERFACE": str((OUT / f"{top}.json").resolve())}
    results = runner.test(test_module="trust.bus_models", hdl_toplevel=top, testcase=test, extra_env=interface)
    assert get_results(results) == (1, 0)


@pytest.mark.parametrize("words", [[], ["--bus-bits", "32", "--max-burst", "4"]], ids=["wide", "narrow"])
def test_streams_registers_and_state_in_memory(words: list[str]) -> None:
    build(EVERY_PORT, *words)
    run_bench("part", "every_port")


@pytest.mark.parametrize(
    ("schedule", "test"),
    [("", "streamed_blur"), ("tile(out, x, 16, y, 4); vectorize(out, x, 3); parallel(out, 2)", "tiled_blur")],
)
def test_gauss3(schedule: str, test: str) -> None:
    sluice("build", EXAMPLES / "gauss3.c", "--set", "W=37", "--set", "H=9", "--schedule", schedule)
    run_bench("gauss3", test)


@pytest.mark.parametrize("target", ["lint", "sim"])
def test_fusesoc_runs_the_core(target: str) -> None:
    build(EVERY_PORT)
    fusesoc = Path(sys.executable).with_name("fusesoc")
    own = {"XDG_CACHE_HOME": str(Path("cache").resolve())}
    said = call(fusesoc, "--cores-root", OUT, "run", "--target", target, "sluice:kernels:part", env=own)
    assert target == "lint" or "PASS\n" in said
