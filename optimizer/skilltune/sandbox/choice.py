"""Picks a back end that works on this machine."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from skilltune.errors import InputError, SkilltuneError
from skilltune.sandbox.backend import Sandbox
from skilltune.sandbox.bubblewrap import Bubblewrap
from skilltune.sandbox.confinement import check_confinement
from skilltune.sandbox.landlock import Landlock
from skilltune.sandbox.policy import Policy

_BACK_ENDS: dict[str, tuple[Callable[[], Sandbox], str]] = {
    "bubblewrap": (Bubblewrap, "install a recent bubblewrap and allow user namespaces"),
    "landlock": (Landlock, "use Linux 6.12 or later with Landlock enabled"),
}


def choose_sandbox(name: Literal["auto", "bubblewrap", "landlock"] = "auto") -> Sandbox:
    """The first back end that is seen to confine. There is no unconfined fallback."""
    if name != "auto" and name not in _BACK_ENDS:
        raise InputError(f"unknown sandbox {name!r}; choose auto, {' or '.join(_BACK_ENDS)}")
    if sys.platform != "linux":
        raise SkilltuneError("the sandbox needs Linux: use a Linux container, a virtual machine or WSL 2")
    failures, remedies = [], []
    for create, remedy in _BACK_ENDS.values() if name == "auto" else [_BACK_ENDS[name]]:
        try:
            sandbox = create()
            check_confinement(sandbox, Policy(python=Path(sys.executable)))
        except SkilltuneError as error:
            failures.append(error)
            remedies.append(remedy)
        else:
            return sandbox
    causes = "; ".join(map(str, failures))
    raise SkilltuneError(f"no working sandbox ({causes}): {', or '.join(remedies)}") from failures[-1]
