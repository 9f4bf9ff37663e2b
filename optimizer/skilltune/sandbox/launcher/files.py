"""Landlock rules: which files a process may open, and which processes it may signal."""

import os
import stat
import struct

from . import versions
from .kernel import call, forbid_new_privileges

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_EXECUTE, _WRITE, _READ, _LIST = 1, 2, 4, 8
_MOVE, _TRUNCATE, _DEVICE_IOCTL = 1 << 13, 1 << 14, 1 << 15
_EVERYTHING = (1 << 16) - 1
_ADDED_IN = {_MOVE: versions.MOVES, _TRUNCATE: versions.TRUNCATION, _DEVICE_IOCTL: versions.DEVICE_IOCTLS}
_FILE_RIGHTS = _EXECUTE | _WRITE | _READ | _TRUNCATE | _DEVICE_IOCTL
_ALL_TCP = _SIGNALS_AND_ABSTRACT_SOCKETS = 0b11

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_STATUS = ("/proc/self", "/proc/cpuinfo", "/proc/loadavg", "/proc/meminfo", "/proc/stat")


def landlock_version() -> int:
    return call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)


def confine(rules: dict[str, bool], scratch: str, version: int) -> None:
    """Allows reading where `rules` say so, and writing in `scratch` alone."""
    known = _known_rights(version)
    network = _ALL_TCP if version >= versions.TCP else 0
    ruleset = _create(known, network, _SIGNALS_AND_ABSTRACT_SOCKETS if version >= versions.SCOPES else 0)
    hidden = [path for path, readable in rules.items() if not readable]
    for path in (*(path for path, readable in rules.items() if readable), *_STATUS):
        real = os.path.realpath(path)
        # Python lists a folder to import from it, and Landlock cannot exempt a part of one from that.
        _allow(ruleset, real, _LIST)
        _allow_around(ruleset, real, hidden, _READ | _EXECUTE)
    for device in _DEVICES:
        _allow(ruleset, device, (_READ | _WRITE | _TRUNCATE) & known)
    _allow(ruleset, scratch, known)
    _enforce(ruleset)


def hide(paths: list[str], version: int) -> None:
    """Forbids reading `paths`, and nothing else that exists now."""
    # Any ruleset forbids moves between folders unless it grants them. Moving a hidden file still fails.
    move = _MOVE & _known_rights(version)
    ruleset = _create(_READ | move, 0, 0)
    _allow(ruleset, "/", move)
    _allow_around(ruleset, "/", paths, _READ)
    _enforce(ruleset)


def _known_rights(version: int) -> int:
    return _EVERYTHING - sum(right for right, added in _ADDED_IN.items() if version < added)


def _create(files: int, network: int, scopes: int) -> int:
    # An older kernel accepts the fields that it does not know, if they are zero.
    handled = struct.pack("QQQ", files, network, scopes)
    return call("syscall", _CREATE_RULESET, handled, len(handled), 0)


def _allow_around(ruleset: int, path: str, hidden: list[str], rights: int) -> None:
    """Allows a path but for what is hidden in it. Landlock can only allow, so it allows everything beside that."""
    if path in hidden:
        return
    folder = path.rstrip("/") + "/"
    inside = [each for each in hidden if each.startswith(folder)]
    if not inside:
        _allow(ruleset, path, rights)
    elif os.access(path, os.R_OK):
        for name in os.listdir(path):  # noqa: PTH208
            _allow_around(ruleset, folder + name, inside, rights)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        # Following a symlink would allow whatever it points to.
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, PermissionError):
        return
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _FILE_RIGHTS
    if rights:
        call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)


def _enforce(ruleset: int) -> None:
    forbid_new_privileges()
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
