"""The camera chain of examples/isp.c at its full size: two frames of a photograph from a sensor with 1080p timing."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from bench.figures import Figure
from chain_answers import Camera, mesh_shape, mosaic
from command import EXAMPLES, IMAGES, sluice

ZYNQ_7020_BITS = 4_900_000


def measure() -> Iterator[Figure]:
    raw = mosaic(np.asarray(Image.open(IMAGES / "coffee.png").convert("RGB").resize((1920, 1080))))
    model = Camera(np.random.default_rng(1).integers(256, 400, mesh_shape(raw, 128), np.uint16), 128)
    np.save("raw.npy", raw)
    np.save("mesh.npy", model.mesh)
    files = ["raw=raw.npy", "mesh=mesh.npy", "out=out%d.npy", "histogram=bins%d.npy"]
    answer = sluice("run", EXAMPLES / "isp.c", *files, "--frames", 2, "--video-timing", "2200x1125")
    wrong = 0
    for number in range(2):
        picture, histogram = model.frame(raw)
        wrong += np.sum(np.load(f"out{number}.npy") != picture) + np.sum(np.load(f"bins{number}.npy") != histogram)
    video = answer["video"]
    yield Figure("elements that differ from NumPy's", wrong, at_most=0)
    yield Figure("on-chip bits, beside a Zynq-7020's", answer["on_chip_bits"], ZYNQ_7020_BITS, at_most=1)
    yield Figure("beats that wait after the sensor", video["backlog"], at_most=32)
    yield Figure("clocks for which the sensor was stopped", video["host_delay"], at_most=0)
    yield Figure("spare clocks, beside a frame's", video["spare_clocks"], video["frame_clocks"], at_least=0)
    yield Figure("latency in rows", video["latency_rows"])
