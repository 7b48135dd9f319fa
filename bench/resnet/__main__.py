"""ResNet-50 in int8, whole, in Verilator, against ONNX Runtime on two photographs. Fails if a target is missed."""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from bench.figures import Figure
from bench.resnet.network import Array, fetched_json, prepared, write_int8_model
from command import IMAGES, SLUICE

PHOTOGRAPHS = ["chelsea", "coffee"]


def simulated(model: Path, sample: Array, folder: Path) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    np.save(folder / "input.npy", sample)
    words = [f"input={folder}/input.npy", f"output={folder}/output.npy", "-o", str(folder), "--json"]
    done = subprocess.run([SLUICE, "run", model, *words], stdout=subprocess.PIPE, check=True)
    (folder / "run.json").write_bytes(done.stdout)
    return dict(json.loads(done.stdout))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the models, and for each photograph's design and run.json")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    samples = {path.stem: prepared(path) for path in sorted(IMAGES.glob("*.png"))}
    model = write_int8_model(folder, list(samples.values()))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda name: simulated(model, samples[name], folder / name), PHOTOGRAPHS))
    for layer in runs[0]["layers"]:
        print(f"  {layer['name']:<32} {layer['operators']:<20} {layer['cycles']:>10,} {layer['utilisation']:7.1%}")

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # else sums of two products may saturate
    session = onnxruntime.InferenceSession(model, options)
    labels = fetched_json("config.json")["id2label"]
    figures = [
        Figure("elements of the array", runs[0]["array_elements"], at_least=256, at_most=256),
        Figure("on-chip bits", runs[0]["on_chip_bits"]),
    ]
    for name, run in zip(PHOTOGRAPHS, runs, strict=True):
        ours, theirs = np.load(folder / name / "output.npy"), session.run(None, {"input": samples[name]})[0]
        figures.append(Figure(f"{name}: clocks", run["cycles"]))
        figures.append(Figure(f"{name}: share of them on which the array is busy", run["utilisation"], at_least=0.75))
        print(f"  {name}: {labels[str(ours.argmax())]}; ONNX Runtime: {labels[str(theirs.argmax())]}")
        figures.append(Figure(f"{name}: the top classes agree", int(ours.argmax() == theirs.argmax()), at_least=1))
        figures.append(Figure(f"{name}: scores of 1,000 that differ", int((ours != theirs).sum())))
        figures.append(Figure(f"{name}: the largest difference", float(np.abs(ours - theirs).max())))
    print(*figures, sep="\n")
    return int(any(figure.is_miss for figure in figures))


sys.exit(main())
