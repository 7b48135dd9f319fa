"""--target cpu: the kernel as C, through clang and Polly."""

import re
from pathlib import Path

import numpy as np

from command import EXAMPLES, attempt, call, refused, sluice, write_kernel

GEMM = [str(EXAMPLES / "gemm.c"), "--target", "cpu"]
TILED = ["--schedule", "tile(C, j, 32, i, 16, k, 8); parallel(C, 2)"]


def test_a_tiled_and_threaded_product_is_exact() -> None:
    random = np.random.default_rng(1)
    a, b = (random.integers(-128, 128, shape, np.int8) for shape in [(70, 50), (50, 90)])
    np.save("a.npy", a)
    np.save("b.npy", b)
    answer = sluice("run", *GEMM, *TILED, "A=a.npy", "B=b.npy", "C=c.npy")
    assert np.array_equal(np.load("c.npy"), a.astype(np.int32) @ b)
    assert answer["match"]
    assert answer["tiled_statements"] >= 1
    assert 0 < answer["seconds"] < 1


def test_polly_uses_the_directives() -> None:
    options = sluice("build", *GEMM, *TILED, "-o", ".")["clang_options"]
    done = attempt("clang-14", *options, "gemm_cpu.c", "-mllvm", "-polly-optimized-scops", "-S")
    assert re.search(r"i0 - 16o\d, i1 - 32o\d, i2 - 8o\d", done.stdout + done.stderr)
    assert "GOMP_parallel_loop" in Path("gemm_cpu.s").read_text()


def test_each_stage_of_a_stencil_is_tiled_only_when_asked() -> None:
    blur = ["run", str(EXAMPLES / "gauss3.c"), "--target", "cpu", "--set", "W=301", "--set", "H=77"]
    assert sluice(*blur, "--schedule", "tile(out, x, 64, y, 16)")["tiled_statements"] == 2
    assert sluice(*blur, "--schedule", "")["tiled_statements"] == 0


SCALE = """
    sl_size(p, N, 8);
    sl_input(p, in, i16, N);
    sl_param(p, gain, f32, 1);
    sl_def(p, round(double) = in(N - 1 - double) * gain);
    sl_output(p, round, N);
"""


def test_a_program_calls_the_built_function() -> None:
    sluice("build", write_kernel(SCALE, "scale"), "--target", "cpu", "--set", "N=3", "-o", ".")
    Path("main.c").write_text(
        '#include "scale_cpu.h"\n#include <stdio.h>\n'
        "int main(void) { float out[3]; int status = scale_run((int16_t[]){1, 2, -3}, 0.5f, out);\n"
        'printf("%d %g %g %g", status, out[0], out[1], out[2]); }\n'
    )
    call("cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c", "scale_cpu.c", "-o", "main")
    assert call("./main") == "0 -1.5 1 0.5"


def test_a_run_takes_sizes_and_parameters() -> None:
    np.save("in.npy", np.array([4, 6], np.int16))
    sluice("run", write_kernel(SCALE), "--target", "cpu", "in=in.npy", "gain=0.25", "round=out.npy")
    assert np.load("out.npy").tolist() == [1.5, 1]


def test_hardware_commands_and_options_are_refused() -> None:
    refused("synth", *GEMM, says=["--target cpu", "synth"])
    refused("run", *GEMM, "--trace", says=["--trace"])
    refused("build", *GEMM, "--dump", "plan", says=["--dump algorithm"])
