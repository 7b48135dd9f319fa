"""`sluice estimate` beside Yosys, on designs that the model was not fitted on."""

from collections.abc import Iterator
from itertools import islice

from bench.designs import JUDGED, designs, streamed_stencil, take
from bench.figures import Figure
from command import sluice


def measure() -> Iterator[Figure]:
    # On the iCE40 `synth` also places and routes, which is slow, and a tiled design may not fit.
    chosen = {"ice40-hx8k": take(streamed_stencil, JUDGED, 2), "xc7": list(islice(designs(JUDGED), 12))}
    for device, some in chosen.items():
        for design in some:
            real, guess = (sluice(command, *design.words(), "--device", device) for command in ("synth", "estimate"))
            yield Figure(f"{device}, {design}: LUTs", guess["luts"], real["luts"], at_least=0.8, at_most=1.2)
            yield Figure("  flip-flops", guess["ffs"], real["ffs"], at_least=0.8, at_most=1.2)
            for key, name in [("dsps", "DSP blocks"), ("brams", "block RAMs")]:
                if guess[key] or real[key]:
                    yield Figure(f"  {name}", guess[key], real[key] or None)
