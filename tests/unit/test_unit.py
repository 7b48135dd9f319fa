"""Runs each cmocka program of tests/unit."""

import pytest

from command import BUILD, ROOT, attempt

PROGRAMS = sorted(f"{source.parent.name}/{source.stem}" for source in (ROOT / "tests/unit").glob("*/*.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(name: str) -> None:
    done = attempt(BUILD / "unit" / name, cwd=ROOT)
    if done.returncode:
        pytest.fail(f"status {done.returncode}\n{done.stdout[-3000:]}{done.stderr[-6000:]}", pytrace=False)
