"""Makes TCP connections for code under Landlock, whose own rules know ports but not hosts.

The filter hands `socket` and `connect` to this process, outside the sandbox. It creates each socket, shares it with the
caller, and connects it to an address from its own table. The caller's call never runs, so changing the address after it
was read gains nothing. That holds without Landlock's own rules for TCP, which older kernels lack. On those, signals
come here too.
"""

import errno
import fcntl
import os
import select
import socket
import struct
import threading
from contextlib import suppress

from . import signals
from .routes import Endpoint, Routes
from .syscalls import handed_over

_RECEIVE, _REPLY, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_REQUEST = struct.Struct("QIIiIQ6Q")
_AND_REPLY = 2
_GO_AHEAD = 1
_INTEGER = 0xFFFFFFFF
_LONGEST_ADDRESS = 28
_IPV4_IN_IPV6 = "::ffff:"
# Nothing tells us of a socket that is closed without being connected, so the oldest are forgotten.
_MOST_UNCONNECTED = 512


class DescriptorChannel:
    """Passes the filter's descriptor from the confined child to its parent. The child's copy closes at the exec."""

    def __init__(self) -> None:
        self._parents, self._childs = socket.socketpair()

    def give(self, requests: int) -> None:
        socket.send_fds(self._childs, [b"."], [requests])

    def start_broker(self, routes: Routes, group: int) -> None:
        self._childs.close()
        with self._parents:
            _, descriptors, _, _ = socket.recv_fds(self._parents, 1, 1)
        if descriptors:  # else the child has failed, and said why
            threading.Thread(target=_Broker(descriptors[0], routes, group).serve, daemon=True).start()


class _Broker:
    def __init__(self, requests: int, routes: Routes, group: int) -> None:
        self._requests = requests
        self._routes = routes
        self._group = group
        self._calls = handed_over()
        self._unconnected: dict[int, socket.socket] = {}

    def serve(self) -> None:
        """Returns when no confined process is left."""
        waiting = select.poll()
        waiting.register(self._requests, select.POLLIN)
        while not waiting.poll()[0][1] & select.POLLHUP:
            request = bytearray(_REQUEST.size)
            try:
                fcntl.ioctl(self._requests, _RECEIVE, request)
            except OSError:
                continue  # the caller was interrupted
            ticket, caller, _, number, _, _, first, second, third, *_ = _REQUEST.unpack(request)
            try:
                if (name := self._calls[number]) == "socket":
                    self._create(ticket, first & _INTEGER, second & _INTEGER)
                elif name == "connect":
                    self._connect(ticket, caller, first & _INTEGER, _read_address(caller, second, third & _INTEGER))
                else:
                    self._signal(ticket, caller, name, _signed(first), _signed(second))
            except OSError as error:
                self._reply(ticket, error.errno or errno.EPERM)
            except (OverflowError, ValueError, RuntimeError):
                self._reply(ticket, errno.EINVAL)

    def _create(self, ticket: int, family: int, kind: int) -> None:
        created = socket.socket(family, socket.SOCK_STREAM | kind & socket.SOCK_NONBLOCK)
        self._unconnected[os.fstat(created.fileno()).st_ino] = created
        if len(self._unconnected) > _MOST_UNCONNECTED:
            self._unconnected.pop(next(iter(self._unconnected))).close()
        gift = struct.pack("QIIII", ticket, _AND_REPLY, created.fileno(), 0, kind & socket.SOCK_CLOEXEC)
        fcntl.ioctl(self._requests, _ADD_DESCRIPTOR, gift)

    def _connect(self, ticket: int, caller: int, descriptor: int, wanted: Endpoint | None) -> None:
        if wanted is None or wanted not in self._routes:
            self._reply(ticket, errno.ECONNREFUSED)
        elif shared := self._unconnected.pop(os.stat(f"/proc/{caller}/fd/{descriptor}").st_ino, None):  # noqa: PTH116
            # A busy server keeps a blocking socket waiting.
            threading.Thread(target=self._dial, args=(ticket, shared, self._routes[wanted]), daemon=True).start()
        else:
            self._reply(ticket, errno.EISCONN)

    def _dial(self, ticket: int, shared: socket.socket, target: Endpoint) -> None:
        host, port = target
        outcome = errno.ECONNREFUSED
        with shared, suppress(OSError):
            if shared.family == socket.AF_INET6 and ":" not in host:
                shared.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
                host = _IPV4_IN_IPV6 + host
            outcome = shared.connect_ex((host, port))
        self._reply(ticket, outcome)

    def _signal(self, ticket: int, caller: int, name: str, target: int, number: int) -> None:
        if signals.may_go_ahead(target, caller, self._group):
            self._reply(ticket, 0, _GO_AHEAD)
        elif name == "kill":
            signals.send_inside(target, number, self._group)
            self._reply(ticket, 0)
        else:
            self._reply(ticket, errno.EPERM)

    def _reply(self, ticket: int, error_number: int, flags: int = 0) -> None:
        with suppress(FileNotFoundError):  # the caller was killed
            fcntl.ioctl(self._requests, _REPLY, struct.pack("QqiI", ticket, 0, -error_number, flags))


def _signed(argument: int) -> int:
    """An `int` as the kernel reads it, from the low half of a register."""
    return int.from_bytes((argument & _INTEGER).to_bytes(4, "little"), "little", signed=True)


def _read_address(caller: int, pointer: int, length: int) -> Endpoint | None:
    with open(f"/proc/{caller}/mem", "rb", buffering=0) as memory:  # noqa: PTH123
        address = os.pread(memory.fileno(), min(length, _LONGEST_ADDRESS), pointer)
    family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4], "big")
    if family == socket.AF_INET:
        return socket.inet_ntop(family, address[4:8]), port
    if family == socket.AF_INET6:
        return socket.inet_ntop(family, address[8:24]).removeprefix(_IPV4_IN_IPV6), port
    return None
