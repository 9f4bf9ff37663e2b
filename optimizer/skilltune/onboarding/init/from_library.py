"""Makes a workspace in a library's own repository."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.frozen import Frozen
from skilltune.lint import lint_path
from skilltune.onboarding.init.config_text import TASKS_FILE, config_text
from skilltune.onboarding.init.first_skill import find_skill, skill_name, write_skill
from skilltune.onboarding.init.library import find_library
from skilltune.onboarding.init.new_folder import begin_next_steps, require_free
from skilltune.onboarding.init.python import find_python, install_advice
from skilltune.onboarding.init.sandbox_check import TEST_SECONDS, try_in_sandbox
from skilltune.printable import printable
from skilltune.sdk import read_sdk
from skilltune.workspace import CONFIG_NAME, create_repository, replace_files


class LibraryWorkspace(Frozen):
    """What `init` found and wrote, which is also its JSON."""

    path: str
    files: tuple[str, ...]
    new_repository: bool
    packages: tuple[str, ...]
    python: str | None  # None is skilltune's own
    tests: str | None  # only if they passed
    skill: str
    skill_tokens: int
    notes: tuple[str, ...]


def start_workspace(
    folder: Path, progress: Progress, *, packages: Sequence[str] = (), skill: Path | None = None
) -> LibraryWorkspace:
    """Writes a config, a first skill and an empty suite for a library. It writes over no file, and commits nothing."""
    root = folder.resolve()
    if not root.is_dir():
        raise InputError("no such folder; name a library's, or start from an example with --example", file=folder)
    require_free(root, [CONFIG_NAME])
    progress.begin("Reading the library")
    library = find_library(root, packages)
    python = find_python(root, library)
    files = {} if (root / TASKS_FILE).is_file() else {TASKS_FILE: ""}
    if not (skill_folder := find_skill(root, library, skill)):
        skill_folder = f"skills/{skill_name(library)}"
        files[f"{skill_folder}/SKILL.md.j2"] = write_skill(root, library, read_sdk(root, library.packages))
    files[CONFIG_NAME] = config_text(library, skill_folder, python, "they have not been tried")
    require_free(root, files)
    replace_files(root, {name: text.encode() for name, text in files.items()})
    new_repository = create_repository(root) is not None

    progress.begin(f"Trying the SDK, and its tests for up to {TEST_SECONDS} s, in the sandbox")
    problem, why_no_tests = try_in_sandbox(root, library.tests)
    why_no_tests = why_no_tests if library.tests else "no tests were found"
    replace_files(root, {CONFIG_NAME: config_text(library, skill_folder, python, why_no_tests).encode()})
    needs = (*library.dependencies, *(["pytest"] if library.tests else []))
    notes = [problem, install_advice(root, python, needs) if problem or why_no_tests else None]
    if why_no_tests:
        notes.append(f"sdk.tests is left out: {why_no_tests}. Docstrings can be tuned without it, signatures cannot.")

    progress.begin("Checking the skill")
    linted = lint_path(root / skill_folder)
    if not linted.passed:
        notes.append(f"The skill has faults, which `skilltune lint {shlex.quote(skill_folder)}` lists.")
    return LibraryWorkspace(
        path=str(root),
        files=tuple(sorted(files)),
        new_repository=new_repository,
        packages=library.packages,
        python=python,
        tests=None if why_no_tests else library.tests,
        skill=skill_folder,
        skill_tokens=linted.tokens,
        notes=tuple(filter(None, notes)),
    )


def show_library_workspace(console: Console, new: LibraryWorkspace) -> None:
    own_python = "skilltune's own; no .venv, venv or $VIRTUAL_ENV was found"
    lines = [
        f"Package  {', '.join(new.packages)}",
        f"Python   {new.python or own_python}",
        f"Tests    {f'{new.tests}, which pass in the sandbox' if new.tests else 'none'}",
        f"Skill    {new.skill}, {new.skill_tokens:,} tokens",
        "",
        f"Wrote {', '.join(new.files)}{', and made a git repo' if new.new_repository else ''}. Nothing was committed.",
    ]
    for line in lines:
        console.print(printable(line))
    for note in new.notes:
        console.print(printable(note), style="yellow")
    begin_next_steps(console, new.path)
    console.print("  skilltune tasks   draft tasks from doctests, the README and tests; it needs no key")
    console.print(f"  skilltune doctor  check the set-up and estimate the cost, once {CONFIG_NAME} names your model")
    console.print("  skilltune run     tune")
