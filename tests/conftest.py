"""What every test gets: a folder of its own to work in. And the last line of a run."""

from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("command", "hardware")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, broken = (len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + broken} failed")
