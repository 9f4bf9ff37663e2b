"""One GET, to addresses that were checked, within a size and a time."""

import socket
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPException
from typing import NamedTuple

from urllib3 import HTTPHeaderDict
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError
from urllib3.util import Url, parse_url

AGENT = "siftkit"
_PORTS = {"http": 80, "https": 443}
_HEADERS = {"User-Agent": AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate", "Connection": "close"}


class Target(NamedTuple):
    """A URL that can be fetched."""

    url: Url
    host: str
    port: int

    @classmethod
    def of(cls, written: str) -> "Target":
        url = parse_url(written.strip())
        if url.scheme not in _PORTS or not url.host or url.auth:
            raise ValueError(
                "fetch takes http:// and https:// URLs with no password; for a file, use index.whole(hits)"
            )
        return cls(url._replace(fragment=None), url.host.strip("[]"), url.port or _PORTS[url.scheme])


class Reply(NamedTuple):
    """A server's answer. Only a success has its body read."""

    status: int
    headers: HTTPHeaderDict
    body: bytes


def get(target: Target, addresses: list[str], seconds: float, most_bytes: int) -> Reply:
    """Return the answer, with up to `most_bytes` of its decompressed body."""
    deadline = time.monotonic() + seconds
    try:
        with closing(_connect(target, addresses, deadline)) as connection:
            # A socket's timeout starts again with every byte, so a server that drips must be cut off.
            alarm = threading.Timer(deadline - time.monotonic(), _cut_off, [connection.sock])
            alarm.start()
            try:
                headers = {"Host": str(target.url.netloc), **_HEADERS}
                connection.request("GET", target.url.request_uri, headers=headers, preload_content=False)
                with connection.getresponse() as response:
                    body = response.read(most_bytes) if response.status < 300 else b""
            finally:
                alarm.cancel()
        if time.monotonic() < deadline:
            return Reply(response.status, response.headers, body)
    except (OSError, HTTPError, HTTPException) as fault:
        if time.monotonic() < deadline:
            raise OSError(f"no whole answer from {target.host}: {fault.__cause__ or fault}") from None
    raise TimeoutError(f"{target.host} took too long; to wait longer, raise timeout")


def _connect(target: Target, addresses: list[str], deadline: float) -> HTTPConnection:
    """Connect by number, since a second look-up of the name could give an address that was not checked."""
    address, *others = addresses
    left = max(deadline - time.monotonic(), 0.001)
    # An address that hangs leaves time for the next.
    share = left / 2 if others else left
    connection = (
        HTTPSConnection(address, target.port, timeout=share, server_hostname=target.host)
        if target.url.scheme == "https"
        else HTTPConnection(address, target.port, timeout=share)
    )
    try:
        connection.connect()
    except (OSError, HTTPError):
        connection.close()
        if not others:
            raise
        return _connect(target, others, deadline)
    connection.timeout = left
    return connection


def _cut_off(connected: socket.socket) -> None:
    with suppress(OSError):
        # Not the TLS socket's own method, which drops state that the reading thread is using.
        socket.socket.shutdown(connected, socket.SHUT_RDWR)
