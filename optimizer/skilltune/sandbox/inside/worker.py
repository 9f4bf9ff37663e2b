"""Prepares the process, then answers the host's requests, which are marshalled, with one line of JSON each."""

from __future__ import annotations

import marshal
import os
import resource
import sys
from _frozen_importlib_external import PathFinder
from types import SimpleNamespace

from .hide_files import hide_files
from .imports import suppress
from .repl import Repl
from .sdk_log import SdkLog
from .tracer import CallTracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The kernel's cap counts threads, and all of a user's tasks, so it is only a backstop to the watchdog.
_SPARE_TASKS = 2048


def serve(start: dict[str, Any]) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _set_limits(start["largest_file"], start["processes"])
    if start["readable"]:
        hide_files(start["readable"])
    _write_files(start.pop("files"))
    _make_links(start.pop("links"))
    # The scratch folder comes last, so that a stray re.py in it cannot break the worker.
    sys.path[:] = dict.fromkeys([*start["import_paths"], *filter(None, sys.path), os.environ["HOME"]])
    _prefer(start["import_paths"])
    repl = Repl(CallTracer(start["watch"]), SdkLog(start["traced"]))
    modes = {"setup": repl.setup, "run": repl.run, "check": repl.check}
    # Held here, because the code may replace what it finds in these modules.
    encode, decode, getpid, leave = _json_encoder(), marshal.load, os.getpid, os._exit
    worker = getpid()
    nonce, reply = start["nonce"], dict[str, object]()
    # A fork of the code returns here too, and must not answer.
    while getpid() == worker:
        replies.write(f"{nonce}{encode(reply)}\n".encode())
        replies.flush()
        if not requests.peek(1):
            break
        request = decode(requests)
        nonce, reply = request["nonce"], modes[request["mode"]](request["code"])
    leave(0)


def _json_encoder() -> Callable[[object], str]:
    """The one that `json` would use, without the rest of that package."""
    try:
        from _json import encode_basestring_ascii, make_encoder
    except ImportError:
        import json

        return json.JSONEncoder().encode
    encoder = make_encoder(None, repr, encode_basestring_ascii, None, ":", ",", False, False, True)
    return lambda value: "".join(encoder(value, 0))


def _set_limits(largest_file: int, processes: int) -> None:
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: largest_file}
    if sys.platform == "linux":  # macOS has a cap of its own on each user's processes
        with open("/proc/loadavg") as load:  # noqa: PTH123
            limits[resource.RLIMIT_NPROC] = int(load.read().split()[3].partition("/")[2]) + processes + _SPARE_TASKS
    for kind, wanted in limits.items():
        _, ceiling = resource.getrlimit(kind)
        limit = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (limit, limit))


def _write_files(files: dict[str, bytes]) -> None:
    for name, body in files.items():
        from pathlib import Path

        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(body)


def _prefer(import_paths: list[str]) -> None:
    """Makes these paths win over the finder that some editable installs put ahead of `sys.path`."""
    ours = {name.partition(".")[0] for path in import_paths if os.path.isdir(path) for name in os.listdir(path)}  # noqa: PTH112, PTH208

    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        return PathFinder.find_spec(name, path) if name.partition(".")[0] in ours else None

    sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))


def _make_links(links: dict[str, str]) -> None:
    for name, target in links.items():
        from pathlib import Path

        with suppress(FileExistsError, NotADirectoryError):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).symlink_to(target)
