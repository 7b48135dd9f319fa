"""Writes random kernels in several ways, and reports those whose estimated costs are not about the same."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from dice import Dice, Rolls
from recipes import MOST_STEPS, Spelling, write_recipe

ROOT = Path(__file__).resolve().parents[2]
VARIANTS = {
    "renamed": Spelling(renames=True),
    "reordered": Spelling(reorders=True),
    "inlined": Spelling(inlines=True),
    "batched": Spelling(batch=5),
    "wider": Spelling(wider=1),
    "shorter": Spelling(taller=-1),
}
# A cost may differ by a factor, and then by what one more counter, FIFO or row would take. Memory may double, since a
# batch can keep two frames in flight.
TOLERANCES = {"cycles": (1.3, 0.05), "on_chip_bits": (2.1, 8192), "logic": (1.5, 300)}


@dataclass(frozen=True)
class Version:
    source: str
    steps: list[str]
    costs: dict[str, float]  # the clocks are for each pixel; nothing if the kernel was refused
    error: str = ""
    is_batch: bool = False


def differences(plain: Version, other: Version) -> list[str]:
    if not plain.costs or not other.costs:
        return [f"refused: {plain.error or other.error}"]
    # The passes over one picture of a batch can overlap those over the next, which saves clocks.
    excused = "cycles" if other.is_batch and other.costs["cycles"] < plain.costs["cycles"] else ""
    return [
        f"{key} {plain.costs[key]:.6g} against {other.costs[key]:.6g}"
        for key, (factor, slack) in TOLERANCES.items()
        if key != excused
        and max(plain.costs[key], other.costs[key]) > factor * min(plain.costs[key], other.costs[key]) + slack
    ]


class Comparison:
    def __init__(self, sluice: Path, scratch: Path, number: int) -> None:
        self.sluice, self.scratch = sluice, scratch
        self.rolls: Rolls = {}
        self.versions: dict[str, Version] = {}
        write_recipe(Dice(random.Random(number), {}, self.rolls), Spelling())

    def version(self, spelling: Spelling, left_out: frozenset[int]) -> Version:
        source, steps, pixels = write_recipe(Dice(None, self.rolls, {}), spelling, left_out)
        if source not in self.versions:
            (self.scratch / "recipe.c").write_text(source)
            words = [str(self.sluice), "estimate", "recipe.c", "--json", "--no-advice"]
            answer = json.loads(
                subprocess.run(words, cwd=self.scratch, capture_output=True, check=False).stdout or "{}"
            )
            if "cycles" in answer:
                logic = answer["luts"] + 100 * answer["dsps"]
                costs = {"cycles": answer["cycles"] / pixels, "on_chip_bits": answer["on_chip_bits"], "logic": logic}
                self.versions[source] = Version(source, steps, costs, is_batch=spelling.batch > 0)
            else:
                self.versions[source] = Version(source, steps, {}, answer.get("error", {}).get("cause", "a crash"))
        return self.versions[source]

    def pair(self, spelling: Spelling, left_out: frozenset[int] = frozenset()) -> tuple[Version, Version]:
        return self.version(Spelling(), left_out), self.version(spelling, left_out)

    def shrunk_pair(self, spelling: Spelling) -> tuple[Version, Version]:
        """Leaves out each step that the difference does not need."""
        left_out: frozenset[int] = frozenset()
        for number in range(MOST_STEPS):
            left_out |= {number} if differences(*self.pair(spelling, left_out | {number})) else set()
        return self.pair(spelling, left_out)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="costs", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the number of the first kernel (1)")
    parser.add_argument("--count", type=int, default=100, help="how many kernels (100)")
    parser.add_argument(
        "--only", choices=VARIANTS, action="append", help="just this way to write them; may be repeated"
    )
    parser.add_argument("--sluice", type=Path, default=ROOT / "build" / "sluice", help="the command to test")
    parser.add_argument("-o", type=Path, default=ROOT / "build" / "fuzz", dest="folder", help="where findings go")
    return parser.parse_args()


def main() -> bool:
    options = parse_options()
    kinds: Counter[str] = Counter()
    variants = {name: VARIANTS[name] for name in options.only or VARIANTS}
    with tempfile.TemporaryDirectory(prefix="sluice-costs-") as scratch:
        for number in range(options.seed, options.seed + options.count):
            comparison = Comparison(options.sluice.resolve(), Path(scratch), number)
            for name, spelling in variants.items():
                if not differences(*comparison.pair(spelling)):
                    continue
                plain, other = comparison.shrunk_pair(spelling)
                kind = f"{name}: {', '.join(plain.steps) or 'a copy'}"
                kinds[kind] += 1
                options.folder.mkdir(parents=True, exist_ok=True)
                (options.folder / f"costs_{number}_{name}.c").write_text(other.source)
                (options.folder / f"costs_{number}_not_{name}.c").write_text(plain.source)
                print(f"case {number}: {kind}: {'; '.join(differences(plain, other))}", flush=True)
    if kinds:
        print(f"findings, in {options.folder}:", *(f"{n:6} {kind}" for kind, n in kinds.most_common()), sep="\n")
    print(f"{options.count * len(variants) - kinds.total()} alike, {kinds.total()} not")
    return not kinds


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
