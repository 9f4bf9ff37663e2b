"""An unfinished run's own copy of its start and of the SDK's tests, so that the user may go on editing both.

The start's commit would not do: it lacks built files, the targets of links and uncommitted tests.
"""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path

from skilltune.environment.package_layout import write_file
from skilltune.run.context import RunContext
from skilltune.skill import Candidate
from skilltune.store import RunStore
from skilltune.workspace.writing import read_if_there


def keep_start(context: RunContext, store: RunStore) -> None:
    environment = context.environment
    with store.start_archive.open("wb") as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(environment.root, "start")
            if environment.tests:
                archive.add(environment.tests_root, "tests")
        file.flush()
        os.fsync(file.fileno())


class StartCopy:
    """A stored start, unpacked for resuming."""

    def __init__(self, store: RunStore) -> None:
        """Raises `OSError` or `tarfile.TarError` if the run's copy is lost."""
        self._unpacked = Path(tempfile.mkdtemp())
        self.root = self._unpacked / "start"
        with tarfile.open(store.start_archive) as archive:
            archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # from Python 3.11.4
            archive.extractall(self._unpacked)

    def restore_tests(self, context: RunContext) -> None:
        if context.environment.tests:
            shutil.rmtree(context.environment.tests_root)
            (self._unpacked / "tests").rename(context.environment.tests_root)

    def restore_rival(self, context: RunContext, edited: Candidate) -> None:
        """Brings back the edits of a `try`. From then on, this copy has them."""
        for path, content in edited.files.items():
            write_file(self.root / path, content, edited.executable.get(path, False))
        context.environment.candidate_at(self.root, edited.edits[0].reason)

    def changed_since(self, context: RunContext) -> list[str]:
        """The files that the working tree has changed, gained or lost."""
        now = self._unpacked / "now"
        context.environment.copier.copy_working_tree(now)
        roots = (self.root, now)
        paths = {
            file.relative_to(root).as_posix()
            for root in roots
            for path in context.environment.tuned_paths
            for file in (root / path, *(root / path).rglob("*"))
        }
        return sorted(path for path in paths if len({read_if_there(root / path) for root in roots}) > 1)
