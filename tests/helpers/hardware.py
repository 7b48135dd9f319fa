"""A hardware case, and all that is checked of one."""

import json
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from command import EXAMPLES, ROOT, Word, call, sluice

KERNELS = ROOT / "tests/hardware/kernels"
OUT = Path("sluice-out")

# Takes each input as a keyword argument with "_" after its name; returns the only output, or all of them by name.
Answer = Callable[..., np.ndarray | dict[str, np.ndarray]]


@dataclass(frozen=True)
class Case:
    kernel: str  # a file of tests/hardware/kernels or examples, without .c
    settings: str = ""  # "W=37 H=9", for --set
    schedule: str | None = None
    flags: str = ""  # more words for `sluice run`: options, parameters and sizes
    cycles: int | None = None  # the most that one frame may take without stalls
    bits: int | None = None  # the most on-chip memory
    answer: Answer | None = None  # worked out without Sluice

    def __str__(self) -> str:
        words = f"{self.kernel} {self.settings} {self.schedule or ''} {self.flags}"
        return "-".join(re.findall(r"[\w.=]+", words))

    def words(self) -> list[Word]:
        name = f"{self.kernel}.c"
        words: list[Word] = [KERNELS / name if (KERNELS / name).exists() else EXAMPLES / name]
        for setting in self.settings.split():
            words += ["--set", setting]
        if self.schedule is not None:
            words += ["--schedule", self.schedule]
        return [*words, *shlex.split(self.flags)]


def cases_in_kernels() -> list[Case]:
    """A kernel of tests/hardware/kernels has a case for each comment `case: WORDS`, the words being for `sluice run`.

    `cycles<=N` and `bits<=N` among them are limits. A kernel with no such comment is run as it stands.
    """
    cases = []
    for path in sorted(KERNELS.glob("*.c")):
        for line in re.findall(r"(?://|\*) case:(.*?)(?:\*/)?$", path.read_text(), re.MULTILINE) or [""]:
            limits = {name: int(most) for name, most in re.findall(r"\b(cycles|bits)<=(\d+)", line)}
            flags = re.sub(r"\b(cycles|bits)<=\d+", "", line).strip()
            cases.append(Case(path.stem, flags=flags, cycles=limits.get("cycles"), bits=limits.get("bits")))
    return cases


def numpy_type(name: str) -> np.dtype:
    """How files store a type of the language."""
    return np.dtype(f"{name[0]}{next(size for size in (1, 2, 4, 8) if 8 * size >= int(name[1:]))}")


def random_array(type_name: str, shape: list[int], random: np.random.Generator) -> np.ndarray:
    if type_name[0] == "f":
        return random.standard_normal(shape).astype(numpy_type(type_name))
    bits = int(type_name[1:])
    low = -(1 << bits - 1) if type_name[0] == "i" else 0
    return random.integers(low, low + (1 << bits), shape, numpy_type(type_name))


def buffers(interface: dict[str, Any], direction: str) -> list[dict[str, Any]]:
    return [item for item in interface["ports"] + interface["buffers"] if item.get("direction") == direction]


def check_answer(case: Case, answer: Answer, interface: dict[str, Any]) -> dict[str, Any]:
    random = np.random.default_rng(1)
    sizes = {register["name"]: register["maximum"] for register in interface["registers"] if "maximum" in register}
    sizes |= {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", case.flags) if name in sizes}
    inputs = {}
    for item in buffers(interface, "input"):
        shape = [sizes.get(extent, extent) for extent in reversed(item["extents"])]
        inputs[item["name"]] = random_array(item["type"], shape, random)
        np.save(f"{item['name']}.npy", inputs[item["name"]])
    outputs = [item["name"] for item in buffers(interface, "output")]
    outputs += [item["result"] for item in buffers(interface, "input") if "result" in item]
    figures = sluice("run", *case.words(), *(f"{name}={name}.npy" for name in [*inputs, *outputs]))
    wanted = answer(**{f"{name}_": array for name, array in inputs.items()})
    for name in outputs:
        np.testing.assert_array_equal(np.load(f"{name}.npy"), wanted[name] if isinstance(wanted, dict) else wanted)
    return figures


def check_verilog(top: str, on_chip_bits: int) -> None:
    """Three tools accept the file, Yosys counts the same memory, and no logic joins an input pin to an output pin."""
    verilog = OUT / f"{top}.v"
    call("verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", verilog)
    call("iverilog", "-g2005", "-t", "null", verilog)
    no_through_path = "opt_clean; select -assert-none o:* %ci*:-$dff i:* %i"
    script = f"read_verilog {verilog}; hierarchy -top {top}; proc; flatten; stat; {no_through_path}"
    assert int(re.findall(r"Number of memory bits: +(\d+)", call("yosys", "-p", script))[-1]) == on_chip_bits


def check(case: Case) -> None:
    stress = ["--verify", "--stall", "30", "--frames", "3", "--misalign"]
    stalled = sluice("run", *stress, *case.words())
    assert stalled["match"]
    assert case.bits is None or stalled["on_chip_bits"] <= case.bits
    check_verilog(stalled["kernel"], stalled["on_chip_bits"])

    interface = json.loads((OUT / f"{stalled['kernel']}.json").read_text())
    figures = check_answer(case, case.answer, interface) if case.answer else sluice("run", *case.words())
    assert figures["match"]
    assert case.cycles is None or figures["cycles"] <= case.cycles
