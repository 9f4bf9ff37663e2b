import subprocess
import sys
from contextlib import ExitStack

import pytest

from skilltune.handoff import dispatch
from tests.skilltune.support.workers import Workers


@pytest.fixture
def workers(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SKILLTUNE_CACHE", str(tmp_path / "a cache"))
    monkeypatch.setattr(dispatch, "TO_GATHER", 0)
    project.configure(agent={"model": "handoff", "api_base": None})
    (tmp_path / "elsewhere").mkdir()
    return Workers(project, tmp_path / "elsewhere")


@pytest.fixture
def launch(project, workers):
    """Starts a command in a process of its own, and kills it after the test."""
    with ExitStack() as running:

        def launch(*arguments):
            command = [sys.executable, "-m", "skilltune", *arguments, "--json"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = running.enter_context(subprocess.Popen(command, cwd=project.root, **pipes))
            running.callback(process.kill)
            return process

        yield launch
