"""Machines that are network namespaces, each with a cable to the scheduler's and no route to this one.

They have no names and need no root. Each ends with the process that holds it, which ends with its standard input.
"""

import itertools
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

SCHEDULER = "10.19.0.1"
_HOLD = ["sh", "-c", "echo; exec cat"]
# It is given a listener on our loopback, dials from the scheduler's namespace, and keeps all that we send.
_FORWARD = """
import asyncio, contextlib, socket, sys
async def copy(reader, writer, keep):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(2**20):
            keep(chunk)
            writer.write(chunk)
async def carry(reader, writer):
    there = await asyncio.open_connection(sys.argv[2], sys.argv[3])
    await asyncio.gather(copy(reader, there[1], sys.stdout.buffer.write), copy(there[0], writer, len))
async def main():
    await asyncio.start_server(carry, sock=socket.socket(fileno=int(sys.argv[1])))
    await asyncio.to_thread(sys.stdin.read)
asyncio.run(main())
"""


class Namespaces:
    def __init__(self, running):
        self._running, self._cables, self._subnets = running, {}, itertools.count(1)
        self._unshare, self._nsenter, self._ip = tools = [shutil.which(name) for name in ("unshare", "nsenter", "ip")]
        trial = [self._unshare, "-Urn", self._ip, "link", "add", "type", "veth"]
        if not all(tools) or subprocess.run(trial, capture_output=True).returncode:
            pytest.skip("needs iproute2, util-linux and user namespaces")
        self._sent = running.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        self._hub = self._hold([self._unshare, "-Urn"])
        self._configure(self._hub, "link set lo up", f"address add {SCHEDULER}/32 dev lo")

    def machine(self, name):
        if name == "scheduler":
            return self._entering(self._hub), SCHEDULER
        holder = self._hold([*self._entering(self._hub), self._unshare, "-n"])
        cable, subnet = f"to{holder}", f"10.19.{next(self._subnets)}"
        self._cables[name] = cable
        self._configure(
            self._hub,
            f"link add name {cable} type veth peer name eth0 netns {holder}",
            f"address add {subnet}.1/24 dev {cable}",
            f"link set {cable} up",
        )
        self._configure(
            holder,
            "link set lo up",
            f"address add {subnet}.2/24 dev eth0",
            "link set eth0 up",
            f"route add default via {subnet}.1",
        )
        return self._entering(holder), f"{subnet}.2"

    def way_to(self, scheduler):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            forward = [sys.executable, "-uc", _FORWARD, str(listener.fileno()), SCHEDULER, scheduler.rpartition(":")[2]]
            self._start([*self._entering(self._hub), *forward], pass_fds=[listener.fileno()], stdout=self._sent)
            return "tcp://{}:{}".format(*listener.getsockname())

    def sent(self):
        """Every byte that has gone from this machine to the cluster."""
        return Path(self._sent.name).read_bytes()

    def unplug(self, name):
        self._configure(self._hub, f"link set {self._cables[name]} down")

    def plug_in(self, name):
        self._configure(self._hub, f"link set {self._cables[name]} up")

    def _entering(self, holder):
        return [self._nsenter, "--target", str(holder), "--user", "--net", "--preserve-credentials"]

    def _configure(self, holder, *lines):
        subprocess.run([*self._entering(holder), self._ip, "-batch", "-"], input="\n".join(lines).encode(), check=True)

    def _hold(self, unsharing):
        holder = self._start([*unsharing, *_HOLD], stdout=subprocess.PIPE)
        assert holder.stdout.readline()
        return holder.pid

    def _start(self, command, **options):
        return self._running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, **options))
