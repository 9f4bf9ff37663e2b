"""The `save` and `load` primitives, which carry results from one turn or process to the next."""

import json
import os
import re
from collections.abc import Sized
from pathlib import Path
from typing import Any

from siftkit.serial import to_json
from siftkit.tracing import trace


def save(name: str, value: Any) -> None:
    """Keep hits, or any JSON value, in a file for a later `load`."""
    write_whole(_path(name), to_json(value))
    trace("save", [name], {}, _size(value), "1 file")


def state_folder() -> Path:
    """Return where siftkit keeps things between processes."""
    return Path(os.environ.get("SIFTKIT_STATE") or ".siftkit")


def write_whole(path: Path, text: str) -> None:
    """Write a file beside its place first, so that an interruption leaves the older one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(name: str) -> Any:
    """Return what was saved under this name."""
    path = _path(name)
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError:
        names = ", ".join(sorted(repr(other.stem) for other in path.parent.glob("*.json"))) or "nothing"
        raise FileNotFoundError(f"nothing is saved as {name!r}; {path.parent} has {names}") from None
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    trace("load", [name], {}, "1 file", _size(value))
    return value


def _path(name: str) -> Path:
    if not isinstance(name, str):
        raise TypeError(f"the name comes first, as in save('hits', hits); got {name!r:.80}")
    if not re.fullmatch(r"\w[\w .-]{0,79}", name):
        raise ValueError(f"a name is up to 80 letters, digits, spaces, dots and dashes; got {name!r:.80}")
    return state_folder() / f"{name}.json"


def _size(value: object) -> int:
    return len(value) if isinstance(value, Sized) and not isinstance(value, str) else 1
