"""Finds the file to lint, and the cap and SDK to check it against."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skilltune.errors import InputError
from skilltune.sdk import Sdk, layout_problem, namespace_of, read_sdk
from skilltune.skill import SKILL_FILES, ApiPreferences, find_skill_file, tags_in
from skilltune.tasks import assign_splits

if TYPE_CHECKING:
    from skilltune.workspace import Workspace

DEFAULT_CAP = 2000

_NAMES = [name.lower() for name in SKILL_FILES]


class LintContext(NamedTuple):
    """The cap and the SDK that a skill is checked against, with what its `{{ api }}` should show."""

    max_tokens: int = DEFAULT_CAP
    sdk: Sdk = Sdk()
    notes: tuple[str, ...] = ()
    preferences: ApiPreferences = ApiPreferences()
    tasks_problem: str | None = None


def locate_skill(path: Path | None) -> Path:
    """The skill's file, as an absolute path. Links are kept, since a client goes by the folder's name."""
    if path is None:
        try:
            workspace = _workspace(Path.cwd())
        except InputError as broken:
            raise InputError(f"{broken}; or name a skill: skilltune lint PATH") from None
        if workspace is None and not find_skill_file(Path.cwd()):
            raise InputError("no skilltune.toml and no SKILL.md here; name a skill: skilltune lint PATH")
        path = workspace.root / workspace.skill_folder if workspace else Path.cwd()
    path = Path(os.path.abspath(path))  # noqa: PTH100
    if not path.exists():
        raise InputError("no such file or folder", file=path)
    if not path.is_dir():
        if path.name.lower() not in _NAMES or not path.is_file():
            raise InputError("not a skill; name a SKILL.md, a SKILL.md.j2 or the folder that holds one", file=path)
        return path
    misspelt = (file for file in sorted(path.iterdir()) if file.name.lower() in _NAMES and file.is_file())
    if file := find_skill_file(path) or next(misspelt, None):
        return file
    below = next((found for stars in ("*", "*/*") for found in sorted(path.glob(f"{stars}/SKILL.md*"))), None)
    hint = f"; name one skill, such as {below.parent}" if below else ""
    raise InputError(f"this folder holds no SKILL.md or SKILL.md.j2{hint}", file=path)


def find_context(folder: Path, text: str, *, with_sdk: bool) -> LintContext:
    """The context of the workspace above the skill or the current folder, if it owns the skill or its SDK is named."""
    notes = []
    for near in (folder, Path.cwd()):
        is_own = False
        try:
            if workspace := _workspace(near):
                configured = (workspace.root / workspace.config.skill.path).resolve()
                is_own = folder.resolve() == (configured.parent if configured.name in SKILL_FILES else configured)
                packages = workspace.config.sdk.path if workspace.config.sdk else ()
                if is_own or any(_names(text, Path(package).stem) for package in packages):
                    sdk = read_sdk(workspace.root, workspace.sdk_folders) if with_sdk else Sdk()
                    context = LintContext(workspace.config.skill.max_tokens, sdk)
                    if with_sdk:
                        workspace.require_known_symbols(sdk)
                    return _with_preferences(context, workspace) if any("api" in t for t in tags_in(text)) else context
        except InputError as broken:
            if is_own:
                raise
            if near == folder:
                notes.append(f"the workspace's cap and SDK are not used, because of {broken}")
    return LintContext(notes=tuple(notes))


def read_packages(folders: list[Path]) -> Sdk:
    resolved = [folder.resolve() for folder in folders]
    for given, folder in zip(folders, resolved, strict=True):
        if not (folder.is_dir() or (folder.suffix == ".py" and folder.is_file())):
            raise InputError("no such folder", file=given)
        if problem := layout_problem(folder.parent, [folder.name]):
            if "larger package" in problem:
                raise InputError("part of a larger package; give --sdk the top-level one", file=given)
            raise InputError("no import package; give --sdk the folder with __init__.py", file=given)
    names = (namespace_of(Path(folder.anchor), str(folder.relative_to(folder.anchor))) for folder in resolved)
    homes = (f.parents[len(name.split(".")) if name else 0] for f, name in zip(resolved, names, strict=True))
    root = Path(os.path.commonpath(list(homes)))
    return read_sdk(root, [folder.relative_to(root).as_posix() for folder in resolved])


def _with_preferences(context: LintContext, workspace: "Workspace") -> LintContext:
    """Adds what a run would choose a large SDK's symbols by: the config's patterns and the training tasks."""
    from skilltune.store import peek_splits

    if (section := workspace.config.sdk) is None:
        return context
    preferences = ApiPreferences(section.include, section.exclude)
    try:
        has_tasks = (workspace.root / workspace.config.evals.tasks).exists()
        loaded = list(workspace.load_tasks(may_be_empty=True).values()) if has_tasks else []
        tasks = assign_splits(loaded, peek_splits(workspace.runs)) if loaded else []
    except InputError as broken:
        return context._replace(preferences=preferences, tasks_problem=str(broken))
    return context._replace(
        preferences=preferences._replace(training=[task for task in tasks if task.split == "train"])
    )


def _names(text: str, package: str) -> bool:
    return bool(re.search(rf"\b(?:import|from) {re.escape(package)}\b|(?<![\w/.-]){re.escape(package)}\.\w", text))


def _workspace(near: Path) -> "Workspace | None":
    from skilltune.workspace import CONFIG_NAME, open_workspace

    near = near.resolve()
    return open_workspace(near) if any((up / CONFIG_NAME).is_file() for up in (near, *near.parents)) else None
