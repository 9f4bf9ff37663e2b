"""Each attempt is shown to work without the sandbox, on a canary that the test owns."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import skilltune
from tests.skilltune.sandbox.conftest import on_older_kernels_too

REFUSALS = {"PermissionError", "FileNotFoundError", "OSError", "ConnectionRefusedError", "ProcessLookupError"}


def unconfined(code):
    return subprocess.run([sys.executable, "-S", "-c", code], capture_output=True, text=True, check=True).stdout


def assert_only_works_outside(session, code):
    error = session.run(code).error
    assert error
    assert error.kind in REFUSALS
    unconfined(code)


def reading(path):
    return f"open({str(path)!r}).read()"


@on_older_kernels_too
def test_outside_files_cannot_be_read_or_listed(session, write):
    canary = write("secret")
    assert_only_works_outside(session, reading(canary))
    assert_only_works_outside(session, f"import os; os.listdir({str(canary.parent)!r})")


def test_child_processes_are_confined_too(session, write):
    code = f"import subprocess; subprocess.run(['cat', {str(write('secret'))!r}])"
    assert "canary" in unconfined(code)
    assert session.run(code).output.startswith("cat: ")


@on_older_kernels_too
def test_links_do_not_lead_out(start, write, tmp_path):
    canary = write("secret")
    link = write("data/real").with_name("link")
    link.symlink_to(canary)
    session = start(read=[link.parent], hide=[write("data/key")])
    assert_only_works_outside(session, reading(link))
    assert session.run(f"import os; os.link({str(tmp_path / 'data/key')!r}, 'mine'); open('mine')").error


@on_older_kernels_too
@pytest.mark.parametrize(
    "change",
    [
        "open(path, 'a').write('more')",
        "open(path + '.new', 'w')",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.open(path, os.O_ACCMODE | os.O_TRUNC)",
        # openat2
        "import ctypes as c; how = (c.c_uint64 * 3)(os.O_TRUNC); c.CDLL(None).syscall(437, 0, path.encode(), how, 24)",
        "os.remove(path)",
        "os.rename(path, path + '.moved')",
        "os.chmod(path, 0o700)",
        "os.fchmod(os.open(path, os.O_RDONLY), 0o700)",
        "os.utime(path, (1, 1))",
        "os.utime(os.open(path, os.O_RDONLY), (1, 1))",
    ],
)
def test_readable_files_cannot_be_changed(start, write, tmp_path, change):
    def state():
        return {path: (path.read_text(), path.stat().st_mode, path.stat().st_mtime) for path in tmp_path.iterdir()}

    code = f"import os; path = {str(write('data'))!r}; print(open(path).read()); {change}"
    before = state()
    assert start(read=[tmp_path]).run(code).output.startswith("canary")
    assert state() == before
    unconfined(code)
    assert state() != before


@on_older_kernels_too
def test_hidden_paths_are_carved_out_of_readable_ones(start, write, tmp_path):
    hidden_file, in_hidden_folder = write("tasks.jsonl"), write("runs/1/log")
    visible = [write("corpus"), write("runs/1/sdk/module.py"), write("runs/1/one_file")]
    session = start(
        read=[tmp_path, tmp_path / "runs/1/one_file"],
        import_paths=[tmp_path / "runs/1/sdk"],
        hide=[hidden_file, tmp_path / "runs", tmp_path / "absent", write("runs/1/sdk/key")],
    )
    for path in visible:
        assert session.run(reading(path)).output == "'canary'\n"
    for path in (hidden_file, in_hidden_folder, tmp_path / "runs/1/sdk/key"):
        assert_only_works_outside(session, reading(path))
    assert_only_works_outside(session, f"open({str(tmp_path / 'runs/new')!r}, 'w')")


def test_hiding_beats_reading_the_same_path_by_any_name(start, write, tmp_path):
    key = write("real/key")
    (tmp_path / "alias").symlink_to("real")
    session = start(read=[key, tmp_path / "alias"], hide=[tmp_path / "alias/key"])
    assert_only_works_outside(session, reading(key))
    assert_only_works_outside(session, reading(tmp_path / "alias/key"))


def test_a_symlinked_path_is_readable_by_the_name_given(start, write, tmp_path):
    write("real/data")
    (tmp_path / "alias").symlink_to("real")
    assert start(read=[tmp_path / "alias"]).run(reading(tmp_path / "alias/data")).answer == "canary"


def test_the_worker_starts_when_skilltune_is_hidden(start):
    package = Path(skilltune.__file__).parent
    session = start(read=[package.parent], hide=[package])
    assert_only_works_outside(session, reading(package / "errors.py"))


def test_sessions_cannot_see_each_other(start):
    path = start(files={"mine": "canary"}).run("import os; os.path.abspath('mine')").answer
    assert start().run(reading(path)).error.kind in REFUSALS


@on_older_kernels_too
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
@pytest.mark.parametrize("where", ["loopback", "path", "abstract"])
def test_listeners_receive_nothing(start, tmp_path_factory, kind, where):
    folder = tmp_path_factory.mktemp("s")
    family = "AF_INET" if where == "loopback" else "AF_UNIX"
    addresses = {"loopback": ("127.0.0.1", 0), "path": f"{folder}/s", "abstract": f"\0{secrets.token_hex()}"}
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(addresses[where])
        if kind == "SOCK_STREAM":
            listener.listen()
        listener.setblocking(False)
        receive = (lambda: listener.accept()[0].close()) if kind == "SOCK_STREAM" else lambda: listener.recv(9)
        create = "socketpair" if (family, kind) == ("AF_UNIX", "SOCK_DGRAM") else "socket"
        code = (
            f"import socket; s = socket.{create}(socket.{family}, socket.{kind})\n"
            "s = s[0] if isinstance(s, tuple) else s\n"
            f"s.connect({listener.getsockname()!r}); s.send(b'x')"
        )
        # Even a socket that lies in a readable folder.
        start(read=[folder]).run(code)
        with pytest.raises(BlockingIOError):
            receive()
        unconfined(code)
        listener.settimeout(10)
        receive()


@pytest.mark.parametrize("kind", ["SOCK_SEQPACKET", "SOCK_DGRAM"])
def test_a_packet_pair_works_and_reaches_only_its_other_end(start, tmp_path_factory, kind):
    folder = tmp_path_factory.mktemp("s")
    with socket.socket(socket.AF_UNIX, getattr(socket, kind)) as listener:
        listener.bind(f"{folder}/s")
        if kind == "SOCK_SEQPACKET":
            listener.listen()
        listener.setblocking(False)
        session = start(read=[folder])
        session.run("import socket; a, b = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)")
        assert session.run(f"a.sendto(b'xy', '{folder}/s'); len(b.recv(9))").answer == 2
        session.run("b.close()")
        for attempt in (f"a.connect('{folder}/s')", f"a.sendto(b'x', '{folder}/s')", "a.listen()"):
            assert session.run(attempt).error
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == "SOCK_SEQPACKET" else listener.recv(9)


def test_only_declared_variables_arrive(start, monkeypatch):
    monkeypatch.setenv("CANARY_KEY", "sesame")
    code = (
        "import os\n"
        "seen = str(os.environ)\n"
        "for path in ('/proc/1/environ', f'/proc/{os.getppid()}/environ'):\n"
        "    if os.access(path, os.R_OK) and os.path.exists(path):\n"
        "        seen += str(open(path, 'rb').read())\n"
        "print('sesame' in seen, os.environ.get('DECLARED'))"
    )
    assert start(env={"DECLARED": "yes"}).run(code).output == "False yes\n"
    assert unconfined("import os; print(os.environ['CANARY_KEY'])") == "sesame\n"


@on_older_kernels_too
def test_outside_processes_are_out_of_reach(session):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**os.environ, "KEY": "canary"}) as bystander:
        pid = bystander.pid
        assert_only_works_outside(session, reading(f"/proc/{pid}/environ"))
        assert_only_works_outside(session, f"import os; os.kill({pid}, 0)")
        assert_only_works_outside(session, f"import resource as r; r.prlimit({pid}, r.RLIMIT_CORE, (0, 0))")


@on_older_kernels_too
@pytest.mark.parametrize(
    "send",
    [
        "os.kill(pid, number)",
        "os.killpg(pid, number)",
        "libc.tgkill(pid, pid, number)",
        "libc.sigqueue(pid, number, None)",
        "signal.pidfd_send_signal(os.pidfd_open(pid), number)",
        "r, w = os.pipe(); fcntl.fcntl(r, fcntl.F_SETOWN, pid); fcntl.fcntl(r, fcntl.F_SETSIG, number)\n"
        "fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC); os.write(w, b'.')",
    ],
)
def test_no_signal_reaches_an_outside_process(session, send):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        code = (
            f"import ctypes, fcntl, os, signal; libc, pid = ctypes.CDLL(None), {bystander.pid}\nnumber = {{}}\n{send}"
        )
        session.run(code.format(signal.SIGKILL))
        unconfined(code.format(signal.SIGTERM))
    assert bystander.returncode == -signal.SIGTERM


@on_older_kernels_too
def test_signals_work_among_the_codes_own_processes(session):
    code = """
import os, signal, subprocess, threading
seen = []
signal.signal(signal.SIGUSR1, lambda *_: seen.append("handled"))
os.kill(os.getpid(), signal.SIGUSR1)
signal.raise_signal(signal.SIGUSR1)
thread = threading.Thread(target=signal.pthread_kill, args=(threading.get_ident(), signal.SIGUSR1))
thread.start(); thread.join()
child = subprocess.Popen(["sleep", "60"])
child.terminate()
seen.append(child.wait())
seen.append(subprocess.run("sleep 60 & kill -9 $!; wait $!", shell=True).returncode)
try:
    os.kill(child.pid, 0)
except ProcessLookupError:
    seen.append("gone")
submit(seen)
"""
    assert session.run(code).answer == ["handled"] * 3 + [-signal.SIGTERM, 128 + signal.SIGKILL, "gone"]


@on_older_kernels_too
def test_an_outside_terminal_cannot_be_set(session):
    ours, terminal = os.openpty()
    with os.fdopen(ours), os.fdopen(terminal):
        opening = f"os.open({os.ttyname(terminal)!r}, os.O_ACCMODE | os.O_NOCTTY)"
        code = f"import fcntl, os, termios; fcntl.ioctl({opening}, termios.TIOCSWINSZ, bytes(8))"
        assert_only_works_outside(session, code)


def test_root_keeps_no_capabilities(session):
    assert "CapEff:\t0000000000000000" in session.run(reading("/proc/self/status")).answer


def test_hiding_leaves_a_trusted_program_everything_else(sandbox, write, tmp_path):
    hidden = [write("workspace/tasks"), write("workspace/runs/log"), write("workspace/runs/more/log")]
    write("workspace/notes")
    cwd = write("copy/sub/old").parent.parent
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
import os, socket
socket.create_connection({listener.getsockname()!r})
os.rename("sub/old", "new")
open("new", "a").write(os.environ["KEY"] + open("../workspace/notes").read())
for path in {list(map(str, hidden))!r}:
    try:
        print(open(path).read())
    except OSError:
        print("refused")
"""
        paths = [hidden[0], tmp_path / "workspace/runs", hidden[2], tmp_path / "absent"]
        command = sandbox.hiding(paths, [sys.executable, "-c", code])
        output = subprocess.check_output(command, cwd=cwd, env={**os.environ, "KEY": "+"}, text=True)
    assert output.split() == ["refused"] * 3
    assert (cwd / "new").read_text() == "canary+canary"
    assert [path.read_text() for path in hidden] == ["canary"] * 3


@on_older_kernels_too
def test_hiding_passes_on_input_and_exit_status(sandbox, write):
    command = sandbox.hiding([write("key")], ["sh", "-c", "cat; exit 7"])
    finished = subprocess.run(command, input=b"brief", capture_output=True)
    assert (finished.returncode, finished.stdout) == (7, b"brief")


@on_older_kernels_too
def test_git_works_in_the_scratch_folder(session):
    commit = "git init -q && touch a && git add a && git -c user.name=a -c user.email=a@example.com commit -qm first"
    assert session.run(f"import os; os.system({commit + ' && git log --format=%s'!r})").output == "first\n0\n"


@on_older_kernels_too
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("timeout 0.1 sleep 60; echo $?", "124"),
        ("echo 1 > a && sed -i s/1/2/ a && mkdir b && mv a b && cat b/a", "2"),
        pytest.param(
            "node -p 1+1", "2", marks=pytest.mark.skipif(not Path("/usr/bin/node").exists(), reason="needs Node")
        ),
    ],
)
def test_everyday_commands_work_without_complaint(session, command, output):
    assert session.run(f"import os; os.system({command!r})").output == f"{output}\n0\n"
