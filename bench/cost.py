"""What a command costs to run."""

import resource
import shutil
import tempfile
from pathlib import Path

from command import Word, call, first_on_path, stand_in

NOISE = 1.1  # how far apart two measurements of the same work may be

# Compiles once, and from then on copies that result to the last argument, which follows -o.
REMEMBERING_CC = """#!/bin/sh
for output; do :; done
[ -e "$0.so" ] || {{ {cc} "$@" && cp "$output" "$0.so"; }}
cp "$0.so" "$output"
"""


def milliseconds(command: list[Word]) -> float:
    """Processor time, the tools that the command starts included."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (usage.ru_utime + usage.ru_stime)

    before = spent()
    call(*command)
    return spent() - before


def least_milliseconds(*commands: list[Word], rounds: int = 15) -> list[float]:
    """The least time of each command. They take turns, so that a busy moment hits them alike."""
    samples = zip(*([milliseconds(command) for command in commands] for _ in range(rounds)), strict=True)
    return [min(runs) for runs in samples]


def peak_kilobytes(build: list[Word], rounds: int = 3) -> int:
    """The system reports the peak of the largest process, so the C compiler, which is larger, is kept out of it."""
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
        stand_in(Path(folder, "cc"), REMEMBERING_CC.format(cc=shutil.which("cc")))
        for _ in range(1 + rounds):
            call("time", "-f", "%M", "-a", "-o", Path(folder, "peaks"), *build, env=first_on_path(Path(folder)))
        return min(int(peak) for peak in Path(folder, "peaks").read_text().split()[1:])
