"""Compiles C for PicoRV32, and runs it there in Verilator."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from command import BUILD, ROOT, call

HERE = Path(__file__).parent
SIMULATOR = BUILD / "picorv32" / "Vpicorv32"
DATA = 0x300000  # the last of the memory's 4 MiB is the caller's
CLANG = ["clang", "--target=riscv32", "-march=rv32im", "-mno-relax", "-std=c11", "-O2", "-ffp-contract=off"]
LINK = ["riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32", "-nostdlib"]
LAYOUT = """SECTIONS { . = 0; .all : { *(.start) *(.text* .rodata* .srodata* .data* .sdata* .sbss* .bss*) }
    /DISCARD/ : { *(.eh_frame) } }"""


def run(sources: list[str], data: Mapping[int, bytes]) -> tuple[list[int], bytes]:
    """The clocks at which the program reached each MARK(), and the memory at its end. Works in the present folder."""
    call("make", "-C", ROOT, SIMULATOR.relative_to(ROOT), f"BUILD={BUILD.relative_to(ROOT)}")
    for header in ["math.h", "stdlib.h", "string.h"]:
        shutil.copy(HERE / "library.h", header)
    Path("layout.ld").write_text(LAYOUT)
    call(*CLANG, "-fno-math-errno", "-nostdlibinc", "-I.", "-c", *sources)
    call(*CLANG, "-ffreestanding", "-c", HERE / "library.c")
    objects = [Path(source).with_suffix(".o").name for source in [*sources, "library.c"]]
    call(*LINK, "-Tlayout.ld", *objects, "-lgcc", "-o", "program")
    call("riscv64-unknown-elf-objcopy", "-O", "binary", "program", "image")
    with Path("image").open("r+b") as image:
        for address, contents in data.items():
            image.seek(address)
            image.write(contents + bytes(4))
    return [int(clock) for clock in call(SIMULATOR, "image").split()], Path("image").read_bytes()
