"""System calls that Python does not wrap."""

import ctypes
import errno
import os
import struct

from . import versions

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_SECCOMP = {"x86_64": 317, "aarch64": 277}
_SET_FILTER = 1
# Once a call is being answered, only a fatal signal interrupts it, so that it is never made twice.
# That came in the same kernel as Landlock's moves.
_NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5
_BYTES_PER_INSTRUCTION = 8
_CAPABILITY_VERSION = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes) -> int:
    """Calls a function of the C library. Bytes are passed by address."""
    widened = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = _libc[function](*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def signal_when_parent_ends(number: int) -> None:
    call("prctl", _PR_SET_PDEATHSIG, number, 0, 0, 0)


def adopt_orphans() -> None:
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def forbid_new_privileges() -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def drop_capabilities() -> None:
    """Drops all capabilities. Root gets them back at the next exec unless new privileges are forbidden."""
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))


def install_filter(program: bytes, version: int, *, brokered: bool) -> int:
    """Installs a seccomp filter. If `brokered`, returns the descriptor on which the calls handed over arrive."""
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _BYTES_PER_INSTRUCTION, ctypes.addressof(buffer))
    flags = _NEW_LISTENER | (_WAIT_KILLABLE if version >= versions.MOVES else 0)
    try:
        return call("syscall", _SECCOMP[os.uname().machine], _SET_FILTER, flags if brokered else 0, header)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise OSError("it needs a seccomp supervisor of its own, and skilltune runs under another") from None
        raise
