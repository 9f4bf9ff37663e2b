"""One instance of the user's own server, on the host, with a port and a state folder of its own."""

import os
import secrets
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from skilltune.errors import InfrastructureError
from skilltune.sandbox.addresses import LOOPBACK, is_listening
from skilltune.sandbox.backend import LAUNCHER
from skilltune.sandbox.launcher.routes import Endpoint

# Below those that Linux hands out by itself, so that none is taken between our choice and the server's start.
_PORTS = range(20000, 32768)
_PORT_TRIES = 200
_POLL_SECONDS = 0.005
_TAIL_BYTES, _TAIL_LINES = 600, 5


class ServiceError(InfrastructureError):
    """The user's server did not start, or did not last."""


@contextmanager
def run_service(command: str, *, folder: Path, env: Mapping[str, str], seconds: float) -> Iterator[Endpoint]:
    """Runs a shell command in `folder`, and yields where it listens. It ends with the context, or with this process."""
    with (
        _claimed_port() as port,
        tempfile.TemporaryDirectory(prefix="skilltune-service-", ignore_cleanup_errors=True) as state,
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*LAUNCHER, "service", state, "--", "/bin/sh", "-c", command],
            cwd=folder,
            env={**env, "PORT": str(port), "STATE": state},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as supervisor,
    ):
        deadline = time.monotonic() + seconds
        while not is_listening((LOOPBACK, port)):
            if _has_ended(supervisor, _POLL_SECONDS):
                advice = "; it must stay in the foreground" if supervisor.wait() == 0 else ""
                raise _failure(f"exited with status {supervisor.returncode} before it listened{advice}", log)
            if time.monotonic() > deadline:
                raise _failure(f"did not listen on {LOOPBACK}:$PORT within {seconds:g} seconds", log)
        yield LOOPBACK, port
        if _has_ended(supervisor, 0):
            raise _failure(f"exited with status {supervisor.wait()} while it was in use", log)


@contextmanager
def _claimed_port() -> Iterator[int]:
    """The claim is the name of an abstract socket, which other runs see too, and which no crash leaves behind."""
    for _ in range(_PORT_TRIES):
        port = secrets.choice(_PORTS)
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0skilltune-port-{port}")
                with socket.socket() as trial:
                    trial.bind((LOOPBACK, port))
            except OSError:
                continue
            yield port
            return
    raise ServiceError(f"found no free port for the service from {_PORTS[0]} to {_PORTS[-1]}")


def _has_ended(supervisor: subprocess.Popen[bytes], patience: float) -> bool:
    assert supervisor.stdout
    waiting = select.poll()
    waiting.register(supervisor.stdout, select.POLLIN)
    return bool(waiting.poll(patience * 1000))


def _failure(what: str, log: IO[bytes]) -> ServiceError:
    size = os.fstat(log.fileno()).st_size
    tail = os.pread(log.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES)).decode(errors="replace")
    lines = [line.strip() for line in tail.splitlines() if line.strip()][-_TAIL_LINES:]
    output = f"its output ends: {' | '.join(lines)}" if lines else "it printed nothing"
    return ServiceError(f"the service {what}; {output}")
