"""Carries out `skilltune render`: the skill as a run would show it to an agent, with no model or sandbox."""

import os
import tempfile
from pathlib import Path

from rich.console import Console

from skilltune.environment.copying.copier import VersionCopier
from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.onboarding.init.new_folder import require_free
from skilltune.printable import listed, printable
from skilltune.skill import SKILL_FILES
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.store import peek_splits
from skilltune.tasks import assign_splits
from skilltune.workspace import Workspace, read_if_there, replace_files


class RenderedSkill(Frozen):
    """What `skilltune render` gives, which is also its JSON."""

    skill: str
    tokens: int
    max_tokens: int
    files: tuple[str, ...]  # all of the skill's, whether or not they were written
    out: str | None
    notes: tuple[str, ...]


def render_skill(workspace: Workspace, out: Path | None = None) -> RenderedSkill:
    """Renders the working tree's skill. With `out` it writes the skill's folder there: all of it or none."""
    tasks = list(workspace.load_tasks(may_be_empty=True).values())
    training = [task for task in assign_splits(tasks, peek_splits(workspace.runs)) if task.split == "train"]
    with tempfile.TemporaryDirectory(prefix="skilltune-") as scratch:
        copy = Path(scratch, "start").resolve()
        copier = VersionCopier(workspace, training, copy.parent)
        start = copier.take(None, copy)
        candidate = start.candidate
        own = {name: copy / start.workspace_path(name) for name in start.resources}
        files = {name: file.read_bytes() for name, file in own.items()} | candidate.references
        files[SKILL_FILES[-1]] = candidate.skill.encode()
        executable = [name for name, file in own.items() if os.access(file, os.X_OK)]
    notes = []
    if out:
        out = out.expanduser().resolve()
        _write(workspace, copier, out, files, executable)
        if (name := read_frontmatter(candidate.skill).name) and name != out.name:
            notes.append(f"Clients load a skill from a folder with its name, which is {name}.")
    if candidate.tokens > start.max_tokens:
        notes.append(f"Its {candidate.tokens:,} tokens are over the cap of {start.max_tokens:,}; a run would cut it.")
    if behind := [path for path in copier.left_out if Path(path).is_relative_to(start.skill_folder)]:
        notes.append(f"Left out, since they are hidden, ignored by git or outside the repository: {listed(behind)}.")
    return RenderedSkill(
        skill=candidate.skill,
        tokens=candidate.tokens,
        max_tokens=start.max_tokens,
        files=tuple(sorted(files)),
        out=str(out) if out else None,
        notes=tuple(notes),
    )


def _write(
    workspace: Workspace, copier: VersionCopier, out: Path, files: dict[str, bytes], executable: list[str]
) -> None:
    # What was written there would be read back as source by the next command.
    for source in (workspace.root / path for path in copier.tuned_paths):
        if any((out / name).resolve().is_relative_to(source) for name in files):
            raise InputError("it holds the source of the skill or the SDK; name another folder", file=source)
    new = {name: content for name, content in files.items() if read_if_there(out / name) != content}
    require_free(out, new, "; remove it, or name another folder")
    replace_files(out, new, executable=executable)


def show_written_skill(console: Console, rendered: RenderedSkill) -> None:
    count = len(rendered.files)
    files = f"{count} files" if count > 1 else rendered.files[0]
    console.print(printable(f"Wrote {files} to {rendered.out}: {rendered.tokens:,} of {rendered.max_tokens:,} tokens."))
