import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.sandbox import Policy, Session, check_confinement, choose_sandbox
from skilltune.sandbox.backend import Confined

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the worker needs Linux")


class Unconfined:
    name = "pretend"

    def __init__(self, scratch, command=None):
        self._scratch = scratch
        self._command = command

    @contextmanager
    def spawn(self, policy, command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {**os.environ, "HOME": str(self._scratch)}
        with subprocess.Popen(self._command or command, cwd=self._scratch, env=environment, **pipes) as process:
            yield Confined(process, overhead=0, disk_used=lambda _: 0)
            process.kill()


@pytest.fixture
def policy(write, tmp_path):
    write("runs/candidate/kit.py")
    write("runs/deep/log")
    return Policy(
        python=sys.executable,
        read=[tmp_path],
        import_paths=[tmp_path / "runs/candidate"],
        hide=[write("tasks"), tmp_path / "runs", tmp_path / "absent"],
    )


@pytest.fixture
def broken_bubblewrap(write, monkeypatch):
    program = write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(program.parent))


def test_a_real_sandbox_passes_the_check(sandbox, policy):
    check_confinement(sandbox, policy)


def test_the_check_names_every_leak(policy, tmp_path):
    with pytest.raises(SkilltuneError, match="pretend sandbox does not confine") as raised:
        check_confinement(Unconfined(tmp_path), policy)
    leaks = ["it was read", "it was written", "listener", "variable", "/tasks was read", "/runs was read"]
    assert [leak for leak in leaks if leak not in str(raised.value)] == []


@pytest.mark.parametrize(
    ("command", "cause"), [(["sh", "-c", "echo no room >&2"], "no room"), (["/absent/program"], "No such file")]
)
def test_a_sandbox_that_cannot_start_is_an_infrastructure_error(policy, tmp_path, command, cause):
    with pytest.raises(InfrastructureError, match=cause):
        Session(Unconfined(tmp_path, command), policy)


@pytest.mark.usefixtures("broken_bubblewrap")
def test_a_named_back_end_that_fails_says_why_and_what_to_do():
    with pytest.raises(SkilltuneError, match=r"^no working sandbox .*No permissions.*allow user namespaces$"):
        choose_sandbox("bubblewrap")


def test_auto_prefers_bubblewrap_and_falls_back_on_landlock(sandbox, request):
    if sandbox.name == "landlock":
        request.getfixturevalue("broken_bubblewrap")
    assert choose_sandbox().name == sandbox.name
