"""Finds the Python that has a library's dependencies, and what it lacks, without running it."""

import os
import re
import shlex
import sys
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from skilltune.onboarding.init.library import Library, is_environment
from skilltune.sdk.layout import PROJECT_FILES
from skilltune.workspace import read_if_there


def find_python(root: Path, library: Library) -> str | None:
    """The Python of the library's virtual environment, as the config spells it, or None if it has none."""
    near = [folder / name for folder in (root / library.project, root) for name in (".venv", "venv", "env")]
    active = [Path(os.environ[name]).absolute() for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    for folder in (*near, *active):
        if is_environment(folder) and (python := folder / "bin" / "python").exists():
            return (python.relative_to(root) if python.is_relative_to(root) else python).as_posix()
    return None


def install_advice(root: Path, python: str | None, requirements: tuple[str, ...]) -> str | None:
    """Tells the user how to install the requirements that are missing, if any are."""
    if not (missing := _missing(root, python, requirements)):
        return None
    names, install = ", ".join(need.name for need in missing), shlex.join(f"{n.name}{n.specifier}" for n in missing)
    if python:
        return f"{python} lacks {names}: run `{shlex.quote(python)} -m pip install {install}`, or its like with uv."
    return (
        f"skilltune's own Python lacks {names}: run `python -m venv .venv && .venv/bin/pip install {install}`, "
        'and set sandbox.python = ".venv/bin/python".'
    )


def pytest_plugins(project: Path, complaint: str) -> list[str]:
    """The plugins that the project lists and whose options pytest refused, as pytest-benchmark for --benchmark-skip."""
    files = [*(project / name for name in PROJECT_FILES), *project.glob("requirements*.txt")]
    listed = {name for file in files for name in re.findall(rb"pytest-(\w+)", read_if_there(file) or b"")}
    return sorted(f"pytest-{name.decode()}" for name in listed if f"--{name.decode()}" in complaint)


def _missing(root: Path, python: str | None, requirements: tuple[str, ...]) -> list[Requirement]:
    folders, version = sys.path, {}
    if python:
        sites = sorted((root / python).parents[1].glob("lib/python3*/site-packages"))
        folders = [str(site) for site in sites]
        version = {"python_version": sites[0].parent.name.removeprefix("python").rstrip("t")} if sites else {}
    installed = {canonicalize_name(found.name or "") for found in distributions(path=folders)}
    missing = []
    for text in requirements:
        try:
            need = Requirement(text)
        except InvalidRequirement:
            continue
        applies = not need.marker or need.marker.evaluate(version)
        if applies and canonicalize_name(need.name) not in installed:
            missing.append(need)
    return missing
