"""Carries TCP connections out of a network namespace: it listens inside, and dials outside.

It is a process of its own, so that code which opens too many connections cannot use up the host's descriptors.
"""

import fcntl
import os
import resource
import socket
import sys
import threading
from contextlib import suppress

from . import kernel
from .routes import Endpoint, Routes

_GET_OWNER = 0xB701
_IP_FREEBIND = 15
_CHUNK = 256 * 1024
# Further connections wait in the listener's queue.
_MOST_CONNECTIONS = 1024


def relay(confined: int, routes: Routes) -> None:
    """Closes standard error once it listens in the namespace of process `confined`, and ends with standard input."""
    _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, ceiling))
    room = threading.Semaphore(_MOST_CONNECTIONS)
    for listener, target in zip(_listeners(confined, list(routes)), routes.values(), strict=True):
        threading.Thread(target=_accept, args=(listener, target, room), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.stdin.buffer.read()
    os._exit(0)


def _listeners(confined: int, addresses: list[Endpoint]) -> list[socket.socket]:
    """Listeners in the sandbox's network. A child makes them, since there is no way back out of a user namespace."""
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        _enter_network_of(confined)
        listeners = [_listen(address) for address in addresses]
        socket.send_fds(theirs, [b"."], [listener.fileno() for listener in listeners])
        os._exit(0)
    theirs.close()
    with ours:
        _, descriptors, _, _ = socket.recv_fds(ours, 1, len(addresses))
    if os.waitpid(child, 0)[1]:
        sys.exit(1)  # the child has said why
    return [socket.socket(fileno=descriptor) for descriptor in descriptors]


def _enter_network_of(confined: int) -> None:
    network = os.open(f"/proc/{confined}/ns/net", os.O_RDONLY)
    owner = fcntl.ioctl(network, _GET_OWNER)
    if not os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user")):  # noqa: PTH116
        kernel.call("setns", owner, 0)
    kernel.call("setns", network, 0)


def _listen(address: Endpoint) -> socket.socket:
    listener = _socket_for(address)
    # The namespace's loopback device may not be up yet.
    listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, True)
    listener.bind(address)
    listener.listen(_MOST_CONNECTIONS)
    return listener


def _socket_for(address: Endpoint) -> socket.socket:
    created = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
    # Accepted sockets inherit it. Holding back small writes would add 40 ms to many requests.
    created.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return created


def _accept(listener: socket.socket, target: Endpoint, room: threading.Semaphore) -> None:
    while True:
        with suppress(OSError):
            client, _ = listener.accept()
            room.acquire()
            threading.Thread(target=_carry, args=(client, target, room), daemon=True).start()


def _carry(client: socket.socket, target: Endpoint, room: threading.Semaphore) -> None:
    with suppress(OSError), client, _socket_for(target) as server:
        server.connect(target)
        replies = threading.Thread(target=_copy, args=(server, client), daemon=True)
        replies.start()
        _copy(client, server)
        replies.join()
    room.release()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    ending = socket.SHUT_RDWR
    with suppress(OSError):
        while chunk := source.recv(_CHUNK):
            sink.sendall(chunk)
        ending = socket.SHUT_WR  # the other direction may have more to say
    with suppress(OSError):
        sink.shutdown(ending)
