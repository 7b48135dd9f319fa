"""Mistakes that would be silent: in a kernel's C, in its types, and between the design and its surroundings."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from command import EXAMPLES, SLUICE, Word, attempt, call, refused, sluice, write_kernel

REFERENCE = ["--target", "reference"]


def table_kernel(setup: str, data: str, entries: int) -> Path:
    path = write_kernel(f"""{setup} sl_table(p, t, u16, {data}, {entries});
        sl_def(p, out(x) = t(x)); sl_output(p, out, {entries});""")
    path.write_text("#include <stdlib.h>\nunsigned short *made(int n);\n" + path.read_text())
    with path.open("a") as file:
        file.write("__attribute__((noinline)) uint16_t *made(int n) { return malloc(2 * n); }\n")
    return path


@pytest.mark.parametrize(
    ("setup", "data"),
    [
        ("uint16_t *a = calloc(9, 2);", "a"),
        ("free(made(500));", "made(9)"),
        ("", "made(12) + 3"),
        ("uint16_t *a = realloc(made(2), 18);", "a"),
        ("static const uint16_t all[9] = {0}; const uint16_t *a = all;", "a"),
        ("uint16_t all[12] = {0}, *a = all + 3;", "a"),
        ("uint16_t all[10] = {0};", "&all[1]"),
    ],
)
def test_a_table_ends_where_its_pointers_data_does(setup: str, data: str) -> None:
    refused("build", table_kernel(setup, data, 10), says=["kernel.c:5:", "10 entries", "only 9"])
    sluice("run", table_kernel(setup, data, 9), *REFERENCE, "out=out.npy")
    assert np.load("out.npy").tolist() == [0] * 9


def typed(definition: str) -> Path:
    return write_kernel(f"""sl_input(p, a, u8, 4); sl_input(p, big, u64, 4); sl_param(p, s, i8, 1); sl_rdom(p, r, 0, 4);
        sl_def(p, half(x) = a(x) / 2); sl_def(p, unused(x) = a(x) > s);
        sl_def(p, out(x) = {definition}); sl_output(p, out, 4);""")


@pytest.mark.parametrize(
    ("definition", "says"),
    [
        ("a(x) > s", "a(x) from u8 to i8, and it can reach 255, which becomes -1; write i16(a(x))"),
        ("i32(a(x) * s)", "a(x) from u8 to i8"),
        ("x == 0 ? s : half(x) + 1", "reach 128"),
        ("sum(min(s, a(r)))", "a(r) from u8 to i8"),
        ("clamp(big(x), s, 9)", "big(x) from u64 to i64"),
        ("u8(200) > s", "becomes -56"),
    ],
)
def test_mixing_signs_gets_a_warning_where_it_can_change_a_value(definition: str, says: str) -> None:
    done = attempt(SLUICE, "run", typed(definition), *REFERENCE, "--json")
    assert done.returncode == 0
    assert done.stderr.startswith("kernel.c:5: warning: ")
    assert says in done.stderr
    assert [warning["line"] for warning in json.loads(done.stdout)["warnings"]] == [5]


@pytest.mark.parametrize("definition", ["i8(a(x)) > s", "i16(a(x)) * s", "half(x) > s", "u8(x) + s", "a(x) + x"])
def test_mixing_signs_is_silent_where_it_cannot(definition: str) -> None:
    assert "warnings" not in sluice("run", typed(definition), *REFERENCE)


def test_mixing_signs_keeps_its_meaning() -> None:
    np.save("a.npy", [200, 100, 255, 3])
    sluice("run", typed("a(x) > s"), *REFERENCE, "a=a.npy", "out=out.npy")
    assert np.load("out.npy").tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("operator", [">>", "<<", "&", "|", "^"])
def test_a_message_keeps_the_parentheses(operator: str) -> None:
    kernel = write_kernel(f"""sl_input(p, in, u8, 8); sl_input(p, lut, u8, 4);
        sl_def(p, out(x) = lut((i32(in(x)) {operator} 3) + 5)); sl_output(p, out, 8);""")
    done = attempt(SLUICE, "build", kernel)
    assert f"{operator} 3) + 5" in done.stderr
    kernel.write_text(kernel.read_text().replace("u8, 4", "u8, 4096"))
    assert f"{operator} 3) + 5" in sluice("build", kernel, "--dump=plan")["dump"]


def test_registers_have_distinct_names() -> None:
    kernel = write_kernel("""sl_size(p, hold, 8); sl_param(p, frames, u8, 1); sl_param(p, approx_seed, u8, 2);
        sl_input(p, in, u8, hold); sl_def(p, out(x) = in(x) * frames + approx_seed);
        sl_approx(p, out(x) = u8(0)); sl_output(p, out, hold);""")
    sluice("build", kernel)
    registers = json.loads(Path("sluice-out/kernel.json").read_text())["registers"]
    offsets = {register["name"]: register["offset"] for register in registers}
    assert len(offsets) == len(registers)
    assert [offsets[name] for name in ("control.hold", "control.frames", "errors")] == [0x10, 0x14, 0x18]
    assert [offsets[name] for name in ("hold", "frames", "approx_seed")] == [0x40, 0x44, 0x48]


COPY = """sl_input(p, in, u32, 512, 4); sl_def(p, out(x, y) = in(x, y)); sl_output(p, out, 512, 4);
    sl_port(p, in, memory); sl_port(p, out, memory);"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_driver_keeps_a_buffers_stores_and_loads(compiler: str) -> None:
    """A write to the protected registers stands for the design: its handler copies the buffer."""
    sluice("build", write_kernel(COPY), "-o", ".")
    Path("host.c").write_text("""#include "kernel_driver.h"
        #include <signal.h>
        #include <sys/mman.h>
        float in, out;
        void *registers;
        static void design(int signal) {
            mprotect(registers, 4096, PROT_READ | PROT_WRITE);
            out = in + (signal == SIGSEGV);
        }
        __attribute__((noinline)) static float frame(void *base) {
            kernel_device device = kernel_open_mapped(base);
            in = 41, out = 0;
            kernel_write(&device, kernel_REG_CONTROL, kernel_DONE);
            kernel_wait(&device, 0);
            in = 0;
            return out;
        }
        int main(void) {
            signal(SIGSEGV, design);
            registers = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            return frame(registers) != 42;
        }""")
    call(compiler, "-O2", "-Wall", "-Werror", "host.c", "-o", "host")
    call("./host")


def test_few_outstanding_bursts_slow_a_design_as_estimated() -> None:
    words: list[Word] = [write_kernel(COPY), "--max-burst=4", "--bus-bits=32"]
    usual, few = (sluice("run", *words, f"--mem-outstanding={count}")["cycles"] for count in (32, 2))
    assert few > 3 * usual
    assert sluice("estimate", *words, "--mem-outstanding=2")["cycles"] == pytest.approx(few, rel=0.05)
    verilog = Path("sluice-out/kernel.v").read_text()
    assert re.search(r"NUM_READ_OUTSTANDING 32, NUM_WRITE_OUTSTANDING 32.*\n.* m_axi ARADDR", verilog)


def test_the_camera_gives_amds_order_of_colours() -> None:
    words: list[Word] = ["run", EXAMPLES / "isp.c", "--set=W=16", "--set=H=8", *REFERENCE]
    sluice(*words, "out=rgb.npy")
    sluice(*words, "--set=GBR=1", "out=gbr.npy")
    np.testing.assert_array_equal(np.load("gbr.npy"), np.load("rgb.npy")[:, :, [1, 2, 0]])
