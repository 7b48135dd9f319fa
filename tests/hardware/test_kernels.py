"""Kernels in simulated hardware. A case is a line here, or a kernel in kernels/; helpers/hardware.py checks it."""

import pytest

import answers
from hardware import OUT, Case, cases_in_kernels, check, check_verilog

STENCILS = [
    Case("gauss3", "W=37 H=9", cycles=450, answer=answers.gauss3),
    Case("gauss3", "W=131 H=7", "vectorize(out, x, 4)", cycles=330, bits=2400, answer=answers.gauss3),
    Case("gauss3", "W=1 H=1", answer=answers.gauss3),
    Case("gauss3", "W=2 H=5", "vectorize(out, x, 3)", answer=answers.gauss3),
    Case("box_blur", "W=71 H=6", "vectorize(out, x, 8)", answer=answers.box_blur),
    Case("sobel", "W=67 H=11", cycles=900, answer=answers.sobel),
    Case("conv5", "W=3 H=2", answer=answers.conv5),
    Case("conv5", "W=41 H=9", "vectorize(out, x, 2)", answer=answers.conv5),
    Case("harris", "W=75 H=21", answer=answers.harris),
    Case("unsharp", "W=29 H=13", answer=answers.unsharp),
]

LANGUAGE = [
    Case("harris_float", "W=19 H=7"),
    Case("integral", "W=70 H=9", cycles=800, answer=answers.integral),
    Case("rotate", "W=13 H=7", answer=answers.rotate),
    Case("kmeans", "W=9 H=4 K=5", answer=answers.kmeans),
]

TILED = [
    Case("gauss3", "W=75 H=21", "tile(out, x, 32, y, 8)", answer=answers.gauss3),
    Case("unsharp", "W=29 H=13", "tile(out, x, 12, y, 5)", "--bus-bits 32 --addr-bits 40", answer=answers.unsharp),
]


@pytest.mark.slow
@pytest.mark.parametrize("case", STENCILS + LANGUAGE + TILED + cases_in_kernels(), ids=str)
def test_case(case: Case) -> None:
    check(case)


@pytest.mark.slow
def test_a_path_from_an_input_pin_to_an_output_pin_fails_a_case() -> None:
    OUT.mkdir()
    (OUT / "through.v").write_text("module through(input wire a, output wire b);\n    assign b = !a;\nendmodule\n")
    with pytest.raises(AssertionError, match="selection is not empty"):
        check_verilog("through", 0)
