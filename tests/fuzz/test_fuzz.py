"""A short run of the fuzzer, and the fuzzer itself against a stand-in for Sluice that fails on purpose."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from command import ROOT, SLUICE, Word, attempt, call, stand_in

FUZZ: list[Word] = [sys.executable, ROOT / "tests/fuzz", "--jobs", 1, "-o", "found"]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--with none --seed 1", "--with none --seed 1 --tiled"])
def test_fuzzed_kernels_match(options: str) -> None:
    assert "5 passed, 0 failed" in call(*FUZZ, "--sluice", SLUICE, *options.split(), "--count", 5, "--shrink", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "features", ["approx,check", "state,continuous,tables,ports,sequences", "sizes", "lists,gathers"]
)
def test_fuzzed_features_match(features: str) -> None:
    assert "2 passed, 0 failed" in call(*FUZZ, "--sluice", SLUICE, "--with", features, "--count", 2, "--shrink", 0)


def test_what_is_drawn_is_legal() -> None:
    assert "30 passed, 0 failed" in call(*FUZZ, "--sluice", SLUICE, "--reference", "--tiled", "--count", 30)


def test_every_feature_is_drawn() -> None:
    script = f'echo "$*" | cat - fuzzed.c >> {shlex.quote(str(Path("seen").resolve()))}'
    stand_in(Path("spy"), f'#!/bin/sh\n{script}\nexec {shlex.quote(str(SLUICE))} "$@"\n')
    features = "approx,check,state,continuous,tables,ports,sequences,maths,sizes"
    assert "15 passed" in call(*FUZZ, "--sluice", "spy", "--reference", "--with", features, "--count", 15)
    statements = ["skip", r"sl_approx\(p, f", "sl_next", "continuous", "sl_param_table", "registers", "packet"]
    statements += [r"sl_rdom\(p, \w+, \(*K", r"sl_rdom\(p, \w+, [^,]*, \(*K", r"K\w*=\d+,\d+,\d+"]
    for pattern in [*statements, r"\b(exp|log|sin|cos|tanh|pow)\(", "--approx ", "--check", r"npy,\w+\.npy"]:
        assert re.search(pattern, Path("seen").read_text()), pattern


def test_indices_blocks_and_batches_are_drawn() -> None:
    script = f"cat fuzzed.c >> {shlex.quote(str(Path('seen').resolve()))}"
    stand_in(Path("spy"), f'#!/bin/sh\n{script}\nexec {shlex.quote(str(SLUICE))} "$@"\n')
    assert "20 passed" in call(*FUZZ, "--sluice", "spy", "--reference", "--with", "indices,blocks,batch", "--count", 20)
    for pattern in ["corner", r"i32\(step", r"\([^()]*\w \^ \d", r"\d \* x \+ r", r"\+= ", r", b\)"]:
        assert re.search(pattern, Path("seen").read_text()), pattern


def test_fuzzed_nests_agree_with_gcc_in_the_interpreter() -> None:
    assert "48 nests agree with gcc" in call(*FUZZ, "--sluice", SLUICE, "--nests", "--reference", "--count", 12)


@pytest.mark.slow
def test_fuzzed_nests_agree_with_gcc_in_hardware() -> None:
    words: list[Word] = ["--nests", "--nests-per-case", 2, "--count", 2, "--shrink", 0]
    assert "4 nests agree with gcc" in call(*FUZZ, "--sluice", SLUICE, *words)
    assert "4 nests agree with gcc" in call(*FUZZ, "--sluice", SLUICE, *words, "--open")


def test_a_nest_that_disagrees_with_gcc_is_named_and_shrunk() -> None:
    spoil = r"sed -i 's/\] = /] = 1 + /' fuzzed.c"
    stand_in(Path("wrong"), f'#!/bin/sh\n{spoil}\nexec {shlex.quote(str(SLUICE))} "$@"\n')
    done = attempt(*FUZZ, "--sluice", "wrong", "--nests", "--reference", "--stop-after", 1, "--shrink", 10)
    assert re.search(r"^case \d+: disagreement: error: \S+ is \S+, but gcc gives", done.stdout, re.MULTILINE), (
        done.stdout
    )
    (finding,) = Path("found").glob("*.c")
    assert finding.read_text().count("for (") <= 2
    call(SLUICE, "run", finding, "--target", "reference", *re.findall(r"// case:(.*)", finding.read_text())[0].split())


COSTS: list[Word] = [sys.executable, ROOT / "tests/fuzz/costs.py", "-o", "found"]


def test_kernels_cost_the_same_however_they_are_written() -> None:
    assert "24 alike, 0 not" in call(*COSTS, "--sluice", SLUICE, "--seed", 1, "--count", 4)


def test_a_cost_that_differs_is_named_and_shrunk() -> None:
    answer = '{"cycles": 100, "on_chip_bits": 0, "dsps": 0, "luts": %d}'
    stand_in(Path("dear"), f"#!/bin/sh\nprintf '{answer}' $(grep -q x_ recipe.c && echo 9000 || echo 10)\n")
    done = attempt(*COSTS, "--sluice", "dear", "--count", 1)
    assert done.returncode == 1
    assert "case 1: renamed: a copy: logic 10 against 9000" in done.stdout
    assert "5 alike, 1 not" in done.stdout
    assert Path("found/costs_1_renamed.c").read_text().count("sl_def") == 1


def faulty_sluice(fault: str) -> Path:
    """Interprets as Sluice does. In place of simulating, it runs `fault` on any kernel that has a boundary."""
    path = Path("stand-in")
    stand_in(
        path,
        f"""#!/bin/sh
case "$*" in *reference*) exec {shlex.quote(str(SLUICE))} "$@";; esac
echo 'module fuzzed; endmodule' > fuzzed.v
if grep -q sl_boundary fuzzed.c; then {fault}; fi
echo '{{"match": true}}'
""",
    )
    return path


@pytest.mark.parametrize(
    ("outcome", "fault"),
    [
        ("mismatch", "echo 'error: mismatch in frame 0' >&2; exit 2"),
        ("hang", "echo 'error: the hardware hung' >&2; exit 2"),
        ("crash", "kill -ABRT $$"),
        ("refusal", "echo 'error: no' >&2; exit 1"),
        ("lint", "echo 'module fuzzed(input unread); endmodule' > fuzzed.v"),
    ],
)
def test_a_finding_is_named_and_shrunk(outcome: str, fault: str) -> None:
    done = attempt(
        *FUZZ, "--sluice", faulty_sluice(fault), "--with", "none", "--count", 20, "--stop-after", 1, "--shrink", 25
    )
    assert done.returncode == 1
    assert re.search(rf"^case \d+: {outcome}: ", done.stdout, re.MULTILINE), done.stdout + done.stderr
    (finding,) = Path("found").glob("*.c")
    source = finding.read_text()
    assert "sl_boundary" in source
    assert "// case:\n" in source
    assert source.count("sl_def") == 1
    call(SLUICE, "run", finding, "--target", "reference")
