"""Follows the tutorials: saves their files, runs their commands, and compares what they print."""

import re
import shlex
from pathlib import Path

import pytest

from command import BUILD, EXAMPLES, ROOT, attempt


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tutorial", "tutorial-c", "precision"])
def test_tutorial(name: str) -> None:
    page = (ROOT / f"docs/{name}.md").read_text()
    Path("build").symlink_to(BUILD)
    Path("examples").symlink_to(EXAMPLES)
    for file, text in re.findall(r"Save this as `(.+?)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(file).write_text(text)

    sessions = re.findall(r"```console\n\$ (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(sessions) == page.count("\n$ ") > 0
    for command, shown in sessions:
        done = attempt(*shlex.split(command))
        assert (done.returncode != 0) == ("error:" in shown), f"{command}\n{done.stderr}"
        printed = done.stderr if done.returncode else done.stdout
        pattern = ".*".join(re.escape(part) for part in shown.split("..."))
        assert re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{printed}"
