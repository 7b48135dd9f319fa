"""Measures Sluice against its targets. Fails if one is missed.

A section is a module of bench/sections. Its docstring heads its table, and its `measure()` yields Figures, working in
an empty folder of its own.
"""

import argparse
import contextlib
import importlib
import sys
import tempfile
from pathlib import Path

import command

command.PATIENCE = 7200  # Yosys needs far longer for the widest designs than any test may take


def main() -> int:
    names = sorted(path.stem for path in (Path(__file__).parent / "sections").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {' '.join(names)}; all by default")
    chosen = parser.parse_args().sections or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no section {min(unknown)}; there are: {' '.join(names)}")

    misses = 0
    for name in chosen:
        section = importlib.import_module(f"bench.sections.{name}")
        print(f"\n{name}: {section.__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for figure in section.measure():
                print(figure, flush=True)
                misses += figure.is_miss
    print(f"\n{misses} targets missed")
    return 1 if misses else 0


sys.exit(main())
