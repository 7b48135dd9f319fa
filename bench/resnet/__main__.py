"""ResNet-50 in int8, whole, in Verilator, against ONNX Runtime on two photographs. Fails if a target is missed."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from bench.figures import Figure
from bench.resnet.network import fetched_json, prepared, write_int8_model
from command import IMAGES, SLUICE

PHOTOGRAPHS = ["chelsea", "coffee"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the models, the design, and the run's answer in run.json")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    samples = {path.stem: prepared(path) for path in sorted(IMAGES.glob("*.png"))}
    model = write_int8_model(folder, list(samples.values()))
    for number, name in enumerate(PHOTOGRAPHS):
        np.save(folder / f"input{number}.npy", samples[name])

    words = [f"input={folder}/input%d.npy", f"output={folder}/output%d.npy", "--frames", str(len(PHOTOGRAPHS))]
    done = subprocess.run([SLUICE, "run", model, *words, "-o", folder, "--json"], stdout=subprocess.PIPE, check=True)
    (folder / "run.json").write_bytes(done.stdout)
    run = json.loads(done.stdout)
    for layer in run["layers"]:
        clocks = layer["cycles"] // run["frames"]
        print(f"  {layer['name']:<44} {layer['operators']:<20} {clocks:>10,} {layer['utilisation']:7.1%}")

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # else sums of two products may saturate
    session = onnxruntime.InferenceSession(model, options)
    labels = fetched_json("config.json")["id2label"]
    figures = [
        Figure("clocks for one photograph", run["cycles"] / run["frames"]),
        Figure("elements of the array", run["array_elements"], at_least=256, at_most=256),
        Figure("share of clocks on which they are busy", run["utilisation"], at_least=0.75),
        Figure("on-chip bits", run["on_chip_bits"]),
    ]
    for number, name in enumerate(PHOTOGRAPHS):
        ours, theirs = np.load(folder / f"output{number}.npy"), session.run(None, {"input": samples[name]})[0]
        print(f"  {name}: {labels[str(ours.argmax())]}; ONNX Runtime: {labels[str(theirs.argmax())]}")
        figures.append(Figure(f"{name}: the top classes agree", int(ours.argmax() == theirs.argmax()), at_least=1))
        figures.append(Figure(f"{name}: scores of 1,000 that differ", int((ours != theirs).sum())))
        figures.append(Figure(f"{name}: the largest difference", float(np.abs(ours - theirs).max())))
    print(*figures, sep="\n")
    return int(any(figure.is_miss for figure in figures))


sys.exit(main())
