"""Writes a failing case as a kernel that is a test once it is moved to tests/hardware/kernels."""

import re
import shlex
from pathlib import Path

from cases import Case
from judge import Verdict
from tables import write_tables


def write_finding(folder: Path, name: str, case: Case, verdict: Verdict) -> Path:
    """All that the tools said goes beside it, and so do the files of its tables."""
    headline = re.sub(r"^\S+:\d+: |\bcase:", "", verdict.headline).rstrip("\\")
    heading = f"// Found by the fuzzer, as a {verdict.outcome.value}: {headline}\n"
    heading += f"// case: {shlex.join(case.arguments())}".rstrip()
    heading += f"\n// Its data were: {shlex.join(case.data())}" if case.native else ""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.log").write_text(verdict.message + (f"\n{case.native.source}" if case.native else ""))
    write_tables(folder, [*case.settings, *case.data()])
    path = folder / f"{name}.c"
    path.write_text(f"{heading}\n{case.source}")
    return path
