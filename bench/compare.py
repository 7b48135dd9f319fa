"""Builds many designs with two versions of Sluice, and compares their Verilog byte for byte.

Where it differs, the estimated clocks and area are compared. The exit status is 1 if any Verilog differs; with
--may-differ, only if a design has become slower or more than 2% larger, or no longer builds.
"""

import argparse
import hashlib
import json
import os
import random
import resource
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from command import BUILD, EXAMPLES, ROOT, SLUICE, attempt
from hardware import cases_in_kernels

sys.path.append(str(ROOT / "tests/fuzz"))
from cases import draw_case
from dice import Dice
from features import Menu

SHAPING = {"--set", "--schedule", "--scheduler", "--device", "--clock", "--max-bits", "--bus-bits", "--max-burst"}
AREA = ("luts", "ffs", "dsps", "on_chip_bits")
LARGER = 1.02
RESULTS = BUILD / "compare"


@dataclass(frozen=True)
class Design:
    name: str
    source: Path
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    digest: str  # of the Verilog, or the error
    seconds: float
    figures: dict[str, int]

    @property
    def is_built(self) -> bool:
        return self.digest.isalnum()


def shaping(words: list[str]) -> tuple[str, ...]:
    """The options that change the hardware."""
    pairs = [word for at, word in enumerate(words) if word in SHAPING or (at > 0 and words[at - 1] in SHAPING)]
    return (*pairs, *(word for word in words if word.startswith(("--check", "--trust-framing"))))


def own_designs() -> Iterator[Design]:
    for path in sorted(EXAMPLES.glob("*.c")):
        if "SL_KERNEL" in path.read_text():
            yield Design(path.stem, path)
    for case in cases_in_kernels():
        source, *words = map(str, case.words())
        yield Design(str(case), Path(source), shaping(words))


def listed_designs(path: Path) -> Iterator[Design]:
    """Groups of cases with the keys kernel, set, schedule and flags. The kernels lie in kernels/, beside the file."""
    for group, cases in tomllib.loads(path.read_text()).items():
        for name, case in cases.items():
            words = [word for key, value in case.get("set", {}).items() for word in ("--set", f"{key}={value}")]
            words += ["--schedule", case["schedule"]] if "schedule" in case else []
            source = path.resolve().parent / "kernels" / f"{case['kernel']}.c"
            yield Design(f"{group}.{name}", source, shaping(words + case.get("flags", [])))


def fuzzed_designs(count: int) -> Iterator[Design]:
    for number in range(count):
        case = draw_case(Dice(random.Random(number), {}, {}), Menu(is_tiled=number % 2 == 1))
        source = RESULTS / f"fuzzed_{number}.c"
        source.write_text(case.source)
        yield Design(source.stem, source, shaping(case.arguments()))


def processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def build(sluice: Path, version: str, design: Design, verifies: bool) -> Result:
    """Results are kept, so a version that has not changed is not run again."""
    key = hashlib.sha256(f"{version}{design}{verifies}{design.source.read_text()}".encode()).hexdigest()
    kept = RESULTS / f"{key}.json"
    if kept.exists():
        return Result(**json.loads(kept.read_text()))
    with tempfile.TemporaryDirectory() as folder:
        start = processor_seconds()
        checks = ["--verify"] if verifies else []
        done = attempt(sluice, "build", design.source, *design.options, *checks, "-o", folder)
        seconds = processor_seconds() - start
        verilog = b"".join(path.read_bytes() for path in Path(folder).glob("*.v") if not path.stem.endswith("_tb"))
    result = Result(done.stderr.strip() if done.returncode else hashlib.sha256(verilog).hexdigest(), seconds, {})
    kept.write_text(json.dumps(asdict(result)))
    return result


def estimate(sluice: Path, design: Design) -> dict[str, int]:
    done = attempt(sluice, "estimate", design.source, *design.options, "--json")
    return {} if done.returncode else {key: json.loads(done.stdout)[key] for key in ("cycles", *AREA)}


def compare(versions: list[tuple[Path, str]], design: Design, verifies: bool) -> list[Result]:
    results = [build(*version, design, verifies and at == 1) for at, version in enumerate(versions)]
    if results[0].digest == results[1].digest:
        return results
    return [
        Result(result.digest, result.seconds, estimate(sluice, design))
        for result, (sluice, _) in zip(results, versions, strict=True)
    ]


def is_worse(old: Result, new: Result) -> bool:
    if not new.figures or not old.figures:
        return bool(old.figures)
    is_larger = any(new.figures[key] > LARGER * old.figures[key] for key in AREA)
    return is_larger or new.figures["cycles"] > old.figures["cycles"]


def describe(old: Result, new: Result) -> str:
    if not new.figures or not old.figures:
        return f"{'built' if old.figures else old.digest}\n  now: {'built' if new.figures else new.digest}"
    changes = [f"{key} {old.figures[key]} -> {now}" for key, now in new.figures.items() if now != old.figures[key]]
    return ", ".join(changes) or "other Verilog, with the same figures"


def main() -> bool:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    parser.add_argument("old", type=Path, help="the command to compare build/sluice with")
    parser.add_argument("--cases", type=Path, action="append", default=[], help="a TOML file of further designs")
    parser.add_argument("--fuzzed", type=int, default=0, metavar="N", help="add so many random kernels")
    parser.add_argument("--only", default="", metavar="TEXT", help="just the designs with this in their names")
    parser.add_argument("--verify", action="store_true", help="give the new command --verify")
    parser.add_argument("--may-differ", action="store_true", help="list only the designs that have become worse")
    options = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    designs = [*own_designs(), *(design for path in options.cases for design in listed_designs(path))]
    designs = [design for design in [*designs, *fuzzed_designs(options.fuzzed)] if options.only in design.name]
    versions = [(path.resolve(), hashlib.sha256(path.read_bytes()).hexdigest()) for path in (options.old, SLUICE)]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        pairs = list(pool.map(compare, [versions] * len(designs), designs, [options.verify] * len(designs)))
    changed = [(d, old, new) for d, (old, new) in zip(designs, pairs, strict=True) if old.digest != new.digest]
    failed = [(design, old, new) for design, old, new in changed if not options.may_differ or is_worse(old, new)]
    for design, old, new in failed:
        print(f"{design.name}: {describe(old, new)}")
    # Times of under a second are mostly the C compiler's, and noise.
    timed = [(d.name, old, new) for d, (old, new) in zip(designs, pairs, strict=True) if old.is_built and new.is_built]
    ratios = sorted(((new.seconds / max(old.seconds, 1), name) for name, old, new in timed), reverse=True)
    total = sum(new.seconds for _, _, new in timed) / sum(old.seconds for _, old, _ in timed)
    print(f"{len(changed)} of {len(designs)} designs differ; builds take {total:.2f} times as long, and at worst")
    print(", ".join(f"{ratio:.2f} times ({name})" for ratio, name in ratios[:3]))
    return not failed


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
