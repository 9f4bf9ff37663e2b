"""The state of the process as the task's setup left it, which a check must find again after the agent's code."""

from __future__ import annotations

import builtins
import os
import sys
from types import ModuleType

from .imports import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BUILTINS = vars(builtins)


class SetupState:
    """The built-ins, folder, import path and streams after the setup, which `restore` brings back."""

    def __init__(self, names: dict[str, Any]) -> None:
        """`names` are those of the setup, and go on to be the agent's."""
        self.names = names
        self.home = os.environ["HOME"]
        self.builtins = dict(_BUILTINS)
        self.from_setup = dict(names)
        self.conftest = _read(f"{self.home}/conftest.py")
        self._folder = self.home
        with suppress(OSError):  # the setup removed it
            self._folder = os.getcwd()  # noqa: PTH109 (pathlib is slow to import)
        self._path = list(sys.path)
        self._streams = sys.stdout, sys.stderr
        self._imported: dict[str, tuple[str, bytes]] = {}
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> None:
        """Finds nothing. It notes what a module in the working folder held when it was imported."""
        stem = f"{self.home}/{name.replace('.', '/')}"
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if (source := _read(file)) is not None:
                self._imported[name] = file, source

    def restore(self) -> None:
        _BUILTINS.update(self.builtins)
        with suppress(OSError):
            os.chdir(self._folder)
        sys.path[:] = dict.fromkeys([*self._path, *sys.path])
        sys.stdout, sys.stderr = (_reopened(stream) for stream in self._streams)
        self._forget_rewritten_modules()

    def _forget_rewritten_modules(self) -> None:
        """Unloads rewritten modules, so that a check imports the files as the agent left them."""
        sys.path_importer_cache.pop(self.home, None)
        if any(_read(file) != source for file, source in self._imported.values()):
            for name, (file, _) in self._imported.items():
                if getattr(sys.modules.get(name), "__file__", None) == file:
                    del sys.modules[name]


def _read(file: str) -> bytes | None:
    if os.path.isfile(file):  # noqa: PTH113
        with suppress(OSError), open(file, "rb") as opened:  # noqa: PTH123
            return opened.read()
    return None


def _reopened(stream: Any) -> Any:
    with suppress(ValueError):  # the agent's code closed it, or took its buffer
        stream.flush()
        return stream
    return open(os.devnull, "w")  # noqa: PTH123
