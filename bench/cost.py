"""What a command costs to run."""

import resource
from dataclasses import dataclass
from pathlib import Path

from command import Word, call

NOISE = 1.1  # how far apart two measurements of the same work may be


@dataclass(frozen=True)
class Cost:
    milliseconds: float  # of processor time, the tools that it starts included
    kilobytes: int  # the peak of its largest process


def cost_once(command: list[Word]) -> Cost:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (usage.ru_utime + usage.ru_stime)

    before = spent()
    call("time", "-f", "%M", "-o", "peak", *command)
    return Cost(spent() - before, int(Path("peak").read_text()))


def costs(*commands: list[Word], rounds: int = 15) -> list[Cost]:
    """The least cost of each command. They take turns, so that a busy moment hits them alike."""
    samples = zip(*([cost_once(command) for command in commands] for _ in range(rounds)), strict=True)
    return [Cost(min(run.milliseconds for run in runs), min(run.kilobytes for run in runs)) for runs in samples]
