"""Writes a workspace for the coding agent, which may have one for the tool-calling agent inside it."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import siftkit
from evals.real import PROJECT
from evals.real.pages import Page
from skilltune.errors import InputError
from skilltune.tasks import Task
from skilltune.workspace import Repository

TOOL_CALLER = "tool_caller"

TEMPLATES = Path(__file__).with_name("templates")
_IGNORED = "__pycache__/\nindex/\nruns/\n"


def require_free(folder: Path) -> None:
    if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
        raise InputError("already exists, so nothing was written; name a new folder", file=folder)


def write_workspace(
    folder: Path,
    suite: str,
    pages: Iterable[Page],
    tasks: Mapping[str, Sequence[Task]],
    *,
    skill: str | None = None,
    with_tool_caller: bool = True,
) -> None:
    """Writes a whole workspace or none. Only index/ is open to the sandbox, and the answers are in evals/ alone.

    `suite` names the config's template, and the skill's too unless `skill` does.
    """
    require_free(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".building-") as scratch:
        root = Path(scratch, "workspace")
        copies = {"sdk_variants/siftkit": PROJECT / "sdk_variants/siftkit"}
        texts = {
            ".gitignore": _IGNORED,
            "skilltune.toml": (TEMPLATES / f"{suite}.toml").read_text(),
            "skills_templates/siftkit/SKILL.md.j2": (TEMPLATES / f"{skill or suite}.md.j2").read_text(),
        }
        if with_tool_caller:
            texts[f"{TOOL_CALLER}/skilltune.toml"] = (TEMPLATES / f"{TOOL_CALLER}.toml").read_text()
            for name in ("sdk_variants/siftkit", "sdk_variants/onecall", "skills_templates/onecall"):
                copies[f"{TOOL_CALLER}/{name}"] = PROJECT / name
        texts |= {f"evals/{name}.jsonl": task_lines(each) for name, each in tasks.items()}
        write_files(root, texts, copies)
        siftkit.Index(pages, path=root / "index", passages=False)
        commit_workspace(root, suite)
        root.replace(folder)


def task_lines(tasks: Iterable[Task]) -> str:
    return "".join(f"{task.model_dump_json(exclude_defaults=True)}\n" for task in tasks)


def write_files(root: Path, files: Mapping[str, str | bytes], copies: Mapping[str, Path] | None = None) -> None:
    """Writes files, and copies of the project's folders, under their names."""
    for name, source in (copies or {}).items():
        # The skill that siftkit ships would help every side of a comparison.
        shutil.copytree(source, root / name, ignore=shutil.ignore_patterns("__pycache__", "data", ".agents"))
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def commit_workspace(root: Path, suite: str) -> None:
    # Its own repository even inside another, where the data must not be committed.
    subprocess.run(["git", "init", "--quiet", root], check=True)
    Repository(root).commit_working_tree(["."], f"Start the {suite} suite")
