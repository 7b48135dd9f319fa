"""`sluice estimate` beside Yosys, on designs that the model was not fitted on. Errors are in percent."""

from collections.abc import Iterator
from itertools import islice
from statistics import mean

from bench.designs import JUDGED, designs, streamed_stencil, take
from bench.figures import Figure
from command import sluice

RESOURCES = {
    "luts": ("LUTs", 20),
    "ffs": ("flip-flops", 20),
    "dsps": ("DSP blocks", None),
    "brams": ("block RAMs", None),
}


def measure() -> Iterator[Figure]:
    # On the iCE40 `synth` also places and routes, which is slow, and a tiled design may not fit.
    chosen = {"xc7": list(islice(designs(JUDGED), 15)), "ice40-hx8k": take(streamed_stencil, JUDGED, 3)}
    for device, some in chosen.items():
        pairs = [
            [sluice(command, *one.words(), "--device", device) for command in ("synth", "estimate")] for one in some
        ]
        yield Figure(f"{device}: designs", len(pairs))
        for key, (name, bound) in RESOURCES.items():
            percent = [100 * abs(guess[key] - real[key]) / max(real[key], 1) for real, guess in pairs]
            yield Figure(f"{device}: {name}, mean error", mean(percent))
            yield Figure(f"{device}: {name}, worst error", max(percent), at_most=bound)
