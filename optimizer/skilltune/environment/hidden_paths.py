"""Keeps what stays out of the copies from being read in place, through `sandbox.read` or the Python environment."""

from collections.abc import Iterator
from pathlib import Path

from skilltune.environment.copies import Copier
from skilltune.environment.ignored_files import is_metadata
from skilltune.environment.sdk_tests import TEST_FOLDERS, is_test_file
from skilltune.sandbox.interpreter import inspect_interpreter
from skilltune.workspace import Checkout, Workspace


def hidden_in_readable(workspace: Workspace, copier: Copier) -> list[Path]:
    """A path that `sandbox.read` names itself stays readable."""
    read = workspace.sandbox_read
    environment = {path.resolve() for path in inspect_interpreter(workspace.sandbox_python).needs}
    found = {*copier.withheld, *_tests(workspace), *_installed_tests(workspace, copier, environment)}
    for folder in filter(Path.is_dir, read):
        checkout = Checkout(folder)
        hidden = {path for path in checkout.untracked_hidden() if environment.isdisjoint(path.parents)}
        # A folder that git tracks nothing of is data that the user chose to show, and is no use without its metadata.
        tracked = checkout.tracked_folders() if hidden else set()
        found.update(path for path in hidden if path.parent in tracked or not is_metadata(path))
        found.update(checkout.unwatched_changes())
    readable = {*read, *environment}
    # Hiding a link would hide its target.
    return sorted(path for path in found - readable if not readable.isdisjoint(path.parents) and not path.is_symlink())


def _tests(workspace: Workspace) -> Iterator[Path]:
    """Their data stays readable, since tasks may use it."""
    above = {folder for package in workspace.sdk_folders for folder in Path(package).parents}
    usual = {workspace.root / folder / name for folder in above for name in TEST_FOLDERS}
    for place in usual | {workspace.root / tests for tests in [workspace.sdk_tests] if tests}:
        yield from (file for file in (place, *place.rglob("*.py")) if is_test_file(file.name) and file.is_file())


def _installed_tests(workspace: Workspace, copier: Copier, environment: set[Path]) -> Iterator[Path]:
    """An installed copy of the SDK has the tests of its packages too."""
    sites = [site for prefix in environment for site in prefix.glob("lib/python*/*-packages")]
    for test in map(Path, copier.package_tests):
        for package in filter(test.is_relative_to, workspace.sdk_folders):
            inner = test.relative_to(Path(package).parent)
            for installed in filter(Path.is_file, (site / inner for site in sites)):
                yield from (installed, *installed.parent.glob(f"__pycache__/{installed.stem}.*"))
