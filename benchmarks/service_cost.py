"""What `sandbox.connect` and a stand-in add to a session and to a request: `python -m benchmarks.service_cost`."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from skilltune.sandbox import Policy, Sandbox, Session, choose_sandbox, run_service

SESSIONS, REQUESTS = 20, 300
SERVER = f'exec {sys.executable} -m http.server "$PORT" --bind 127.0.0.1 --directory "$STATE"'
TIMED_REQUESTS = """
import http.client, statistics, time
seconds = []
for _ in range({requests}):
    began = time.perf_counter()
    client = http.client.HTTPConnection(*{address})
    client.request("GET", "/")
    client.getresponse().read()
    client.close()
    seconds.append(time.perf_counter() - began)
answer = statistics.median(seconds) * 1000
"""
Server = Callable[[], AbstractContextManager[tuple[str, int] | None]]


def fresh_server() -> AbstractContextManager[tuple[str, int]]:
    return run_service(SERVER, folder=Path.cwd(), env={"PATH": os.defpath}, seconds=30)


def session_to(sandbox: Sandbox, address: tuple[str, int] | None) -> Session:
    return Session(sandbox, Policy(python=Path(sys.executable), connect={address: address} if address else {}))


def session_milliseconds(sandbox: Sandbox, servers: dict[str, Server]) -> dict[str, float]:
    """Medians, taken in turns so that a busy machine weighs on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in servers}
    for _ in range(SESSIONS):
        for name, server in servers.items():
            began = time.perf_counter()
            with server() as address, session_to(sandbox, address) as session:
                session.run("1")
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(each) * 1000 for name, each in seconds.items()}


def main() -> None:
    with fresh_server() as shared:
        requests = TIMED_REQUESTS.format(requests=REQUESTS, address=shared)
        unconfined: dict[str, float] = {}
        exec(requests, unconfined)
        print(f"no sandbox: a request on a new connection {unconfined['answer']:.2f} ms")
        servers: dict[str, Server] = {"no network": nullcontext, "connect": lambda: nullcontext(shared)}
        for sandbox in (choose_sandbox("bubblewrap"), choose_sandbox("landlock")):
            for name, milliseconds in session_milliseconds(sandbox, {**servers, "a stand-in": fresh_server}).items():
                print(f"{sandbox.name}: a session with {name} {milliseconds:.0f} ms")
            with session_to(sandbox, shared) as session:
                answer = session.run(f"{requests}\nanswer").answer
            print(f"{sandbox.name}: a request on a new connection {answer:.2f} ms")


if __name__ == "__main__":
    main()
