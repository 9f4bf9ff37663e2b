"""The files in which two candidates of one start differ."""

from collections.abc import Callable

from skilltune.skill import Candidate
from skilltune.store.run_records import ChangedFile


def changed_files(before: Candidate, after: Candidate, original: Callable[[str], bytes | None]) -> list[ChangedFile]:
    """`original` gives the start's content of a workspace path."""
    files = []
    for path in after.files | before.files:
        old, new = (side.files[path] if path in side.files else original(path) for side in (before, after))
        if old != new:
            files.append(ChangedFile(path=path, before=old, after=new, executable=after.executable.get(path, False)))
    return files
