"""Decides what every candidate's sandbox may read, and its variables and limits."""

from collections.abc import Iterator
from pathlib import Path

from skilltune.environment.copying.copier import VersionCopier
from skilltune.environment.copying.ignored_files import is_metadata
from skilltune.environment.copying.package_tests import TEST_FOLDERS, is_test_file
from skilltune.environment.programs import install_programs
from skilltune.sandbox import Limits, Policy
from skilltune.sandbox.visible_files import inspect_interpreter
from skilltune.skill import SKILL_FILES
from skilltune.workspace import Checkout, Workspace


def base_policy(workspace: Workspace, copier: VersionCopier, programs: Path) -> Policy:
    """The policy of [sandbox], before any candidate's files are added to it. It fills the folder `programs`."""
    section = workspace.config.sandbox
    return Policy(
        python=workspace.sandbox_python,
        read=(*workspace.sandbox_read, *install_programs(workspace, programs)),
        program_paths=(programs,) if section.programs else (),
        hide=(*copier.private_paths, *_hidden_in_readable(workspace, copier)),
        env=workspace.sandbox_env | _variables(workspace),
        limits=Limits.model_validate(section.model_dump(include=set(Limits.model_fields))),
    )


def _variables(workspace: Workspace) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else _readable_path(workspace, f"sandbox.variables.{name}", value.path)
        for name, value in workspace.config.sandbox.variables.items()
    }


def _readable_path(workspace: Workspace, key: str, path: str) -> str:
    resolved = (workspace.root / Path(path).expanduser()).resolve()
    if not resolved.exists():
        raise workspace.problem(key, f"no such file or folder: {path}")
    if not any(map(resolved.is_relative_to, workspace.sandbox_read)):
        raise workspace.problem(key, f"the sandbox cannot read {path}; add it to sandbox.read")
    return str(resolved)


def _hidden_in_readable(workspace: Workspace, copier: VersionCopier) -> list[Path]:
    """What stays out of the copies, but could be read in place through `sandbox.read` or the Python environment.

    A path that `sandbox.read` names itself stays readable.
    """
    read = workspace.sandbox_read
    environment = {path.resolve() for path in inspect_interpreter(workspace.sandbox_python).needs}
    found = {*copier.withheld, *_tests(workspace), *_installed_tests(workspace, copier, environment)}
    # A rollout with no skill, or with another version, must not find this one.
    found.update(workspace.root / workspace.skill_folder / name for name in SKILL_FILES)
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
    """The workspace's test files. Their data stays readable, since tasks may use it."""
    above = {folder for package in workspace.sdk_folders for folder in Path(package).parents}
    usual = {workspace.root / folder / name for folder in above for name in TEST_FOLDERS}
    for place in usual | {workspace.root / tests for tests in [workspace.sdk_tests] if tests}:
        yield from (file for file in (place, *place.rglob("*.py")) if is_test_file(file.name) and file.is_file())


def _installed_tests(workspace: Workspace, copier: VersionCopier, environment: set[Path]) -> Iterator[Path]:
    """The packages' tests as they are in an installed copy of the SDK."""
    sites = [site for prefix in environment for site in prefix.glob("lib/python*/*-packages")]
    for test in map(Path, copier.package_tests):
        for package in filter(test.is_relative_to, workspace.sdk_folders):
            inner = test.relative_to(Path(package).parent)
            for installed in filter(Path.is_file, (site / inner for site in sites)):
                yield from (installed, *installed.parent.glob(f"__pycache__/{installed.stem}.*"))
