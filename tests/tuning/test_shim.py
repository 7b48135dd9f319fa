"""estimate --target cpu: processors in SHIM, on files written here."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from command import EXAMPLES, SLUICE, call, refused, sluice, write_kernel

NAMES = "add sub mul udiv sdiv urem shl lshr ashr and or xor icmp select br call ret getelementptr load store"
Latency = float | tuple[float, float, float]


def performance(latency: Latency, more: str = "") -> str:
    best, typical, worst = latency if isinstance(latency, tuple) else (latency,) * 3
    figures = f'best="{best}" typical="{typical}" worst="{worst}"'
    return f'<Performance {more}><Pitch typical="1"/><Latency {figures}/></Performance>'


def master(name: str, costs: Mapping[str, Latency], others: float = 0, hz: float = 1e8) -> str:
    """A core in SHIM 1.0."""
    latencies = {**dict.fromkeys(NAMES.split(), others), **costs}
    lines = "".join(f'<Instruction name="{k}">{performance(v)}</Instruction>\n' for k, v in latencies.items())
    return (
        f'<MasterComponent name="{name}" id="{name}" masterType="PU"><CommonInstructionSet>{lines}'
        f'</CommonInstructionSet><ClockFrequency clockValue="{hz:E}"/></MasterComponent>'
    )


def system(components: str, rest: str = "") -> str:
    return (
        f'<SystemConfiguration shimVersion="1.0"><ComponentSet>{components}</ComponentSet>{rest}</SystemConfiguration>'
    )


def estimate(kernel: Path, xml: str, *words: str | int) -> dict[str, Any]:
    Path("core.xml").write_text(xml)
    return sluice("estimate", kernel, "--target", "cpu", "--shim", "core.xml", *words)


def about(expected: object) -> object:
    """Leaves room for the registers that a function saves, and for the address of each row, which may be a product."""
    return pytest.approx(expected, rel=2e-3)


def pointwise(value: str) -> Path:
    return write_kernel(f"""
        sl_const(p, W, 1000);
        sl_const(p, H, 70);
        sl_input(p, a, u32, W, H);
        sl_input(p, b, u32, W, H);
        sl_def(p, out(x, y) = {value});
        sl_output(p, out, W, H);
    """)


POINTS = 1000 * 70


def test_cycles_are_counts_times_costs_at_any_size() -> None:
    kernel, xml = pointwise("a(x, y) * b(x, y)"), system(master("one", {"mul": (2, 3, 7)}))
    answer = estimate(kernel, xml)
    assert answer["cycles"] == about({"best": 2 * POINTS, "typical": 3 * POINTS, "worst": 7 * POINTS})
    assert answer["seconds"]["typical"] == pytest.approx(answer["cycles"]["typical"] / 1e8)
    assert answer["one_core"]["operations"]["load"]["count"] == about(2 * POINTS)
    vast = estimate(kernel, xml, "--set", "W=20000", "--set", "H=20000", "--frames", 5)
    assert vast["cycles"]["typical"] == about(3 * 20000**2 * 5)


def test_a_division_by_a_power_of_two_is_a_shift() -> None:
    xml = system(master("one", {"udiv": 1000, "mul": 10, "lshr": 7}))
    assert estimate(pointwise("a(x, y) / 8"), xml)["cycles"]["typical"] == about(7 * POINTS)
    assert estimate(pointwise("a(x, y) / 7"), xml)["cycles"]["typical"] == about(17 * POINTS)
    assert estimate(pointwise("a(x, y) / (b(x, y) / 2 + 1)"), xml)["cycles"]["typical"] == about(1007 * POINTS)


def test_a_branch_on_data_parts_the_three_cases() -> None:
    cycles = estimate(pointwise("a(x, y) / b(x, y)"), system(master("one", {"udiv": 40})))["cycles"]
    assert cycles == {"best": 0, "typical": 20 * POINTS, "worst": 40 * POINTS}  # nothing is divided by 0


def test_a_sum_stays_in_a_register_and_calls_are_charged() -> None:
    sizes = [word for size in "MNK" for word in ("--set", f"{size}=100")]
    answer = estimate(EXAMPLES / "gemm.c", system(master("one", {"call": 1000, "ret": 1})), *sizes)
    counts = {name: entry["count"] for name, entry in answer["one_core"]["operations"].items()}
    assert counts["store"] == pytest.approx(2 * 100**2, abs=20)  # each element's 0, and its sum
    assert answer["cycles"]["typical"] == 2 * 1000 + 3  # the function calls its stage, which calls memset


LLVMS = [opt.parent for opt in sorted(Path("/usr/lib").glob("llvm-*/bin/opt")) if opt.with_name("clang").exists()]


@pytest.mark.parametrize("word_bits", [32, 64])
@pytest.mark.parametrize("tools", LLVMS, ids=lambda tools: tools.parent.name)
def test_every_installed_llvm_gives_each_loop_its_length(tools: Path, word_bits: int) -> None:
    """Versions end such loops differently: by a counter, by a pointer, or by an addition that wraps."""
    kernel = write_kernel("""
        sl_input(p, in, u8, 1920, 300);
        sl_boundary(p, in, repeat_edge);
        sl_def(p, rows(x, y) = u16(in(x, y)) * u16(in(x, y + 1)) + u16(in(x, y + 2)));
        sl_def(p, out(x, y) = rows(x, y) * rows(x + 1, y));
        sl_output(p, out, 1919, 300);
    """)
    xml = system(master("one", {"mul": 1})).replace('name="add"', f'name="add" inputBitWidth="{word_bits}"')
    Path("core.xml").write_text(xml)
    path = f"{tools}:{os.environ['PATH']}"
    answer = sluice("estimate", kernel, "--target", "cpu", "--shim", "core.xml", env={"PATH": path})
    assert answer["cycles"]["typical"] == about(300 * (1920 + 1919))
    assert not any("loop" in assumption for assumption in answer["assumptions"])


def memory(name: str, kib: int, sets: str) -> tuple[str, str]:
    return (
        f'<SlaveComponent name="{name}" id="{name}" size="{kib}" sizeUnit="KiB" rwType="RW"/>',
        f'<SubSpace start="0" end="{1024 * kib - 1}"><MasterSlaveBinding slaveComponentRef="{name}">'
        f'<Accessor masterComponentRef="one">{sets}</Accessor></MasterSlaveBinding></SubSpace>',
    )


def test_each_buffer_has_the_latency_of_the_memory_that_holds_it() -> None:
    kernel = write_kernel("""
        sl_input(p, in, u8, 9000);
        sl_input(p, curve, u8, 256);
        sl_def(p, out(x) = curve(i32(in(x))));
        sl_output(p, out, 9000);
    """)
    slow, slow_space = memory("slow", 64, f"<PerformanceSet>{performance(100)}</PerformanceSet>")
    fast, fast_space = memory("fast", 1, f"<PerformanceSet>{performance(1)}</PerformanceSet>")
    xml = system(master("one", {"load": 5000}) + slow + fast, slow_space + fast_space)
    assert estimate(kernel, xml)["cycles"]["typical"] == about(9000 * (100 + 1 + 100))


def test_a_file_as_editors_write_it_loads_and_says_what_was_assumed() -> None:
    """Prefixed attributes, '#' and '#//' references, a repeated name, no frequency, and a best above its typical."""
    hit = '<PerformanceSet s:cacheRef="#//@systemConfiguration/@componentSet/@cache.1">'
    slave, space = memory("ram", 4096, f"{hit}{performance(2)}</PerformanceSet>{performance(34)}")
    core = master("one", {"mul": (9, 5, 6)}).replace("ClockFrequency", "Other")
    core = core.replace("</Common", f'<Instruction name="mul">{performance(77)}</Instruction></Common')
    caches = '<Cache s:lineSize="4"/><Cache s:lineSize="64"/>'
    body = system(core + slave + caches, space).replace('Ref="one"', 'Ref="#one"').replace(" typical=", " s:typical=")
    xml = f'<s:Shim xmlns:s="urn:shim" s:shimVersion="2.0">{body}</s:Shim>'
    answer = estimate(pointwise("a(x, y) * b(x, y)"), xml)
    accesses = {"best": 2, "typical": 2 + 32 * 4 // 64, "worst": 34}
    products = {"best": 5, "typical": 5, "worst": 6}
    assert answer["cycles"] == about({case: POINTS * (3 * accesses[case] + products[case]) for case in accesses})
    assert answer["shim_version"] == "2.0"
    for phrase in ["listed twice", "100 MHz", "best above"]:
        assert any(phrase in assumption for assumption in answer["assumptions"])


def test_a_missing_instruction_gets_a_stand_in() -> None:
    answer = estimate(pointwise("f32(a(x, y)) - 1.5f"), system(master("one", {"fadd": 4, "uitofp": 0})))
    assert answer["cycles"]["typical"] == 4 * POINTS
    answer = estimate(pointwise("sqrt(f32(a(x, y)))"), system(master("one", {"fdiv": 9, "uitofp": 0})))
    assert answer["cycles"]["typical"] == 9 * POINTS
    assert "sqrt is not listed, and costs 1 fdiv" in answer["assumptions"]


# Each point of `first` takes one product, and each of `second` three.
CHAIN = """
    sl_input(p, in, u32, 1001, 50);
    sl_def(p, first(x, y) = in(x, y) * in(x, y));
    sl_def(p, second(x, y) = (((first(x, y) * in(x, y)) ^ first(x + 1, y)) * in(x, y) ^ 5) * in(x, y));
    sl_output(p, second, 1000, 50);
"""


def two_cores(latency: float) -> str:
    pairs = [("slow", "fast"), ("fast", "slow")]
    links = "".join(f'<Connection from="{a}" to="{b}">{performance(latency)}</Connection>' for a, b in pairs)
    return system(
        master("fast", {"mul": 10}, hz=3e8) + master("slow", {"mul": 10}, hz=1e8),
        f"<FIFOCommunication><ConnectionSet>{links}</ConnectionSet></FIFOCommunication>",
    )


def test_cores_at_different_clocks_make_a_pipeline() -> None:
    answer = estimate(write_kernel(CHAIN), two_cores(2))
    pipeline = answer["pipeline"]
    assert [(stage["core"], stage["funcs"]) for stage in pipeline["stages"]] == [
        ("slow", ["first"]),
        ("fast", ["second"]),
    ]
    first, second = 1001 * 10 * 3, 1000 * 30 + 1001 * 2  # a row, in the faster clock
    assert (pipeline["item"], pipeline["items"], answer["mhz"]) == ("row", 50, 300)
    assert answer["cycles"]["typical"] == about(second * 49 + first + second)
    assert pipeline["balance"] == about((first / second + 1) / 2)
    assert "97% balanced" in call(SLUICE, "estimate", "kernel.c", "--target", "cpu", "--shim", "core.xml")


def test_dear_transfers_keep_the_work_on_one_core() -> None:
    answer = estimate(write_kernel(CHAIN), two_cores(500))
    assert [stage["core"] for stage in answer["pipeline"]["stages"]] == ["fast"]
    assert answer["cycles"] == answer["one_core"]["cycles"]


def test_a_stage_that_needs_the_whole_frame_overlaps_only_frames() -> None:
    kernel = write_kernel(CHAIN.replace("first(x + 1, y)", "first(x + 1, 49 - y)"))
    assert len(estimate(kernel, two_cores(2))["pipeline"]["stages"]) == 1
    pipeline = estimate(kernel, two_cores(2), "--frames", 30)["pipeline"]
    assert (pipeline["item"], pipeline["items"], len(pipeline["stages"])) == ("frame", 30, 2)


def test_picorv32_needs_no_assumption() -> None:
    words = ["--set", "W=64", "--set", "H=48", "--target", "cpu", "--shim", str(EXAMPLES / "picorv32.xml")]
    answer = sluice("estimate", EXAMPLES / "sobel.c", *words)
    assert answer["assumptions"] == []
    assert 0 < answer["cycles"]["best"] < answer["cycles"]["typical"] <= answer["cycles"]["worst"]


@pytest.mark.parametrize(
    ("xml", "says"),
    [
        ("<SystemConfiguration>\n<a>\n</b>\n</SystemConfiguration>", ["core.xml:3:", "malformed XML"]),
        ("<SystemConfiguration>\n<ComponentSet name=", ["core.xml:2:", "malformed XML"]),
        ("", ["core.xml:1:", "empty"]),
        ("\n<html/>", ["core.xml:2:", "<html>", "SystemConfiguration"]),
        (system(""), ["no processor", "MasterComponent"]),
        (system(master("one", {"sub": -3})), ["core.xml:2:", "'-3'"]),
        ('<!DOCTYPE a [\n<!ENTITY more "text">]><a b="&more;"/>', ["core.xml:2:", "entity 'more'"]),
        ('<!DOCTYPE a [<!ENTITY file SYSTEM "kernel.c">]><a>&file;</a>', ["entity 'file'"]),
        ("<a>" * 300 + "</a>" * 300, ["nested"]),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_line(xml: str, says: list[str]) -> None:
    Path("core.xml").write_text(xml)
    refused("estimate", pointwise("a(x, y)"), "--target", "cpu", "--shim", "core.xml", says=says)


def test_instructions_may_stand_in_a_file_beside_it() -> None:
    Path("units.xml").write_text(f'<Shim><Instruction operation="mul">{performance(6)}</Instruction></Shim>')
    core = '<MasterComponent><CommonInstructionSet><FunctionalUnitSetFile src="{}"/></CommonInstructionSet>'
    xml, kernel = system(core + "</MasterComponent>"), pointwise("a(x, y) * b(x, y)")
    assert estimate(kernel, xml.format("units.xml"))["one_core"]["operations"]["mul"]["cycles"] == about(6 * POINTS)
    Path("core.xml").write_text(xml.format("../units.xml"))
    refused("estimate", kernel, "--target", "cpu", "--shim", "core.xml", says=["not beside"])


def test_the_processor_must_be_named() -> None:
    refused("estimate", EXAMPLES / "gemm.c", "--target", "cpu", says=["--shim"])
