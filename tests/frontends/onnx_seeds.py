"""Fills a folder with small models for the importer's fuzzer to start from."""

import sys
from pathlib import Path

import numpy as np

from onnx_cases import all_cases, listed_operators
from onnx_models import Model, residual_block

LARGEST = 4096  # bytes; the fuzzer's own limit

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
operators = listed_operators()
for case in all_cases():
    contents = case.with_constants(keep=1).SerializeToString() if case.is_promised(operators) else b""
    if 0 < len(contents) <= LARGEST:
        (folder / case.name).write_bytes(contents)
for number, quantised in enumerate([None, np.int8, np.uint8]):
    model = Model(quantised)
    model.save(residual_block(model), path=f"{folder}/block{number}")
