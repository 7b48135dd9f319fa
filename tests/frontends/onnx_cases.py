"""Runs the cases of Debian's libonnx-testdata. As a script, runs those that its own `onnx` makes, and prints what
became of each."""

import re
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from command import ROOT, SLUICE, Word, attempt

DATA = Path("/usr/share/libonnx-testdata/data")
TYPES = {TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BOOL}
TYPES |= {getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)}
# ONNX 1.17 stores wrong results for these. The products wrap where they must saturate, and the pool counts
# what lies beyond its pads.
ERRATA = {
    "qlinearmatmul_2D_int8_float32",
    "qlinearmatmul_3D_int8_float32",
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}
# Older releases align the corners of an extent that is not yet rounded down, and store bfloat16 as uint16.
ERRATA |= {f"resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")}
ERRATA |= {f"cast{like}_{pair}{form}" for like in ("", "like") for form in ("", "_expanded")
           for pair in ("FLOAT_to_BFLOAT16", "BFLOAT16_to_FLOAT")}  # fmt: skip


def listed_operators() -> set[str]:
    """Those of the manual's table."""
    section = (ROOT / "docs/onnx.md").read_text().split("## Operators")[1].split("\n## ")[0]
    cells = [line.split("|")[2] for line in section.splitlines() if line.startswith("|")]
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name.removeprefix("test_")

    @cached_property
    def graph(self) -> onnx.GraphProto:
        return onnx.load(self.folder / "model.onnx").graph

    @property
    def data(self) -> Path:
        return self.folder / "test_data_set_0"

    @property
    def inputs(self) -> list[str]:
        graph = self.graph
        weights = {tensor.name for tensor in graph.initializer}
        return [port.name for port in graph.input if port.name not in weights]

    @property
    def has_elements(self) -> bool:
        return all(dim.dim_value for port in self.graph.output for dim in port.type.tensor_type.shape.dim)

    @property
    def passes_a_limit(self) -> bool:
        """One that the manual states: random numbers, or a function of doubles that needs f32."""
        graph = self.graph
        operators = {node.op_type for node in graph.node}
        attributes = {(attribute.name, attribute.i) for node in graph.node for attribute in node.attribute}
        first = [port.type.tensor_type for port in graph.input[:1]]
        has_doubles = ("to", TensorProto.DOUBLE) in attributes or any(t.elem_type == TensorProto.DOUBLE for t in first)
        needs_f32 = any(re.match("Exp$|Log$|ReduceLog|Mod", operator) for operator in operators)
        is_random = self.name.startswith("training_dropout") and "zero_ratio" not in self.name
        return is_random or (needs_f32 and has_doubles)

    def is_promised(self, operators: set[str]) -> bool:
        """It has only listed operators and types, within their limits."""
        graph = self.graph
        if self.passes_a_limit:
            return False
        types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
        return types <= TYPES and all(node.op_type in operators and not node.domain for node in graph.node)

    def with_constants(self, keep: int) -> onnx.ModelProto:
        """The model, with the data of all but its first inputs as initialisers."""
        model = onnx.load(self.folder / "model.onnx")
        for i, name in list(enumerate(self.inputs))[keep:]:
            model.graph.initializer.append(onnx.load_tensor(f"{self.data}/input_{i}.pb"))
            model.graph.initializer[-1].name = name
        return model

    def run(self, folder: Path, *options: Word) -> tuple[str, str]:
        """'passed', 'refused' or 'wrong', and why."""
        graph, data = self.graph, self.data
        words = [f"{name}={data}/input_{i}.pb" for i, name in enumerate(self.inputs)]
        words += [f"{port.name}={folder}/output_{i}.pb" for i, port in enumerate(graph.output)]
        no_judge = {"PATH": str(folder)} if "reference" in options else {}  # the stored outputs are the judge here
        done = attempt(SLUICE, "run", self.folder / "model.onnx", *words, "-o", folder, *options, env=no_judge)
        if done.returncode:
            return "refused" if done.returncode == 1 else "wrong", done.stderr.strip()
        for i in range(len(graph.output)):
            ours, right = (numpy_helper.to_array(onnx.load_tensor(f"{at}/output_{i}.pb")) for at in (folder, data))
            if (ours.shape, ours.dtype) != (right.shape, right.dtype):
                return "wrong", f"output {i} is {ours.dtype} {ours.shape}, not {right.dtype} {right.shape}"
            # The tolerance of ONNX's own runner, and none for integers.
            share = 2**-6 if right.dtype.name == "bfloat16" else 1e-3
            is_float = "float" in right.dtype.name
            is_close = (
                np.isclose(ours.astype(float), right.astype(float), share, 1e-7, True) if is_float else ours == right
            )
            if not is_close.all():
                return "wrong", f"output {i} has {ours[~is_close][:4]} for {right[~is_close][:4]}"
        return "passed", ""


def all_cases() -> list[Case]:
    cases = [Case(path.parent) for path in sorted(DATA.glob("*/*/model.onnx"))]
    return [case for case in cases if case.name not in ERRATA]


def written(made: Any, folder: Path) -> Case:
    case = Case(folder / made.name)
    case.data.mkdir(parents=True)
    onnx.save(made.model, case.folder / "model.onnx")
    for kind, values in zip(("input", "output"), made.data_sets[0], strict=True):
        for i, (value, port) in enumerate(zip(values, getattr(made.model.graph, kind), strict=False)):
            if port.type.HasField("tensor_type"):
                tensor = value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
                onnx.save_tensor(tensor, f"{case.data}/{kind}_{i}.pb")
    return case


def main() -> None:
    from onnx.backend.test.case import node

    warnings.simplefilter("ignore")
    counts: Counter[str] = Counter()
    for made in node.collect_testcases(None):
        with tempfile.TemporaryDirectory() as folder:
            case = written(made, Path(folder))
            verdict, why = case.run(Path(folder), "--target", "reference")
        counts[verdict] += 1
        print(verdict, case.name, " ".join(why.replace(str(case.folder), "").split()))
    print(dict(counts), file=sys.stderr)


if __name__ == "__main__":
    main()
