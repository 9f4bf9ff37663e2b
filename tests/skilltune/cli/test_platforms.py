import ast
from pathlib import Path

import pytest

import skilltune

PACKAGE = Path(skilltune.__file__).parent
NOT_ON_WINDOWS = {"fcntl", "grp", "pty", "pwd", "resource", "termios"}
# These run in processes of their own, and the host imports the last two for their data.
OF_THE_SANDBOX = {*PACKAGE.glob("sandbox/inside/*.py"), *PACKAGE.glob("sandbox/launcher/*.py")} - {
    PACKAGE / "sandbox/launcher/routes.py",
    PACKAGE / "sandbox/launcher/syscalls.py",
}


def test_no_module_of_the_host_imports_what_windows_lacks():
    for file in set(PACKAGE.rglob("*.py")) - OF_THE_SANDBOX:
        if any(name in (source := file.read_text()) for name in NOT_ON_WINDOWS):
            statements = ast.parse(source).body
            names = {alias.name for node in statements if isinstance(node, ast.Import) for alias in node.names}
            names |= {node.module for node in statements if isinstance(node, ast.ImportFrom)}
            assert not names & NOT_ON_WINDOWS, file


@pytest.mark.parametrize("command", ["doctor", "eval", "run", "tasks"])
def test_on_windows_a_command_that_needs_a_sandbox_points_to_wsl(project, monkeypatch, command):
    monkeypatch.setattr("skilltune.sandbox.choice.sys", type("sys", (), {"platform": "win32"}))
    result = project.cli(command)
    assert (result.exit_code, "WSL 2" in result.stderr) == (1, True)


def test_on_macos_a_stand_in_is_refused(project, monkeypatch):
    project.configure(**{"sandbox.service": {"command": "true"}})
    monkeypatch.setattr("skilltune.environment.services.sys", type("sys", (), {"platform": "darwin"}))
    result = project.cli("eval")
    assert (result.exit_code, "sandbox.service: needs Linux" in result.stderr) == (2, True)
