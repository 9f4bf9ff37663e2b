"""What both ways of making a workspace share: from a library, and from an example."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from rich.console import Console

from skilltune.errors import InputError
from skilltune.printable import printable


def require_free(root: Path, files: Iterable[str | Path], advice: str = "") -> None:
    """Refuses to go on if something is where one of these files, or a folder above it, would be."""
    for path in (root / file for file in files):
        if in_the_way := [above for above in path.parents if above.is_file()] + [path] * os.path.lexists(path):
            raise InputError(f"already exists, so nothing was written{advice}", file=in_the_way[0])


def begin_next_steps(console: Console, workspace: str) -> None:
    console.print("\nNext:", style="bold")
    if Path(workspace) != Path.cwd().resolve():
        console.print(printable(f"  cd {shlex.quote(os.path.relpath(workspace))}"))
