"""The seccomp filters that close what each back end leaves open."""

import errno
import os
import struct

from . import versions

_Verdicts = dict[tuple[int, int | None], list[bytes]]

# The column of each machine in the tables below, and its seccomp identifier.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# Later calls are reported as missing, so a new kernel opens no new way to change a file.
_NEWEST_KNOWN = 450

_ALWAYS_REFUSED = {
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "unshare": (272, 97),
    "setns": (308, 268),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
# They could change a file outside the sandbox. Programs that copy permissions pass over this error in silence.
_UNSUPPORTED = {
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
}
# Without namespaces, these reach files, IPC objects and processes outside the sandbox.
_REFUSED = {
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "semget": (64, 190),
    "semop": (65, 193),
    "semctl": (66, 191),
    "semtimedop": (220, 192),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "msgctl": (71, 187),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "setpriority": (141, 140),
    "ioprio_set": (251, 30),
}
# These succeed and do nothing. A filter cannot see paths, and refusing would break shutil.copy in scratch.
_IGNORED = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    # Every process stays in one group, which one signal ends however fast it forks.
    "setpgid": (109, 154),
    "setsid": (112, 157),
}
# Their first argument is a process id, and 0 means the caller.
_ONLY_ON_ITSELF = {
    "prlimit64": (302, 261),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
}
# Their first argument is the process or the thread that gets the signal.
_SIGNALS = {
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
}
_PIDFD_SEND_SIGNAL, _FCNTL, _SECCOMP = (424, 424), (72, 25), (317, 277)
# Each with the place of its flags.
_OPENS = {"open": ((2, None), 1), "openat": ((257, 56), 2)}
_OPENAT2, _TRUNCATE = (437, 437), (76, 45)
_FALLOCATE, _IOCTL, _UTIMENSAT = (285, 47), (16, 29), (280, 88)
_SOCKET, _SOCKETPAIR, _CONNECT, _SETSOCKOPT = (41, 198), (53, 199), (42, 203), (54, 208)
_BIND, _LISTEN = (49, 200), (50, 201)
# Each with the place of its flags.
_SENDS = {"sendto": ((44, 206), 3), "sendmsg": ((46, 211), 2), "sendmmsg": ((307, 269), 3)}
# By level. They would send a connection's packets by way of another device or host.
_DETOURS = {
    1: {"SO_BINDTODEVICE": 25, "SO_BINDTOIFINDEX": 62},
    0: {"IP_OPTIONS": 4, "IP_UNICAST_IF": 50},
    41: {"IPV6_2292PKTOPTIONS": 6, "IPV6_PKTINFO": 50, "IPV6_RTHDR": 57, "IPV6_UNICAST_IF": 76},
}

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NUMBER_AT, _MACHINE_AT, _ARGUMENTS_AT = 0, 4, 16
_AF_INET, _AF_INET6, _SOCK_STREAM, _SOCK_SEQPACKET, _SOCKET_TYPE_MASK = 2, 10, 1, 5, 0xF
_IPPROTO_TCP, _MSG_FASTOPEN = 6, 0x20000000
_TERMINAL_IOCTLS, _IOCTL_FAMILY_MASK = 0x5400, 0xFF00
_ACCESS_MODE, _IOCTLS_ONLY, _O_TRUNC = 3, 3, 0o1000
_F_SETOWN, _F_SETOWN_EX, _NEW_LISTENER = 8, 15, 8


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, operand)


def _result(error_number: int) -> list[bytes]:
    return [_step(_RETURN, 0x00050000 | error_number)]


_ALLOW = [_step(_RETURN, 0x7FFF0000)]
_HAND_OVER = [_step(_RETURN, 0x7FC00000)]
_REFUSE = _result(errno.EPERM)
_IGNORE = _result(0)
_MISSING = _result(errno.ENOSYS)


def _if_equal(value: int, then: list[bytes]) -> list[bytes]:
    return [_step(_IF_EQUAL, value, 0, len(then)), *then]


def _if_argument(index: int, value: int, then: list[bytes], mask: int = 0xFFFFFFFF) -> list[bytes]:
    """Compares the low 32 bits."""
    return [_step(_LOAD, _ARGUMENTS_AT + 8 * index), _step(_AND, mask), *_if_equal(value, then)]


def namespace_filter() -> bytes:
    """The filter for bubblewrap. It allows IP sockets only, since a Unix socket leads out of a network namespace."""
    only_ip = _if_argument(0, _AF_INET, _ALLOW) + _if_argument(0, _AF_INET6, _ALLOW) + _REFUSE
    return _assemble({_SOCKET: only_ip})


def landlock_filter(version: int, *, connects: bool) -> bytes:
    """The filter for what Landlock does not cover: most sockets, file metadata and other processes' settings."""
    return _assemble(
        {
            **(_brokered_tcp() if connects else {_SOCKET: _REFUSE}),
            **(_guarded_opens(version) if version < versions.DEVICE_IOCTLS else {}),
            **(_brokered_signals() if version < versions.SCOPES else {}),
            **dict.fromkeys(_REFUSED.values(), _REFUSE),
            **dict.fromkeys(_UNSUPPORTED.values(), _result(errno.EOPNOTSUPP)),
            **dict.fromkeys(_IGNORED.values(), _IGNORE),
            **dict.fromkeys(_ONLY_ON_ITSELF.values(), _if_argument(0, 0, _ALLOW) + _REFUSE),
            # `timeout` signals the group that it believes it has made, which would end the whole session.
            _SIGNALS["kill"]: _if_argument(0, 0, _IGNORE) + (_HAND_OVER if version < versions.SCOPES else _ALLOW),
            # It can reserve disk beyond the limit on file size. The C library falls back on writing.
            _FALLOCATE: _result(errno.EOPNOTSUPP),
            # File systems' own requests change the flags of files that are open only for reading.
            _IOCTL: _if_argument(1, _TERMINAL_IOCTLS, _ALLOW, _IOCTL_FAMILY_MASK) + _result(errno.ENOTTY),
            # Path.touch sets a path to the present time, and creates the file only if that fails.
            _UTIMENSAT: _if_argument(1, 0, _IGNORE) + _if_argument(2, 0, _REFUSE) + _IGNORE,
        }
    )


def handed_over() -> dict[int, str]:
    """The names of the calls that the broker may get, by their numbers on this machine."""
    column, _ = _MACHINES[os.uname().machine]
    return {numbers[column]: name for name, numbers in {"socket": _SOCKET, "connect": _CONNECT, **_SIGNALS}.items()}


def _guarded_opens(version: int) -> _Verdicts:
    """Closes the ways to change a file or a device without opening it for writing, which an older Landlock misses."""
    # This one's flags are in memory, where a filter cannot see them. Its callers fall back on openat.
    verdicts: _Verdicts = {_OPENAT2: _MISSING}
    for call, at in _OPENS.values():
        # Landlock lets any device be opened for neither reading nor writing, such as the user's terminal.
        refusals = _if_argument(at, _IOCTLS_ONLY, _REFUSE, _ACCESS_MODE)
        if version < versions.TRUNCATION:
            refusals += _if_argument(at, _O_TRUNC, _REFUSE, _ACCESS_MODE | _O_TRUNC)
        verdicts[call] = refusals + _ALLOW
    return verdicts | ({_TRUNCATE: _REFUSE} if version < versions.TRUNCATION else {})


def _brokered_signals() -> _Verdicts:
    """The broker judges signals. Abstract sockets need nothing, since the only Unix sockets are connected pairs."""
    return {
        **dict.fromkeys(_SIGNALS.values(), _HAND_OVER),
        # Its descriptor could be swapped after the broker had looked. Its callers fall back on kill.
        _PIDFD_SEND_SIGNAL: _MISSING,
        # The kernel signals the owner of a descriptor.
        _FCNTL: _if_argument(1, _F_SETOWN, _REFUSE) + _if_argument(1, _F_SETOWN_EX, _REFUSE) + _ALLOW,
        # If the broker died, a listener of the code's own could answer in its place.
        _SECCOMP: _if_argument(1, 0, _ALLOW, _NEW_LISTENER) + _REFUSE,
    }


def _brokered_tcp() -> _Verdicts:
    """The broker makes and connects TCP sockets. The rest closes the ways to use one that Landlock does not see."""
    tcp = _if_argument(2, 0, _HAND_OVER) + _if_argument(2, _IPPROTO_TCP, _HAND_OVER) + _REFUSE
    stream = _if_argument(1, _SOCK_STREAM, tcp, _SOCKET_TYPE_MASK) + _REFUSE
    options = []
    for level, detours in _DETOURS.items():
        refusals = [step for option in detours.values() for step in _if_argument(2, option, _REFUSE)]
        options += _if_argument(1, level, refusals + _ALLOW)
    return {
        _SOCKET: _if_argument(0, _AF_INET, stream) + _if_argument(0, _AF_INET6, stream) + _REFUSE,
        _CONNECT: _HAND_OVER,
        _SETSOCKOPT: options + _ALLOW,
        # Listening binds a socket that is not yet bound, and a fast open connects one.
        **dict.fromkeys((_BIND, _LISTEN), _REFUSE),
        **{call: _if_argument(at, 0, _ALLOW, _MSG_FASTOPEN) + _REFUSE for call, at in _SENDS.values()},
    }


def _assemble(verdicts: _Verdicts) -> bytes:
    """Adds the verdicts that both back ends need, and allows every other call."""
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise OSError(f"there is no seccomp filter for {machine}")
    column, identifier = _MACHINES[machine]
    verdicts = {
        **verdicts,
        **dict.fromkeys(_ALWAYS_REFUSED.values(), _REFUSE),
        # asyncio needs a stream pair, and Rust a packet pair to start a process. Both stay tied to their other end,
        # whereas one end of a datagram pair could send to any Unix socket.
        _SOCKETPAIR: [
            *_if_argument(1, _SOCK_STREAM, _ALLOW, _SOCKET_TYPE_MASK),
            *_if_argument(1, _SOCK_SEQPACKET, _ALLOW, _SOCKET_TYPE_MASK),
            *_REFUSE,
        ],
    }
    program = [_step(_LOAD, _MACHINE_AT), _step(_IF_EQUAL, identifier, 1), *_REFUSE]
    program += [_step(_LOAD, _NUMBER_AT), _step(_IF_ABOVE, _NEWEST_KNOWN, 0, 1), *_MISSING]
    for numbers, verdict in verdicts.items():
        if (number := numbers[column]) is not None:
            program += _if_equal(number, verdict)
    return b"".join(program + _ALLOW)
