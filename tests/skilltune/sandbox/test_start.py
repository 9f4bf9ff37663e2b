"""How a session starts. Every rollout pays for what the worker imports."""

import os
import select
import shutil
import subprocess
import sys

import psutil
import pytest

from skilltune.errors import InfrastructureError
from skilltune.sandbox import Policy, Session

POLICY = Policy(python=sys.executable)
SLOW = ("collections", "enum", "json", "linecache", "logging", "re", "typing")


def test_the_worker_leaves_slow_modules_to_the_code(start):
    session = start(traced=("acme",))
    assert "1 / 0" in session.run("1 / 0").error.traceback
    assert session.run(f"import sys\n[name for name in {SLOW} if name in sys.modules]").answer == []


def test_the_source_of_every_turn_is_there_for_code_that_looks_for_it_later(session):
    session.run("def early(): return 1")
    session.run("import inspect")
    result = session.run("def late(): return 2\n[inspect.getsource(each) for each in (early, late)]")
    assert result.answer == ["def early(): return 1\n", "def late(): return 2\n"]


class Stalling:
    """A real back end, whose command never becomes a worker."""

    name = "stalling"

    def __init__(self, sandbox, script):
        self.spawn = lambda policy, command: sandbox.spawn(policy, ["/bin/sh", "-c", script])


def test_a_session_that_is_not_waited_for_works_and_can_be_closed_before_it_has_started(sandbox):
    with Session(sandbox, POLICY, files={"note": "here"}, wait=False) as session:
        assert session.run("open('note').read()").answer == "here"
    before = psutil.Process().children(), psutil.Process().num_fds()
    Session(Stalling(sandbox, "exec sleep 600"), POLICY, wait=False).close()
    assert set(psutil.Process().children()) <= set(before[0])
    assert psutil.Process().num_fds() <= before[1]


def test_its_failure_to_start_is_a_fault_of_the_first_call_and_not_the_codes_error(sandbox):
    with (
        Session(Stalling(sandbox, "echo no Python here >&2"), POLICY, wait=False) as session,
        pytest.raises(InfrastructureError, match="the stalling sandbox did not start: no Python here"),
    ):
        session.run("1")


def test_nothing_is_left_of_a_bubblewrap_whose_host_was_killed_as_it_started(sandbox, write):
    if sandbox.name != "bubblewrap":
        pytest.skip("only bubblewrap reports to the host")
    # The program holds the FIFO, as does whatever it starts, and goes on only once the host is gone.
    os.mkfifo(held := write("bin/note").with_name("held"))
    script = f"""#!/bin/bash
[ "$1" = --help ] && exec {shutil.which("bwrap")} --help
exec {{fifo}}>"{held}"
kill -9 $PPID
while kill -0 $PPID 2>/dev/null; do sleep 0.05; done
exec {shutil.which("bwrap")} "$@"
"""
    write("bin/bwrap", script).chmod(0o755)
    host = (
        "import sys; from skilltune.sandbox import Policy, Session, bubblewrap\n"
        "Session(bubblewrap.Bubblewrap(), Policy(python=sys.executable))"
    )
    environment = os.environ | {"PATH": f"{held.parent}:{os.environ['PATH']}"}
    with subprocess.Popen([sys.executable, "-c", host], env=environment) as killed, held.open("rb") as fifo:
        assert killed.wait() == -9
        assert select.select([fifo], [], [], 60)[0]
