"""Makes a workspace in a library's own repository."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from skilltune.errors import InputError, SkilltuneError
from skilltune.execution.progress import Progress
from skilltune.frozen import Frozen
from skilltune.lint import lint_path
from skilltune.models import is_local
from skilltune.onboarding.init.by_model.writer import WrittenSkill, write_with_model
from skilltune.onboarding.init.config_text import TASKS_FILE, config_text, with_model
from skilltune.onboarding.init.first_skill import find_skill, plain_skill, skill_name
from skilltune.onboarding.init.library import Library, find_library, has_package, is_python
from skilltune.onboarding.init.new_folder import begin_next_steps, require_free
from skilltune.onboarding.init.other_languages import MANIFESTS, bare_library, find_other, name_of
from skilltune.onboarding.init.python import find_python, install_advice, pytest_plugins
from skilltune.onboarding.init.sandbox_check import TEST_SECONDS, try_in_sandbox
from skilltune.printable import printable
from skilltune.sandbox.programs import locate_program
from skilltune.skill import SKILL_FILES
from skilltune.user_files import read_file
from skilltune.workspace import CONFIG_NAME, Workspace, create_repository, read_if_there, replace_files, replacing_files


class LibraryWorkspace(Frozen):
    """What `init` found and wrote, which is also its JSON."""

    path: str
    files: tuple[str, ...]
    new_repository: bool
    language: str
    packages: tuple[str, ...]
    programs: tuple[str, ...]
    python: str | None  # None is skilltune's own
    tests: str | None  # only if they passed
    model: str | None
    skill: str
    skill_tokens: int
    written: WrittenSkill | None  # None unless the model wrote the skill
    notes: tuple[str, ...]


class _Made(NamedTuple):
    """A workspace that has no skill by a model yet."""

    library: Library
    files: tuple[str, ...]
    is_plain: bool = True  # whether its skill is the one that `init` wrote
    new_repository: bool = False
    notes: tuple[str, ...] = ()


def start_workspace(
    folder: Path,
    progress: Progress,
    *,
    packages: Sequence[str] = (),
    programs: Sequence[str] = (),
    skill: Path | None = None,
    model: str | None = None,
) -> LibraryWorkspace:
    """Writes a config, a first skill and an empty suite. It writes over none of the user's text, and commits nothing.

    The workspace is whole before a model is called, and a second call with one goes on from there.
    """
    root = folder.resolve()
    if not root.is_dir():
        raise InputError("no such folder; name a library's, or start from an example with --example", file=folder)
    if model and not (packages or programs or skill) and (root / CONFIG_NAME).is_file():
        made = _made_earlier(Workspace(root), model)
    else:
        made = _make(root, progress, packages, programs, skill, model)
    workspace, notes, written = Workspace(root), list(made.notes), None
    if model and not made.is_plain:
        notes.append("The library has a skill, so the model wrote none. `skilltune run` improves it.")
    elif model and is_local(model):
        notes.append("A local model is too small to write a skill, so this is the plain one.")
    elif model:
        written = _have_it_written(workspace, made, model, progress)

    progress.begin("Checking the skill")
    linted = lint_path(root / workspace.skill_folder)
    if not linted.passed:
        notes.append(f"The skill has faults, which `skilltune lint {shlex.quote(workspace.skill_folder)}` lists.")
    return LibraryWorkspace(
        path=str(root),
        files=tuple(sorted({*made.files, *(written.files if written else ())})),
        new_repository=made.new_repository,
        language=made.library.language,
        packages=made.library.packages,
        programs=tuple(workspace.config.sandbox.programs),
        python=workspace.config.sandbox.python,
        tests=workspace.sdk_tests,
        model=model,
        skill=workspace.skill_folder,
        skill_tokens=linted.tokens,
        written=written,
        notes=tuple(notes),
    )


def _find(root: Path, packages: Sequence[str], programs: Sequence[str]) -> Library:
    may_be_other = programs or not (packages or is_python(root))
    other = find_other(root, programs) if may_be_other else None
    # A Python library may have no metadata, and scripts in bin/.
    if other and (programs or other.language or not has_package(root)):
        return other
    return find_library(root, packages)


def _make(
    root: Path,
    progress: Progress,
    packages: Sequence[str],
    programs: Sequence[str],
    skill: Path | None,
    model: str | None,
) -> _Made:
    require_free(root, [CONFIG_NAME])
    progress.begin("Reading the library")
    library = _find(root, packages, programs)
    python = find_python(root, library) if library.packages else None
    for command in programs:  # a manifest's program may be built later, but a name that was typed may be misspelt
        locate_program(library.programs[name_of(command)], root, Path(sys.executable))
    files = {} if (root / TASKS_FILE).is_file() else {TASKS_FILE: ""}
    own_skill = find_skill(root, library, skill)
    skill_folder = own_skill or f"skills/{skill_name(library)}"
    if not own_skill:
        files[f"{skill_folder}/{SKILL_FILES[0]}"] = plain_skill(root, library)

    def config(why_no_tests: str | None) -> str:
        text = config_text(library, skill_folder, python, why_no_tests)
        return with_model(text, model) if model else text

    files[CONFIG_NAME] = config("they have not been tried")
    require_free(root, files)
    with replacing_files(root, {name: text.encode() for name, text in files.items()}):
        Workspace(root)  # a manifest may hold a name that no config can
    new_repository = create_repository(root) is not None

    progress.begin(f"Trying it in the sandbox{f', and its tests for up to {TEST_SECONDS} s' if library.tests else ''}")
    problem, why_no_tests = try_in_sandbox(root, library.tests)
    if library.packages:
        why_no_tests = why_no_tests if library.tests else "no tests were found"
        replace_files(root, {CONFIG_NAME: config(why_no_tests).encode()})
        for_tests = ["pytest", *pytest_plugins(root / library.project, why_no_tests or "")] if library.tests else []
        needs = (*library.dependencies, *for_tests)
        notes = [problem, install_advice(root, python, needs) if problem or why_no_tests else None]
        if why_no_tests:
            notes += [f"sdk.tests is left out: {why_no_tests}. Docstrings can be tuned without it, signatures cannot."]
    else:
        notes = [problem, "Only the skill will be tuned: skilltune edits source only in a Python package."]
    return _Made(library, tuple(files), not own_skill, new_repository, tuple(filter(None, notes)))


def _made_earlier(workspace: Workspace, model: str) -> _Made:
    """The workspace that is there, if its skill is still the plain one, which nobody can miss."""
    root, config = workspace.root, workspace.config
    if workspace.sdk_folders:
        library = find_library(root, workspace.sdk_folders)
    else:
        found = find_other(root, ()) if any((root / name).is_file() for name in MANIFESTS) else None
        tools = found.tools if found else {}
        own = {name: command for name, command in config.sandbox.programs.items() if name not in tools}
        library = (found or bare_library(root, own)).model_copy(update={"programs": own})
    skill = root / workspace.skill_folder
    if read_if_there(skill / SKILL_FILES[0]) != plain_skill(root, library).encode():
        raise InputError("is not the plain skill that `init` writes, so it was kept; `run` improves it", file=skill)
    before = read_file(workspace.config_file, megabytes=1)
    if (text := with_model(before.text, model)) == before.text:
        return _Made(library, ())
    replace_files(root, {CONFIG_NAME: before.saved_with(text)})
    return _Made(library, (CONFIG_NAME,))


def _have_it_written(workspace: Workspace, made: _Made, model: str, progress: Progress) -> WrittenSkill:
    again = f"while its skill is the plain one, `skilltune init --model {shlex.quote(model)}` tries again"
    try:
        return write_with_model(workspace, made.library, model, progress)
    except (KeyboardInterrupt, SkilltuneError):
        for note in (*made.notes, f"The workspace is kept, and {again}."):
            progress.say(note)
        raise


def show_library_workspace(console: Console, new: LibraryWorkspace) -> None:
    if new.packages:
        own_python = "skilltune's own; no .venv, venv or $VIRTUAL_ENV was found"
        found = [
            f"Package  {', '.join(new.packages)}",
            f"Python   {new.python or own_python}",
            f"Tests    {f'{new.tests}, which pass in the sandbox' if new.tests else 'none'}",
        ]
    else:
        found = [*([f"Language {new.language}"] if new.language else []), f"Programs {', '.join(new.programs)}"]
    by = f", by {new.model}; code blocks run in the sandbox: {new.written.snippets}" if new.written else ""
    lines = [
        *found,
        f"Skill    {new.skill}, {new.skill_tokens:,} tokens{by}",
        "",
        f"Wrote {', '.join(new.files)}{', and made a git repo' if new.new_repository else ''}. Nothing was committed.",
    ]
    for line in lines:
        console.print(printable(line))
    for note in new.notes:
        console.print(printable(note), style="yellow")
    if new.model:
        tasks = "have the model write tasks"
    elif new.packages:
        tasks = "draft tasks from the library's own examples; it needs no key"
    else:
        tasks = f"with --model NAME, have a model write tasks; or write your own in {TASKS_FILE}"
    once = "" if new.model else f", once {CONFIG_NAME} names your model"
    begin_next_steps(console, new.path)
    console.print("  skilltune render  read the skill")
    console.print(f"  skilltune tasks   {tasks}")
    console.print(f"  skilltune doctor  check the set-up and estimate the cost{once}")
    console.print("  skilltune run     tune")
