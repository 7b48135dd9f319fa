"""A case of each operator in Verilator. `make test-onnx` runs this; it is too long for `make test`."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import compose, helper

from onnx_cases import Case, all_cases, listed_operators
from onnx_models import NEWER_OPERATORS, Model, runtime_operators

TOGETHER = 6  # cases in one design, to share the simulator's fixed cost


def samples() -> list[list[Case]]:
    """For each operator, a small case with the fewest nodes and then the most attributes, in groups of one opset."""
    operators = listed_operators()
    cases = [case for case in all_cases() if case.is_promised(operators) and case.has_elements]
    cases.sort(key=lambda case: (len(case.graph.node), -sum(len(node.attribute) for node in case.graph.node)))
    cases.sort(key=lambda case: sum(file.stat().st_size for file in case.data.iterdir()) > 20_000)
    chosen = {}
    for case in reversed(cases):
        chosen.update({node.op_type: case for node in case.graph.node})
    by_opset: dict[int, list[Case]] = {}
    for case in dict.fromkeys(chosen.values()):
        by_opset.setdefault(onnx.load(case.folder / "model.onnx").opset_import[0].version, []).append(case)
    return [group[at : at + TOGETHER] for group in by_opset.values() for at in range(0, len(group), TOGETHER)]


def side_by_side(cases: list[Case], folder: Path) -> Case:
    models = [compose.add_prefix(onnx.load(case.folder / "model.onnx"), f"{case.name}_") for case in cases]
    parts = {
        part: [item for model in models for item in getattr(model.graph, part)]
        for part in ("node", "input", "output", "initializer")
    }
    graph = helper.make_graph(parts["node"], "together", parts["input"], parts["output"], parts["initializer"])
    together = Case(folder)
    together.data.mkdir(parents=True)
    onnx.save(helper.make_model(graph, opset_imports=models[0].opset_import), folder / "model.onnx")
    for kind in ("input", "output"):
        files = [file for case in cases for file in sorted(case.data.glob(f"{kind}_*.pb"))]
        for i, file in enumerate(files):
            (together.data / f"{kind}_{i}.pb").symlink_to(file)
    return together


@pytest.mark.parametrize("cases", samples(), ids=lambda cases: "+".join(case.name for case in cases))
def test_the_hardware_gives_the_stored_outputs(cases: list[Case]) -> None:
    assert side_by_side(cases, Path.cwd() / "together").run(Path.cwd(), "--stall", 20) == ("passed", "")


def test_the_samples_hold_every_operator_that_has_a_case() -> None:
    sampled = {node.op_type for cases in samples() for case in cases for node in case.graph.node}
    assert sampled == listed_operators() & {node.op_type for case in all_cases() for node in case.graph.node}


def test_operators_that_debians_cases_lack() -> None:
    model = Model(opset=24)
    y = model.input("x", 1, 2, 3, 6)
    for operator, attributes, function in sorted(NEWER_OPERATORS, key=lambda row: row[0].startswith("Global")):
        y = model.apply(operator, function, y, **attributes)
    np.testing.assert_allclose(model.run(y)[0], y.data, rtol=1e-4)


def test_onnx_runtimes_operators() -> None:
    model = Model()
    y = runtime_operators(model)
    np.testing.assert_array_equal(model.run(y)[0], y.data)
