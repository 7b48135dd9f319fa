"""--target cpu: the kernel as C, through clang and Polly."""

import platform
import re
from pathlib import Path

import numpy as np
import pytest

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
    done = attempt("clang", *options, "gemm_cpu.c", "-mllvm", "-polly-optimized-scops", "-S")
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


# ---- Loops ----

WEIGHTED = """
    sl_input(p, in, f32, 45, 7);
    sl_boundary(p, in, constant(2));
    sl_rdom(p, k, -3, 5);
    sl_def(p, out(x, y) = sum(in(x + k, y) * f32(k)));
    sl_output(p, out, 45, 7);
"""


def test_lanes_borders_and_threads_keep_the_result() -> None:
    data = np.random.default_rng(1).integers(-99, 99, (7, 45)).astype(np.float32)
    np.save("in.npy", data)
    schedule = ["--schedule", "vectorize(out, x, 16); parallel(out, 3)"]
    sluice("run", write_kernel(WEIGHTED), "--target", "cpu", *schedule, "in=in.npy", "out=out.npy", "-o", ".")
    padded = np.pad(data, [(0, 0), (3, 1)], constant_values=2)
    assert np.array_equal(np.load("out.npy"), sum(padded[:, 3 + k :][:, :45] * k for k in range(-3, 2)))
    options = sluice("build", "kernel.c", "--target", "cpu", *schedule, "-o", ".")["clang_options"]
    call("clang", *options, "-mavx2", "-w", "-S", "kernel_cpu.c")
    assembly = Path("kernel_cpu.s").read_text()
    assert "__kmpc_fork_call" in assembly
    assert re.search(r"vaddps.*%ymm", assembly)


# ---- What outlives a frame ----

CHAIN = """
    static const int taps[] = {1, 2, 3, 4, 5, 6};
    sl_input(p, in, i16, 4);
    sl_boundary(p, in, continuous);
    sl_param_table(p, w, i16, taps, 6);
    sl_param(p, gain, i16, 1);
    sl_state(p, total, i32, 100, 4);
    sl_rdom(p, k, 0, 6);
    sl_def(p, out(x) = total(x) + gain * sum(i32(w(k)) * in(x - k)));
    sl_next(p, total, out);
    sl_output(p, out, 4);
"""


def test_state_tables_and_a_continuous_input_carry_over_frames() -> None:
    samples, taps = np.arange(12, dtype=np.int16) ** 2, np.array([3, -1, 4, -1, 5, -9], np.int16)
    np.save("w.npy", taps)
    for frame in range(3):
        np.save(f"in{frame}.npy", samples[4 * frame :][:4])
    words = ["--frames", "3", "in=in%d.npy", "out=out%d.npy", "w=w.npy", "gain=1,2"]
    assert sluice("run", write_kernel(CHAIN), "--target", "cpu", *words)["match"]
    filtered = np.convolve(samples, taps)[:12].reshape(3, 4) * [[1], [2], [2]]
    assert np.array_equal([np.load(f"out{frame}.npy") for frame in range(3)], 100 + filtered.cumsum(0))


def test_a_program_keeps_the_context() -> None:
    sluice("build", write_kernel(CHAIN, "chain"), "--target", "cpu", "-o", ".")
    Path("main.c").write_text(
        '#include "chain_cpu.h"\n#include <stdio.h>\n'
        "int main(void) { struct chain_context context; int32_t out[4]; chain_reset(&context);\n"
        "chain_run((int16_t[]){0, 0, 0, 1}, 1, out, &context); context.table_w[1] = 20;\n"
        'chain_run((int16_t[]){0, 0, 0, 0}, 1, out, &context); printf("%d %d", out[0], out[3]); }\n'
    )
    call("cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c", "chain_cpu.c", "-o", "main")
    assert call("./main") == "120 106"


def test_sizes_change_between_frames_unless_a_state_has_them() -> None:
    assert sluice("run", write_kernel(SCALE), "--target", "cpu", "--frames", 2, "N=5,3", "round=%d.npy")["match"]
    assert [len(np.load(f"{frame}.npy")) for frame in range(2)] == [5, 3]
    stateful = write_kernel(CHAIN.replace(", 4);", ", N);").replace("sl_input", "sl_size(p, N, 4); sl_input"))
    refused("run", stateful, "--target", "cpu", "--frames", 2, "N=4,3", says=["'N'", "frame 1", "same sizes"])


def test_the_maths_functions_are_the_interpreters() -> None:
    kernel = write_kernel("""
        sl_input(p, a, f32, 500);
        sl_def(p, out(x) = exp(a(x)) + log(abs(a(x))) + sin(a(x)) * cos(a(x)) + pow(abs(a(x)), tanh(a(x))));
        sl_output(p, out, 500);
    """)
    assert sluice("run", kernel, "--target", "cpu")["match"]


def test_approximation_repeats_the_interpreters_choices() -> None:
    kernel = write_kernel("""
        sl_rdom(p, k, -5, 20);
        sl_def(p, copy(x, y) = x);
        sl_approx(p, copy(x, y) = copy(x - 1, y));
        sl_def(p, steps(x, y) = 0);
        sl_def(p, steps(x, y) += 1 + 0 * k);
        sl_approx(p, skip);
        sl_output(p, copy, 50, 20);
        sl_output(p, steps, 50, 20);
    """)
    words = ["--approx", "24", "--approx-seed", "7", "--frames", "2", "copy=c%d.npy", "steps=s%d.npy"]
    answer = sluice("run", kernel, "--target", "cpu", *words)
    copies, steps = (np.array([np.load(f"{name}{frame}.npy") for frame in range(2)]) for name in "cs")
    assert answer["match"]
    assert answer["approx"]["total"] == 2 * 1000 * 21
    assert answer["approx"]["taken"] == (copies != np.arange(50)).sum() + (20 - steps).sum()
    assert abs(steps.mean() - 5) < 0.2


# ---- Checkers ----

CHECKED = """
    sl_input(p, a, TYPE, 301, 9);
    sl_input(p, b, TYPE, 301, 9);
    sl_rdom(p, k, 1, 300);
    sl_def(p, d(x, y) = a(x, y) - b(x, y));
    sl_def(p, scan(x) = a(x, 0));
    sl_def(p, scan(k) = scan(k - 1) + b(k, 0));
    sl_def(p, bins(v) = TYPE(0));
    sl_def(p, bins(k % 7) += a(k, 3));
    sl_def(p, down(x) = sum(a(x, k % 9)));
    sl_output(p, d, 301, 9);
    sl_output(p, scan, 301);
    sl_output(p, bins, 5);
    sl_output(p, down, 301);
"""


@pytest.mark.parametrize("environment", [{}, {"SLUICE_NO_AVX2": "1"}], ids=["fastest", "portable"])
@pytest.mark.parametrize("bits", [32, 64])
def test_the_checkers_count_what_numpy_counts(bits: int, environment: dict[str, str]) -> None:
    random, info = np.random.default_rng(bits), np.finfo(f"f{bits // 8}")
    a = (random.normal(size=(9, 301)) * 2.0 ** random.integers(-40, 40, (9, 301))).astype(info.dtype)
    near = a * (1 + 2.0 ** random.integers(-info.nmant, 0, a.shape)).astype(info.dtype)
    b = np.where(random.random(a.shape) < 0.3, near, random.permutation(a))
    odd = np.array([0, -0.0, np.inf, -np.inf, np.nan, info.tiny * info.eps, info.tiny / 2, info.max], info.dtype)
    a[5:, ::3], b[5:, ::2] = random.choice(odd, a[5:, ::3].shape), random.choice(odd, b[5:, ::2].shape)
    b[:2], b[2, :170] = -a[:2], -a[2, :170]  # so that the first event lies inside a later strip
    np.save("a.npy", a)
    np.save("b.npy", b)
    kernel = write_kernel(CHECKED.replace("TYPE", f"f{bits}"))
    answer = sluice(
        "run", kernel, "--target", "cpu", "--check", "--cancel-bits", 7, "a=a.npy", "b=b.npy", env=environment
    )

    with np.errstate(all="ignore"):
        e1, e2, e3 = ((abs(v).view(f"i{bits // 8}") >> info.nmant) for v in (a, b, a - b))
    counts = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    lost = np.where(counts, np.maximum(e1, e2) - e3, 0)
    absorbs = counts & (abs(e1 - e2) > info.nmant)
    site = answer["checks"][0]
    assert answer["match"]
    assert not (environment and answer["avx2"])
    assert (site["cancellations"], site["absorptions"]) == ((lost > 7).sum(), absorbs.sum())
    assert site["worst_bits"] == min(lost.max(), info.nmant + 1)
    assert site["first"] == np.argwhere((lost > 7) | absorbs)[0][::-1].tolist()


def test_checkers_follow_the_body_that_is_taken() -> None:
    kernel = write_kernel("""
        sl_def(p, a(x) = f32(x + 1));
        sl_def(p, f(x) = a(x) - a(x));
        sl_approx(p, f(x) = a(x) + 1e-20f);
        sl_output(p, f, 400);
    """)
    answer = sluice("run", kernel, "--target", "cpu", "--check", "--approx", 8)
    exact, cheap = answer["checks"]
    assert 0 < cheap["absorptions"] == answer["approx"]["taken"] == 400 - exact["cancellations"]


def test_checked_c_is_strict_and_needs_no_special_option() -> None:
    sluice("build", write_kernel(CHECKED.replace("TYPE", "f32")), "--target", "cpu", "--check", "-o", ".")
    call("cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-S", "kernel_cpu.c")
    assert re.search(r"vpcmpgtw.*%ymm", Path("kernel_cpu.s").read_text()) or platform.machine() != "x86_64"


# ---- Blocks ----

SOLVER = """
    static const float weights[] = {0.5f, 1e9f, -1};
    sl_size(p, N, 12);
    sl_count(p, sweeps, 3);
    sl_param(p, scale, f32, 0.5);
    sl_table(p, w, f32, weights, 3);
    sl_input(p, unread, u8, 2);
    sl_input(p, a, f32, N, N);
    sl_array(p, row, f32, N);
    sl_array(p, total, f32);
    sl_output(p, total);
    sl_do(p, total = 0);
    sl_for(p, s, 0, sweeps) sl_for(p, i, 0, N) {
        sl_for(p, j, 0, i + 1) sl_do(p, row(j) = (j > 0 ? row(j - 1) - a(j - 1, i) : 0) * scale + w(j % 3));
        sl_for(p, j, i, N - i)
            sl_if(p, a(j, i) - row(i) > 0) sl_do(p, a(j, i) -= row(i));
            else sl_unless_approx(p) sl_do(p, total += a(j, i));
    }
    sl_schedule(p, tile(a, i, 4, j, 4));
"""


def test_blocks_run_as_c_with_their_checkers_and_approximation() -> None:
    words = [write_kernel(SOLVER, "solver"), "--target", "cpu", "--check"]
    answer = sluice("run", *words, "--approx", "12", "--frames", "2", "N=9", "sweeps=2")
    assert answer["match"] and 0 < answer["approx"]["taken"] < answer["approx"]["total"]
    assert answer["checks"][0]["absorptions"] > 0
    sluice("build", *words[:-1], "-o", ".")
    call("cc", "-std=c11", "-pedantic", "-Wall", "-Wno-unused-parameter", "-Werror", "-c", "solver_cpu.c")
    refused("build", words[0], "--target", "halide", says=["Halide cannot express 'solver'", "blocks"])


def test_a_block_that_leaves_its_array_is_reported_by_its_element() -> None:
    kernel = write_kernel("sl_input(p, a, i32, 4); sl_for(p, i, 0, 1 << 30) sl_do(p, a(i) += 1);")
    refused("run", kernel, "--target", "cpu", says=["reads a(4)", "outside the array"])
