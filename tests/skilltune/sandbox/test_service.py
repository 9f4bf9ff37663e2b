import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from skilltune.sandbox import ServiceError, is_listening, run_service

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="its supervisor needs Linux")

SERVE = f"{sys.executable} -S {Path(__file__).parents[1] / 'support/store_server.py'}"
# It leaves behind a daemon, in a session of its own and with no parent.
WITH_A_DAEMON = f'echo "$STATE" > state; (setsid sleep 60 & echo $! > daemon); {SERVE}'


def running(command, folder, seconds=20):
    return run_service(command, folder=folder, env={"PATH": os.defpath}, seconds=seconds)


def is_cleared(folder):
    state, daemon = ((folder / name).read_text().strip() for name in ("state", "daemon"))
    return not Path(state).exists() and not psutil.pid_exists(int(daemon))


def test_it_ends_with_all_that_it_started(tmp_path):
    with running(WITH_A_DAEMON, tmp_path) as address:
        assert is_listening(address)
        assert not is_cleared(tmp_path)
    assert not is_listening(address)
    assert is_cleared(tmp_path)


def test_it_is_asked_politely_first(tmp_path):
    with running(f"trap 'touch asked' TERM; {SERVE} & wait; wait", tmp_path):
        pass
    assert (tmp_path / "asked").exists()


def test_it_ends_when_the_host_is_killed_even_if_it_ignores_the_request(tmp_path):
    stubborn = f"trap '' TERM; {WITH_A_DAEMON}"
    code = (
        "import os; from skilltune.sandbox import run_service\n"
        f"with run_service({stubborn!r}, folder='.', env={{'PATH': os.defpath}}, seconds=20):\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    deadline = time.monotonic() + 20
    while not is_cleared(tmp_path):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("command", "seconds", "cause"),
    [
        ("seq 900; echo no licence >&2; exit 3", 20, r"status 3 before it listened; .*899 \| 900 \| no licence$"),
        ("no-such-server", 20, "status 127 .*no-such-server: .*not found"),
        ("sleep 60 &", 20, "must stay in the foreground; it printed nothing"),
        ("sleep 60", 0.1, r"did not listen on 127.0.0.1:\$PORT within 0.1 seconds"),
    ],
)
def test_a_failure_to_start_says_why(tmp_path, command, seconds, cause):
    with pytest.raises(ServiceError, match=cause), running(command, tmp_path, seconds):
        pass
