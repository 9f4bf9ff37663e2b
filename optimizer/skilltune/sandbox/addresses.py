"""Addresses on this machine, as users write them."""

import ipaddress
import re
import socket

from skilltune.sandbox.launcher.routes import Endpoint

LOOPBACK = "127.0.0.1"


def endpoints_of(address: str) -> list[Endpoint]:
    """The endpoints that an address stands for, which for `localhost` are two. Raises `ValueError` unless loopback."""
    parts = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+)):([0-9]{1,5})", address)
    if not parts or not 0 < int(parts[3]) < 2**16:
        raise ValueError(f"{address!r} should be a host and a port, such as '127.0.0.1:9200'")
    host, port = parts[1] or parts[2], int(parts[3])
    if host.lower() == "localhost":
        return [(LOOPBACK, port), ("::1", port)]
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        number = None
    if not number or not number.is_loopback or getattr(number, "ipv4_mapped", None):
        raise ValueError(f"{address!r} is not a loopback address; forward a port of 127.0.0.1 to it, as `ssh -L` does")
    return [(str(number), port)]


def as_text(endpoint: Endpoint) -> str:
    host, port = endpoint
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_listening(endpoint: Endpoint) -> bool:
    try:
        socket.create_connection(endpoint, timeout=5).close()
    except OSError:
        return False
    return True
