"""Picks a back end that works on this machine."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from skilltune.errors import InputError, SkilltuneError
from skilltune.sandbox.backend import Sandbox
from skilltune.sandbox.bubblewrap import Bubblewrap
from skilltune.sandbox.bubblewrap_cure import bubblewrap_cure
from skilltune.sandbox.confinement import check_confinement
from skilltune.sandbox.landlock import Landlock
from skilltune.sandbox.policy import Policy
from skilltune.sandbox.seatbelt import Seatbelt

BackEndName = Literal["auto", "bubblewrap", "landlock", "seatbelt"]


class _BackEnd(NamedTuple):
    create: Callable[[], Sandbox]
    remedy: Callable[[], str]


_BY_PLATFORM = {
    "linux": {
        "bubblewrap": _BackEnd(Bubblewrap, bubblewrap_cure),
        "landlock": _BackEnd(Landlock, lambda: "use Linux 5.15 or later with Landlock enabled"),
    },
    "darwin": {
        "seatbelt": _BackEnd(
            Seatbelt, lambda: "run skilltune outside any other sandbox, or in a Linux virtual machine"
        ),
    },
}


def require_platform() -> None:
    if sys.platform in ("win32", "cygwin"):
        raise SkilltuneError("there is no sandbox for Windows: run skilltune in WSL 2, which `wsl --install` sets up")
    if sys.platform not in _BY_PLATFORM:
        raise SkilltuneError("the sandbox needs Linux or macOS: use a Linux virtual machine")


def choose_sandbox(name: BackEndName = "auto") -> Sandbox:
    """The first back end that is seen to confine. There is no unconfined fallback."""
    require_platform()
    back_ends = _BY_PLATFORM[sys.platform]
    if name != "auto" and name not in back_ends:
        raise InputError(f"sandbox.backend: this system has no {name}; choose auto or {' or '.join(back_ends)}")
    failures: list[SkilltuneError] = []
    remedies: list[str] = []
    for create, remedy in back_ends.values() if name == "auto" else [back_ends[name]]:
        try:
            sandbox = create()
            check_confinement(sandbox, Policy(python=Path(sys.executable)))
        except SkilltuneError as error:
            failures.append(error)
            remedies.append(remedy())
        else:
            if failures:
                sandbox.notes.append(
                    f"Landlock stands in for bubblewrap ({failures[0]}), and refuses the code's own servers and "
                    f"multiprocessing pools. If tasks need those, {remedies[0]}."
                )
            return sandbox
    causes = "; ".join(map(str, failures))
    raise SkilltuneError(f"no working sandbox ({causes}): {'; or '.join(remedies)}") from failures[-1]
