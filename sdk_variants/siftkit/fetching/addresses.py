"""Which addresses `fetch` may connect to. A page or a search result must not steer it into the user's own network."""

import socket
import threading
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

# Gateways turn these into the IPv4 address in their last four bytes.
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


def is_public(written: str) -> bool:
    """Return whether an IP address is one host's on the internet, and so is any IPv4 address that it wraps."""
    address = ip_address(written)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        return is_public(str(inner)) if inner else address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast


def resolve(host: str, port: int, seconds: float, *, allow_private: bool) -> list[str]:
    """Return a host's addresses, or raise if any of them may not be connected to."""
    found: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            found.set_result([str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)])
        except Exception as fault:
            found.set_exception(fault)

    # A look-up has no timeout and cannot be stopped, so a slow one is left behind.
    threading.Thread(target=look_up, daemon=True).start()
    try:
        addresses = found.result(seconds)
    except TimeoutError:
        raise TimeoutError(f"finding {host} took too long; to wait longer, raise timeout") from None
    except socket.gaierror as fault:
        raise OSError(f"cannot find {host}: {fault.strerror}") from None
    if not allow_private and (private := [address for address in addresses if not is_public(address)]):
        raise PermissionError(
            f"{host} is at the private address {private[0]}; if the user meant this host, pass allow_private=[{host!r}]"
        )
    return addresses
