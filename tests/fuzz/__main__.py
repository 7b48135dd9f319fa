"""Draws random kernels, sizes, schedules and stalls, and compares the hardware with the interpreter.

Each case has a number, from which it can be drawn again: --seed N --count 1.
"""

import argparse
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import Case, draw_case
from dice import Dice, Rolls
from features import FEATURES, Menu
from findings import write_finding
from judge import Judge, Outcome, Verdict, is_lively
from nests.draw import draw_nests
from shrink import shrink

ROOT = Path(__file__).resolve().parents[2]
ATTEMPTS = 20  # to draw a kernel whose outputs vary


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the number of the first case (1)")
    parser.add_argument("--count", type=int, default=100, help="how many cases (100)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cases at a time (one for each core)")
    parser.add_argument("--tiled", action="store_true", help="draw tile, parallel and systolic too")
    parser.add_argument("--nests", action="store_true", help="draw loop nests, which gcc judges too")
    parser.add_argument("--open", action="store_true", help="with --nests: loops that the data ends, and lists")
    parser.add_argument("--nests-per-case", type=int, default=4, metavar="N", help="nests in one function (4)")
    parser.add_argument(
        "--with",
        dest="features",
        metavar="A,B",
        help=f"give every case these features and no others: {', '.join(FEATURES)}; or none",
    )
    parser.add_argument("--stall", metavar="PERCENT", help="stall the ports of every case that draws no stalls itself")
    parser.add_argument("--shrink", type=int, default=40, metavar="N", help="most trials to shrink a finding (40)")
    parser.add_argument("--stop-after", type=int, metavar="N", help="start no case after N findings")
    parser.add_argument("--reference", action="store_true", help="only check that the interpreter takes the kernels")
    parser.add_argument("--sluice", type=Path, default=ROOT / "build" / "sluice", help="the command to test")
    parser.add_argument("-o", type=Path, default=ROOT / "build" / "fuzz", dest="folder", help="where findings go")
    options = parser.parse_args()
    if not os.access(options.sluice, os.X_OK):
        parser.error(f"{options.sluice} is not a program; run make first")
    if options.count < 1 or options.jobs < 1 or options.nests_per_case < 1:
        parser.error("--count, --jobs and --nests-per-case are at least 1")
    if options.open and not options.nests:
        parser.error("--open goes with --nests")
    if options.nests and (options.tiled or options.features is not None):
        parser.error("--tiled and --with are for kernels, and --nests draws its own directives and features")
    options.menu = Menu(options.tiled)
    if options.features is not None:
        features = [] if options.features == "none" else options.features.split(",")
        if not set(features) <= set(FEATURES):
            parser.error(f"--with takes none, or some of {', '.join(FEATURES)}")
        options.menu = Menu(options.tiled, features, 99)  # a roll of 0 leaves one out, so that it can be shrunk away
    return options


class Campaign:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        cache = Path(os.environ.get("SLUICE_CACHE") or options.folder / "cache")
        self.judge = Judge(options.sluice.resolve(), cache.resolve(), options.reference)
        self.lock = threading.Lock()
        self.outcomes: Counter[Outcome] = Counter()
        self.symptoms: Counter[str] = Counter()
        self.declined: Counter[str] = Counter()
        self.nests_passed = 0

    def case_of(self, dice: Dice) -> Case:
        options = self.options
        case = (
            draw_nests(dice, options.nests_per_case, options.open) if options.nests else draw_case(dice, options.menu)
        )
        return case.stalled(options.stall) if options.stall else case

    def draw(self, number: int, folder: Path) -> tuple[Rolls, Case, Verdict]:
        """A case whose outputs vary, or one that the interpreter fails on."""
        source = random.Random(number)
        verdict = Verdict(Outcome.REFUSAL, "error: no case that was drawn has an effect")
        for _ in range(ATTEMPTS):
            rolls: Rolls = {}
            case = self.case_of(Dice(source, {}, rolls))
            if not case.outputs and not (case.native and case.native.result):
                continue
            verdict = self.judge.interpret(case, folder)
            if verdict.is_finding or is_lively(case, folder):
                break
        return rolls, case, verdict

    def report(self, number: int, rolls: Rolls, case: Case, verdict: Verdict, folder: Path) -> None:
        """An error that has been seen before is not shrunk again."""
        with self.lock:
            self.symptoms[verdict.symptom] += 1
            is_known = verdict.symptom != verdict.outcome.value and self.symptoms[verdict.symptom] > 1

        is_interpreted = self.judge.interpret(case, folder).is_finding

        def still_fails(smaller: Case) -> bool:
            nonlocal case, verdict
            outcome = self.judge.interpret(smaller, folder) if is_interpreted else self.judge.verdict(smaller, folder)
            if outcome.symptom != verdict.symptom:
                return False
            case, verdict = smaller, outcome
            return True

        if not is_known and verdict.outcome is not Outcome.TIMEOUT:
            shrink(rolls, self.case_of, still_fails, self.options.shrink)
        name = f"{'nests' if self.options.nests else 'tiled' if self.options.tiled else 'fuzzed'}_{number}"
        path = write_finding(self.options.folder, name, case, verdict)
        print(f"case {number}: {verdict.outcome.value}: {verdict.headline}\n  {path}", flush=True)

    def try_case(self, number: int) -> None:
        if self.options.stop_after and self.symptoms.total() >= self.options.stop_after:
            return
        with tempfile.TemporaryDirectory(prefix="sluice-fuzz-") as name:
            folder = Path(name)
            rolls, case, verdict = self.draw(number, folder)
            if not verdict.is_finding and not self.options.reference:
                verdict = self.judge.verdict(case, folder)
            if verdict.outcome is Outcome.DECLINED and case.fallback:
                with self.lock:
                    self.declined[verdict.symptom.removeprefix("declined ")] += 1
                case = case.fallback
                verdict = self.judge.verdict(case, folder)
            if verdict.is_finding:
                self.report(number, rolls, case, verdict, folder)
        with self.lock:
            self.outcomes[verdict.outcome] += 1
            self.nests_passed += case.nests if verdict.outcome is Outcome.PASSED else 0
            if self.outcomes.total() % 50 == 0:
                print(f"{self.outcomes.total()} cases, {self.symptoms.total()} findings", file=sys.stderr, flush=True)

    def run(self) -> bool:
        start = time.monotonic()
        pool = ThreadPoolExecutor(self.options.jobs)
        try:
            list(pool.map(self.try_case, range(self.options.seed, self.options.seed + self.options.count)))
        finally:
            pool.shutdown(cancel_futures=True)
        for heading, counts in (("findings", self.symptoms), ("doubtful cases refused", self.declined)):
            if counts:
                print(f"{heading}:", *(f"{count:6} {text}" for text, count in counts.most_common()), sep="\n")
        if self.options.nests:
            print(f"{self.nests_passed} nests agree with gcc")
        passed = self.outcomes[Outcome.PASSED]
        print(f"{passed} passed, {self.outcomes.total() - passed} failed, in {time.monotonic() - start:.0f} s")
        return not self.symptoms


if __name__ == "__main__":
    sys.exit(0 if Campaign(parse_options()).run() else 1)
