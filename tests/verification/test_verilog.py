"""Why the Verilog can be trusted: proofs of its bus blocks, its own testbench, and its netlist after synthesis."""

import re
import shutil
from pathlib import Path

import pytest

from command import EXAMPLES, ROOT, call, sluice
from designs import EVERY_PORT, netlist_verdict, verdict
from hardware import check_verilog
from pins import OUT, build

pytestmark = pytest.mark.slow

# ---- Proofs ----

# Each with a change to a block that it must catch.
PROOFS = [
    ("lite_proof", "axil", "(bvalid && !bready)", "1'b0"),
    ("read_proof", "axi_read", "rvalid && rlast", "rvalid"),
    ("write_proof", "axi_write", "left == ONE", "left == NONE"),
    ("framer_proof", "framer", "first && !between;", "1'b0;"),
]


def is_proved(top: str, blocks: Path) -> bool:
    shutil.copytree(ROOT / "tests/verification/blocks", "proofs", dirs_exist_ok=True)
    sources = " ".join(f"{blocks}/{name}.v" for name in ["skid", "fifo", "axil", "axi_read", "axi_write", "framer"])
    script = (
        f"read_verilog -sv -formal {sources} proofs/axi_proof.v proofs/framer_proof.v; prep -flatten -top {top}; "
        "async2sync; memory_map; opt -fast; techmap; dffunmap; setundef -undriven -anyseq; aigmap; opt_clean; "
        "write_aiger -zinit proof.aig"
    )
    call("yosys", "-q", "-p", script)
    verdict = call("yosys-abc", "-c", "read proof.aig; fold; strash; dc2; pdr")
    assert "Property proved" in verdict or "was asserted in frame" in verdict
    return "Property proved" in verdict


@pytest.mark.parametrize(("top", "block", "right", "wrong"), PROOFS, ids=[proof[0] for proof in PROOFS])
def test_a_block_is_proved_and_a_broken_one_is_not(top: str, block: str, right: str, wrong: str) -> None:
    blocks = Path(shutil.copytree(ROOT / "rtl/blocks", "blocks"))
    assert is_proved(top, blocks)
    source = blocks / f"{block}.v"
    source.write_text(source.read_text().replace(right, wrong))
    assert not is_proved(top, blocks)


# ---- The generated testbench ----

FLOATS = """
    sl_size(p, W, 4000);
    sl_input(p, in, f32, W, 2);
    sl_def(p, out(x, y) = x == 3 ? in(x, y) * 0.0f / 0.0f : in(x, y) * 3.0f);
    sl_output(p, out, W, 2);"""

COUNTING = "sl_param(p, step, u8, 3); sl_def(p, out(x) = u8(x) * step); sl_output(p, out, 9);"


def spoil(pin: str, change: str, name: str = "part") -> None:
    verilog = OUT / f"{name}.v"
    text, count = re.subn(rf"assign {pin} = ([^;]*);", rf"assign {pin} = (\1) {change};", verilog.read_text())
    assert count == 1
    verilog.write_text(text)


@pytest.mark.parametrize(
    ("body", "schedule", "pin", "change", "says"),
    [
        (EVERY_PORT, "", "m_axis_out_tdata", "^ (m_axis_out_tlast << 47)", "out is wrong in frame 0"),
        (FLOATS, "vectorize(out, x, 3)", "m_axis_out_tlast", "& 0", "m_axis_out_tlast is wrong"),
        (FLOATS, "tile(out, x, 24, y, 2)", "m_axi_wstrb", "& ~16'h10", "out is wrong in frame 0"),
        (COUNTING, "", "m_axis_out_tvalid", "& 0", "hangs"),
    ],
    ids=["every_port", "floats", "tiled", "no_input"],
)
def test_the_testbench_passes_and_catches_a_fault(body: str, schedule: str, pin: str, change: str, says: str) -> None:
    build(body, "--schedule", schedule)
    assert verdict("part") == "PASS"
    spoil(pin, change)
    assert says in verdict("part")


@pytest.mark.parametrize("schedule", ["tile(out, x, 3)", "tile(out, x, 4); parallel(out, 2); vectorize(out, x, 3)"])
def test_tiles_meet_state_registers_and_earlier_blocks(schedule: str) -> None:
    build(
        """sl_size(p, N, 11);
           sl_input(p, in, u8, N);
           sl_input(p, gain, u8, 2);
           sl_port(p, gain, registers);
           sl_boundary(p, in, continuous);
           sl_state(p, prev, i12, -7, N);
           sl_boundary(p, prev, mirror_image);
           sl_state(p, count, u8, 1);
           sl_def(p, counted() = count() + 1);
           sl_def(p, out(x) = i12(in(x - 2) * gain(x % 2) + count()) + prev(x + 1));
           sl_next(p, prev, out);
           sl_next(p, count, counted);
           sl_output(p, out, N);""",
        *["--schedule", schedule],
    )
    assert verdict("part") == "PASS"


def test_an_address_that_wraps_does_so_under_icarus() -> None:
    build(
        """sl_input(p, in, u8, 4, 7, 2); sl_boundary(p, in, repeat_edge); sl_rdom(p, r, 1, 3);
           sl_def(p, f(x, y, z) = in(x, y, z) + in(x, y, z - 1)); sl_schedule(p, store(f));
           sl_def(p, out(x, y, z) = f(x, y, z)); sl_def(p, out(3 - r, y, z) += out(4 - r, y, z));
           sl_output(p, out, 4, 7, 2);"""
    )
    assert verdict("part") == "PASS"


def test_a_large_frame_gets_expected_values_only_when_asked() -> None:
    words = ["build", EXAMPLES / "harris.c"]
    sluice(*words)
    assert "without expected values" in (OUT / "harris_tb.v").read_text().splitlines()[-4]
    sluice(*words, "--full-testbench")
    text = (OUT / "harris_tb.v").read_text()
    assert '$display("PASS")' in text
    assert len(text) < 10000


# ---- Reads of a word that is being written ----


def blur_collisions(verilog: Path) -> None:
    """Each write first makes its word X, at once. The reads stand after the writes in a RAM's always block."""
    text = verilog.read_text()
    names = re.findall(r"no_rw_check[^;]*?(\w+) ?\[0:[^\]]*\];", text)
    text, count = re.subn(rf"\b((?:{'|'.join(names)})\[[^;=]*\]) <= ([^;]*);", r"begin \1 = 'bx; \1 <= \2; end", text)
    assert count > 0
    verilog.write_text(text)


def test_a_read_of_a_word_being_written_becomes_x() -> None:
    verilog = Path("ram.v")
    verilog.write_text("""module ram;
        (* no_rw_check *) reg [3:0] words [0:1];
        reg [3:0] same, other;
        initial begin
            {words[0], words[1]} = 8'h12;
            words[0] <= 7;
            {same, other} <= {words[0], words[1]};
            #1 $display("%h%h%h", same, other, words[0]);
        end
    endmodule""")
    blur_collisions(verilog)
    call("iverilog", "-o", "ram", verilog)
    assert call("vvp", "ram") == "x27\n"


@pytest.mark.parametrize(
    ("kernel", "sizes", "schedule"),
    [
        ("gauss3", "W=70 H=4", ""),
        ("gauss3", "W=70 H=5", "tile(out, x, 40, y, 3); vectorize(out, x, 2)"),
        ("equalize", "W=20 H=9", ""),
        ("integral", "W=70 H=3", ""),
        ("gemm", "M=5 N=70 K=4", "reorder(C, j, i, k)"),
        ("gemm", "M=9 N=7 K=11", "tile(C, j, 4, i, 4, k, 5); systolic(C, j, 2, i, 2)"),
        ("isp", "W=36 H=6", ""),
    ],
)
def test_no_result_depends_on_a_word_being_written(kernel: str, sizes: str, schedule: str) -> None:
    settings = [word for size in sizes.split() for word in ("--set", size)]
    sluice("build", EXAMPLES / f"{kernel}.c", *settings, *(["--schedule", schedule] if schedule else []))
    blur_collisions(OUT / f"{kernel}.v")
    assert verdict(kernel) == "PASS"


# ---- Synthesis ----


def test_a_netlist_passes_the_testbench_of_its_source() -> None:
    sluice("build", EXAMPLES / "gauss3.c", "--set", "W=70", "--set", "H=3", "--device", "ice40-hx8k")
    assert verdict("gauss3") == netlist_verdict("gauss3", "ice40") == "PASS"
    assert "SB_RAM40_4K" in Path("netlist.v").read_text()


def test_rows_of_registers_keep_their_enable_on_xc7() -> None:
    """Bits wait in a window, beside a long sum, and pass unchanged through sums and multiplexers."""
    build(
        """sl_input(p, in, u4, 20, 2);
           sl_def(p, spread(x, y) = u16(in(x, y)) + (u16(in(x + 9, y)) << 3));
           sl_def(p, chosen(x, y) = in(x + 1, y) > 4 ? spread(x, y) >> 1 << 1 | 1 : spread(x, y));
           sl_def(p, out(x, y) = (chosen(x, y) * 77 / 5 + (spread(x, y) << 9)) ^ in(x + 4, y));
           sl_output(p, out, 11, 2);"""
    )
    assert verdict("part") == netlist_verdict("part", "xc7") == "PASS"


def test_rows_of_registers_that_hold_a_read_port_keep_their_enable_on_xc7() -> None:
    """The memories are made of LUTs: a line buffer, and a table whose lowest bit is that of its address."""
    build(
        """unsigned char odd[64];
           for (int i = 0; i < 64; i++) odd[i] = 37 * i * i;
           sl_input(p, in, u6, 66, 3);
           sl_table(p, curve, u8, odd, 64);
           sl_def(p, slow(x, y) = u16(in(x, y + 1)) * 77 / 5);
           sl_def(p, out(x, y) = (slow(x, y) ^ in(x, y)) + (u16(curve(i32(in(x, y + 1)))) << 10));
           sl_output(p, out, 66, 2);"""
    )
    assert verdict("part") == netlist_verdict("part", "xc7") == "PASS"


# ---- Names ----

GATES = {"and", "or", "xor", "not", "mux", "eq", "lt", "add", "sub", "mul", "concat", "load", "slice", "shl", "source"}


def top_module(kernel: str, *words: str) -> str:
    sluice("build", EXAMPLES / f"{kernel}.c", *words)
    return (OUT / f"{kernel}.v").read_text().split(");", 1)[1].split("endmodule")[0]


def signals_of(module: str) -> list[str]:
    declarations = re.findall(r"^ *(?:\(\*.*?\*\) )?(?:reg|wire) (?:\[\d+:\d+\] )?([\w,\s]+)", module, re.MULTILINE)
    return [name.strip() for names in declarations for name in names.split(",")]


@pytest.mark.parametrize("kernel", ["harris", "gauss3", "sobel"])
def test_few_signals_are_named_after_a_gate(kernel: str) -> None:
    signals = signals_of(top_module(kernel))
    after_gates = [name for name in signals if GATES & set(re.split(r"[_\d]+", name))]
    assert len(after_gates) < 0.05 * len(signals), after_gates


def test_signals_say_what_they_are() -> None:
    module = top_module("harris")
    assert re.search(r"wire out_valid = out_has_item_s\[(\d+)\] & out_emits_s\[\1\];", module)
    assert ".ends_row(in_is_last_in_row_s1)" in module
    assert {"a_times_c", "trace_squared", "out_x_is_last"} <= set(signals_of(module))
    assert re.search(r"reg \[7:0\] in_at_y_minus1_s\d", module)
    copies = signals_of(top_module("gauss3", "--schedule", "tile(out, x, 64); parallel(out, 2); vectorize(out, x, 2)"))
    assert any(name.startswith("copy1_out_lane1") for name in copies)


def test_the_delays_of_a_value_are_declared_and_shifted_together() -> None:
    module = top_module("harris", "--device", "ecp5-85f")
    last = int(re.findall(r"reg \[(\d+):\d+\] out_emits_s;", module)[0])
    assert last > 10
    assert re.search(rf"out_emits_s\[{last}:\d\] <= out_emits_s\[{last - 1}:\d\];", module)
    assert re.search(r"\{(\w+)_s(\d+), \1_s\d+[^}]*\} <= \{\1_s\d+, \1_s\2\b", module)


def test_a_function_may_have_the_name_of_a_delay() -> None:
    interface = build(
        """sl_input(p, in, u8, 4, 2);
           sl_def(p, in_s2(x, y) = in(x, y) * 77 / 5);
           sl_def(p, out_has_item_s(x, y) = in_s2(x, y) * 9 + in(x, y));
           sl_def(p, out(x, y) = out_has_item_s(x, y) ^ in_s2(x, y));
           sl_output(p, out, 4, 2);"""
    )
    check_verilog("part", interface["on_chip_bits"])
    assert verdict("part") == "PASS"


@pytest.mark.parametrize("name", ["module", "logic"])
def test_keywords_name_a_kernel_and_its_parts(name: str) -> None:
    interface = build(
        """int start[] = {1, 2};
           sl_input(p, input, u8, 4, 2);
           sl_param_table(p, table, u8, start, 2);
           sl_state(p, reg, u8, 0, 4, 2);
           sl_def(p, output(x, y) = input(x, y) + reg(x, y) + table(1));
           sl_next(p, reg, output);
           sl_output(p, output, 4, 2);""",
        name=name,
    )
    check_verilog(name, interface["on_chip_bits"])
    assert verdict(name) == "PASS"


def test_every_bus_pin_has_its_interface_attribute() -> None:
    build(EVERY_PORT)
    header = (OUT / "part.v").read_text().split("\n);")[0]
    pins = re.findall(r"wire (?:\S+ )?([sm]_axi\w+)", header)
    marked = re.findall(r'interface:(axis|aximm):1.0 (\w+) (\w+)" \*\)\n +\w+ wire (?:\S+ )?(\w+)', header)
    assert [pin for _, _, _, pin in marked] == pins
    assert all(
        f"{bus}_{signal.lower()}" == pin and (kind == "axis") == ("axis" in bus) for kind, bus, signal, pin in marked
    )
    assert "ASSOCIATED_BUSIF s_axis_in:m_axis_out:m_axi:s_axil, ASSOCIATED_RESET aresetn" in header
