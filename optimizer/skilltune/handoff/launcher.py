"""The script by which a worker reaches a queue from any folder, with any PATH, and without seeing where it is."""

import hashlib
import os
import shlex
import sys
import tempfile
from pathlib import Path

from skilltune.cache import cache_folder

RUNS_VARIABLE = "SKILLTUNE_HANDOFF_RUNS"
LAUNCHER_VARIABLE = "SKILLTUNE_HANDOFF_LAUNCHER"


def write_launcher(runs: Path) -> Path:
    """A `skilltune` that knows these runs. It outlasts them, so that a late worker is told that its work is over."""
    python, folder = shlex.quote(sys.executable), shlex.quote(str(runs))
    # -P keeps the worker's folder off the path of imports.
    script = os.fsencode(
        f'#!/bin/sh\nexport {RUNS_VARIABLE}={folder} {LAUNCHER_VARIABLE}="$0"\nexec {python} -P -m skilltune "$@"\n'
    )
    launcher = cache_folder().absolute() / hashlib.sha256(script).hexdigest()[:8] / "skilltune"
    if not launcher.exists():
        launcher.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=launcher.parent, delete=False) as draft:
            draft.write(script)
        Path(draft.name).chmod(0o700)
        Path(draft.name).replace(launcher)
    return launcher
