import socket
import socketserver
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from skilltune.errors import SkilltuneError
from skilltune.sandbox import Policy, check_confinement
from tests.skilltune.sandbox.conftest import on_older_kernels_too
from tests.skilltune.sandbox.test_choice import Unconfined

ASK = """
import socket
def ask(host, port, text=b"hello"):
    with socket.create_connection((host, port), 5) as server:
        server.sendall(text)
        server.shutdown(socket.SHUT_WR)
        return server.makefile().read()
"""


class Shout(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.read().upper())


class Shouter(socketserver.ThreadingTCPServer):
    request_queue_size = 128


@pytest.fixture(scope="module")
def shouter():
    with Shouter(("127.0.0.1", 0), Shout) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_address
        server.shutdown()


@on_older_kernels_too
def test_every_kind_of_client_reaches_a_listed_address(start, shouter):
    session = start(connect={shouter: shouter})
    session.run(f"{ASK}\nhost, port = {shouter}")
    child = f"{ASK}\nprint(ask(*{shouter}), end='')"
    clients = [
        "ask(host, port)",
        "ask('localhost', port)",
        "ask('::ffff:' + host, port)",
        "ask(host, port, b'x' * 3_000_000 + b'hello')[3_000_000:]",
        "blocking = socket.socket(); blocking.connect((host, port)); blocking.send(b'hello'); blocking.shutdown(1)\n"
        "blocking.recv(9).decode()",
        f"import subprocess, sys; subprocess.check_output([sys.executable, '-Sc', {child!r}], text=True)",
        "import asyncio\n"
        "async def one():\n"
        "    reader, writer = await asyncio.open_connection('localhost', port)\n"
        "    writer.write(b'hello'); writer.write_eof()\n"
        "    return (await reader.read()).decode()\n"
        "''.join(set(await asyncio.gather(*(one() for _ in range(40)))))",
    ]
    for client in clients:
        result = session.run(client)
        assert (result.error, result.answer) == (None, "HELLO"), client


def test_an_address_may_lead_to_another(start, shouter):
    """Low ports too, which the code itself could not bind."""
    with ExitStack() as held:
        # Ours on the host, so that a broken sandbox would reach nobody else's.
        try:
            decoy = held.enter_context(socket.create_server(("127.0.0.9", 80)))
        except OSError:
            decoy = held.enter_context(socket.create_server(("127.0.0.9", 0)))
        address = decoy.getsockname()
        assert start(connect={address: shouter}).run(f"{ASK}\nask(*{address})").answer == "HELLO"


def test_an_ipv6_address_is_reached(start, shouter):
    try:
        decoy = socket.create_server(("::1", 0), family=socket.AF_INET6)
    except OSError:
        pytest.skip("this machine has no IPv6")
    with decoy:
        address = decoy.getsockname()[:2]
        assert start(connect={address: shouter}).run(f"{ASK}\nask(*{address})").answer == "HELLO"


@on_older_kernels_too
def test_nothing_beside_a_listed_address_is_reached(start, shouter, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    session = start(connect={shouter: shouter}, read=[folder])
    with (
        socket.create_server(("127.0.0.2", shouter[1])) as other_host,
        socket.create_server(("127.0.0.1", 0)) as other_port,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as unix,
    ):
        for decoy in (other_host, other_port, unix):
            create, address = f"import socket; socket.socket({decoy.family:d})", decoy.getsockname()
            assert session.run(f"{create}.connect({address!r})").error
            assert session.run(f"{create}.sendto(b'x', socket.MSG_FASTOPEN, {address!r})").error
            decoy.setblocking(False)
            with pytest.raises(BlockingIOError):
                decoy.accept()
    assert session.run(f"{ASK}\nask(*{shouter})").answer == "HELLO"


@on_older_kernels_too
def test_the_code_cannot_listen_on_the_host(start, shouter, sandbox):
    result = start(connect={shouter: shouter}).run(
        "import os, socket; server = socket.socket(); server.listen(); os.readlink('/proc/self/ns/net')"
    )
    if sandbox.name == "landlock":
        assert result.error.kind == "PermissionError"
    else:
        assert result.answer != str(Path("/proc/self/ns/net").readlink())


@pytest.fixture
def connecting(shouter):
    return Policy(python=sys.executable, connect={shouter: shouter})


@on_older_kernels_too
def test_the_check_passes_a_real_sandbox(sandbox, connecting):
    check_confinement(sandbox, connecting)


def test_the_check_names_each_way_around_an_address(connecting, tmp_path):
    with pytest.raises(SkilltuneError, match=r"on another host.*by UDP.*on another port"):
        check_confinement(Unconfined(tmp_path), connecting)


def test_the_check_notices_an_address_that_is_not_opened(sandbox, connecting):
    class Closed:
        name = "closed"

        def spawn(self, policy, command):
            return sandbox.spawn(policy.model_copy(update={"connect": {}}), command)

    with pytest.raises(SkilltuneError, match=r"cannot connect to 127\.0\.0\.1:"):
        check_confinement(Closed(), connecting)
