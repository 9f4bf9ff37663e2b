"""Other people's tools, run with an empty home, no telemetry and no network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKERS = Path(sys.prefix, "checkers")  # where scripts/install-checkers puts them
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]


def validate(skill):
    result = subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", skill], capture_output=True)
    assert result.returncode == 0, result.stderr


class NpmTools:
    def __init__(self, folder):
        if not (CHECKERS / "installed").exists():
            pytest.skip("the npm tools are absent; scripts/install-checkers installs them")
        if not shutil.which("bwrap") or subprocess.run([*OFFLINE, "true"], capture_output=True).returncode:
            pytest.skip("the npm tools are run only without a network, which takes a working bwrap")
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir()
        self.project.mkdir()

    def run(self, *command):
        folders = (CHECKERS / "node/bin", CHECKERS / "node_modules/.bin", os.environ["PATH"])
        environment = {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(self.home),
            "DISABLE_TELEMETRY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        result = subprocess.run(
            [*OFFLINE, *command],
            cwd=self.project,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
