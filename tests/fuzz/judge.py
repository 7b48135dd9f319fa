"""Runs one case through Sluice, and says what happened."""

import enum
import json
import math
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cases import Case
from native import first_difference
from tables import write_tables

PATIENCE = 120  # seconds for one command


class Outcome(enum.Enum):
    PASSED = "passed"
    DECLINED = "declined"  # a schedule, a port or an option that may be illegal was refused
    MISMATCH = "mismatch"
    DISAGREEMENT = "disagreement"  # with gcc
    HANG = "hang"
    LATE = "late"
    CRASH = "crash"
    LINT = "lint"
    REFUSAL = "refusal"
    TIMEOUT = "timeout"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    message: str = ""

    @property
    def is_finding(self) -> bool:
        return self.outcome not in (Outcome.PASSED, Outcome.DECLINED)

    @property
    def headline(self) -> str:
        lines = self.message.strip().splitlines() or [""]
        return next((line for line in lines if re.search("error|%Warning", line, re.IGNORECASE)), lines[-1])

    @property
    def symptom(self) -> str:
        """What findings with one cause have in common. Wrong data and hangs say nothing of theirs."""
        if self.outcome in (Outcome.MISMATCH, Outcome.DISAGREEMENT, Outcome.HANG, Outcome.TIMEOUT):
            return str(self.outcome.value)
        cause = re.sub(r"'[^']*'|`[^`]*`|\S*\d\S*|\b(?:in|f|[xyzwcWHDN])\b", " ", self.headline)
        return " ".join([self.outcome.value, *re.findall(r"[A-Za-z]+", cause)[:8]])


def allowed_cycles(arguments: Sequence[str]) -> float:
    """--max-cycles is a promise about one whole frame, whose partners never make it wait."""
    if "--max-cycles" not in arguments or {"--stall", "--frames", "--misalign", "--break-frame"} & set(arguments):
        return math.inf
    return int(arguments[arguments.index("--max-cycles") + 1])


@dataclass(frozen=True)
class Judge:
    sluice: Path
    cache: Path
    is_reference_only: bool

    def command(self, folder: Path, *arguments: str) -> tuple[int | None, str, str]:
        """The exit status, or None after too long, with both outputs."""
        environment = os.environ | {"SLUICE_CACHE": str(self.cache)}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            arguments, cwd=folder, env=environment, stdout=pipe, stderr=pipe, errors="replace", start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(timeout=PATIENCE)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return None, "", f"{Path(arguments[0]).name} took more than {PATIENCE} s"
        return process.returncode, output, errors

    def run(self, case: Case, folder: Path, *arguments: str) -> Verdict:
        (folder / "fuzzed.c").write_text(case.source)
        write_tables(folder, [*case.settings, *case.data()])
        arguments += (*case.data(), *(f"{name}={name}.npy" for name in case.outputs))
        status, output, errors = self.command(
            folder, str(self.sluice), "run", "fuzzed.c", "-o", ".", "--json", *arguments
        )
        if status is None:
            return Verdict(Outcome.TIMEOUT, errors)
        if status == 1:
            return Verdict(Outcome.REFUSAL, errors)
        if status == 2:
            return Verdict(Outcome.HANG if re.search(r"\bh[au]ng", errors) else Outcome.MISMATCH, errors)
        if status != 0:
            return Verdict(Outcome.CRASH, errors if status > 0 else f"{errors}error: {signal.Signals(-status).name}")
        answer = json.loads(output)
        if "reference" not in arguments and answer["match"] is not True:
            return Verdict(Outcome.MISMATCH, "the run succeeded without a match")
        if answer.get("cycles", 0) > allowed_cycles(arguments):
            return Verdict(Outcome.LATE, f"error: the frame took {answer['cycles']} clocks")
        if case.native and "--approx" not in arguments:
            given = {name: np.load(folder / f"{name}.npy") for name in case.outputs}
            given |= {"returned": np.array(answer["returned"])} if case.native.result else {}
            if difference := first_difference(case.native, folder, given):
                return Verdict(Outcome.DISAGREEMENT, difference)
        return Verdict(Outcome.PASSED)

    def interpret(self, case: Case, folder: Path) -> Verdict:
        case = case.fallback or case
        schedule = ["--schedule", case.schedule] if case.schedule else []
        return self.run(case, folder, "--target", "reference", *case.settings, *schedule)

    def verdict(self, case: Case, folder: Path) -> Verdict:
        if self.is_reference_only:
            return self.interpret(case, folder)
        verdict = self.run(case, folder, "--verify", *case.arguments())
        if verdict.outcome is Outcome.REFUSAL and case.fallback:
            return Verdict(Outcome.DECLINED, verdict.message)
        if verdict.is_finding:
            return verdict
        status, _, errors = self.command(folder, "verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", "fuzzed.v")
        return verdict if status == 0 else Verdict(Outcome.LINT, errors)


def is_lively(case: Case, folder: Path) -> bool:
    """After Judge.interpret: whether the outputs vary enough for a fault to show, or half of the buffers changed."""
    if case.native:
        files = dict(case.native.files)
        pairs = [(folder / f"{name}.npy", folder / files[name.removesuffix(".out")]) for name in case.outputs]
        return 2 * sum(not np.array_equal(np.load(after), np.load(before)) for after, before in pairs) >= len(pairs)
    for name in case.outputs:
        data = np.load(folder / f"{name}.npy")
        _, counts = np.unique(data, return_counts=True)
        if not data.size or counts.max() > max(0.9 * data.size, 1):
            return False
    return True
