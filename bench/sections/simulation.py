"""A cached `run` of gauss3 at 1080p, every frame checked, beside a bare Verilator loop over the yardstick for as many
clocks. Processor time; the loop is built with -O2."""

from collections.abc import Iterator

from bench.cost import NOISE, least_milliseconds, peak_kilobytes
from bench.figures import Figure
from command import EXAMPLES, ROOT, SLUICE, Word, call, sluice

FRAMES = 20


def measure() -> Iterator[Figure]:
    sources = [ROOT / "bench/gauss3.v", ROOT / "bench/sections/simulation_loop.cpp"]
    optimised = ["-O3", "-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O2"]
    call("verilator", "--cc", "--exe", "--build", "-Wno-fatal", *optimised, "--Mdir", "bare", *sources)
    run: list[Word] = ["run", EXAMPLES / "gauss3.c", "--frames"]
    clocks = sluice(*run, FRAMES)["cycles"]
    checked, bare = least_milliseconds([SLUICE, *run, FRAMES], ["bare/Vgauss3", clocks], rounds=3)
    yield Figure(f"ms for {FRAMES} frames, beside the bare loop", checked, bare, at_most=2)
    many, few = (peak_kilobytes([SLUICE, *run, frames], rounds=1) for frames in (FRAMES, 4))
    yield Figure(f"peak KB for {FRAMES} frames, beside 4", many, few, at_most=NOISE)
