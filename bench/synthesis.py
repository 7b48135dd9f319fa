"""Area and clock, as `sluice synth` gives them."""

from pathlib import Path
from statistics import median
from typing import Any

from command import Word, sluice


def synthesised(design: Path, *words: Word) -> dict[str, Any]:
    """A kernel is built without frame recovery, which neither the yardstick nor the peers have."""
    return sluice("synth", design, *(["--trust-framing"] if design.suffix == ".c" else []), *words)


def placed(design: Path, *words: Word) -> dict[str, Any]:
    """On the iCE40, with the median clock of three placements."""
    placements = [synthesised(design, *words, "--device", "ice40-hx8k", "--seed", seed) for seed in (1, 2, 3)]
    return {**placements[0], "mhz": median(placement["mhz"] for placement in placements)}
