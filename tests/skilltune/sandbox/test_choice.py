import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from skilltune.errors import InfrastructureError, SkilltuneError
from skilltune.sandbox import Limits, Policy, Session, check_confinement, choose_sandbox
from skilltune.sandbox.backend import Confined
from skilltune.sandbox.bubblewrap_cure import bubblewrap_cure
from tests.skilltune.sandbox.conftest import on_older_kernels_too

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


@on_older_kernels_too
def test_a_real_sandbox_passes_the_check(sandbox, policy):
    check_confinement(sandbox, policy)


def test_the_check_names_every_leak(policy, tmp_path):
    with pytest.raises(SkilltuneError, match="pretend sandbox does not confine") as raised:
        check_confinement(Unconfined(tmp_path), policy)
    leaks = ["it was read", "it was written", "truncated", "listener", "variable", "/tasks was read", "/runs was read"]
    assert [leak for leak in leaks if leak not in str(raised.value)] == []


def test_the_check_notices_signals_that_leave_landlock(policy, tmp_path):
    leaky = Unconfined(tmp_path)
    leaky.name = "landlock"
    with pytest.raises(SkilltuneError, match="can be signalled"):
        check_confinement(leaky, policy)


@pytest.mark.parametrize(
    ("command", "cause"), [(["sh", "-c", "echo no room >&2"], "no room"), (["/absent/program"], "No such file")]
)
def test_a_sandbox_that_cannot_start_is_an_infrastructure_error(policy, tmp_path, command, cause):
    with pytest.raises(InfrastructureError, match=cause):
        Session(Unconfined(tmp_path, command), policy)


@pytest.mark.usefixtures("broken_bubblewrap")
def test_a_named_back_end_that_fails_says_why_and_what_to_do():
    with pytest.raises(SkilltuneError, match=r"^no working sandbox .*No permissions") as raised:
        choose_sandbox("bubblewrap")
    assert str(raised.value).endswith(bubblewrap_cure())


@pytest.mark.parametrize(
    ("path", "value", "cure"),
    [
        (".dockerenv", "", "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths="),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "sudo apparmor_parser -r"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "sysctl -w kernel.unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces="),
    ],
)
def test_the_cure_fits_what_blocks_bubblewrap(write, tmp_path, path, value, cure):
    write("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n")
    write("proc/sys/user/max_user_namespaces", "63000\n")
    assert cure not in bubblewrap_cure(tmp_path)
    write(path, value)
    assert cure in bubblewrap_cure(tmp_path)


def test_every_step_of_the_cure_is_given_at_once(write, tmp_path, monkeypatch):
    write(".dockerenv")
    write("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert re.search(r"^install bubblewrap.*docker run.*on the host run.*apparmor_parser", bubblewrap_cure(tmp_path))
    write("bwrap").chmod(0o700)
    assert f"take {tmp_path}/bwrap off PATH" in bubblewrap_cure(tmp_path)


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
@pytest.mark.parametrize("folder", [".", "/dev/shm"])
def test_a_bubblewrap_without_size_holds_the_disk_limit_and_says_how(sandbox, write, monkeypatch, folder):
    script = f"""#!/bin/sh
case " $* " in
    *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1;;
    " --help ") {shutil.which("bwrap")} --help | grep -v -e --size; exit;;
esac
exec {shutil.which("bwrap")} "$@"
"""
    (program := write("bin/bwrap", script)).chmod(0o700)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    old = choose_sandbox()
    assert (old.name, len(old.notes)) == (sandbox.name, 1)
    assert "overshoot sandbox.disk_mb" in old.notes[0]
    with Session(old, Policy(python=sys.executable, limits=Limits(disk_mb=4))) as session:
        result = session.run(f"for name in range(20): open(f'{folder}/{{name}}', 'wb').write(bytes(1 << 20))")
    assert result.error.kind == "DiskLimit"


@pytest.mark.parametrize("sandbox", [1, 2, 4], indirect=True)
def test_an_older_landlock_says_what_it_refuses(sandbox, session):
    session.run("import os, signal; os.mkdir('in'); open('a', 'w'); open('a', 'w').truncate(1)")
    actions = {
        "truncate": "os.truncate('a', 0)",
        "rename": "os.rename('a', 'in/a')",
        "pidfd_send_signal": "signal.pidfd_send_signal(os.pidfd_open(os.getpid()), 0)",
    }
    refused = {word for word, code in actions.items() if session.run(code).error}
    assert refused == {word for word in actions if word in sandbox.notes[0]}


def test_auto_prefers_bubblewrap_and_falls_back_on_landlock(sandbox, request):
    if sandbox.name == "landlock":
        request.getfixturevalue("broken_bubblewrap")
    chosen = choose_sandbox()
    assert chosen.name == sandbox.name
    assert any("No permissions" in note for note in chosen.notes) == (sandbox.name == "landlock")
