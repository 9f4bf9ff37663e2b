"""The suite on which siftkit's general skill is tuned and compared with two rivals: jobs on manuals and on advisories.

Each prompt names its own collection, and no manual is in two splits, so a skill gains little by knowing one.
"""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import siftkit
from evals.real import PROJECT
from evals.real.jobs import job_tasks, read_jobs
from evals.real.manuals import Manual, fetch_files, manual_tasks
from evals.real.pages import advisory_pages
from evals.real.sources import Files
from evals.real.workspace import TEMPLATES, commit_workspace, require_free, task_lines, write_files
from skilltune.tasks import Task

ADVISORIES = "advisories"
# Four in each split. Two of the sealed ones are of kinds that no other split has.
ADVISORY_JOBS = (
    *("table-1", "upgrade-2", "triage-1", "disputed-2"),
    *("table-5", "upgrade-5", "triage-4", "disputed-4"),
    *("table-8", "upgrade-7", "errata-3", "fact-2"),
)

_FOLDER = "The documents are in the folder documents/{name}."
# For each workspace: its config, what it copies from the project, and how its prompts name a collection.
_WORKSPACES = {
    ".": ("research", ["sdk_variants/siftkit"], f"{_FOLDER} Their siftkit index is indexes/{{name}}."),
    "tool_caller": (
        "research_tool_caller",
        ["sdk_variants/siftkit", "sdk_variants/onecall", "skills_templates/onecall"],
        "The documents are in the search index indexes/{name}.",
    ),
    "plain_python": ("research_plain_python", ["skills_templates/plain-python"], _FOLDER),
}


def build_research(
    folder: Path, advisories: Files, manuals: Sequence[Manual], packages: Path, say: Callable[[str], None]
) -> list[Task]:
    """Writes the three workspaces, or none. `packages` keeps Debian's downloads."""
    require_free(folder)
    root = folder.resolve()
    # It is built in its place, as an index holds its files' addresses.
    try:
        tasks = {manual.name: _add_manual(root, manual, packages, say) for manual in manuals}
        say(f"Indexing the {ADVISORIES}")
        tasks[ADVISORIES] = _add_advisories(root, advisories)
        _add_workspaces(root, tasks)
    except BaseException:
        shutil.rmtree(root, ignore_errors=True)
        raise
    return [task for each in tasks.values() for task in each]


def _add_manual(root: Path, manual: Manual, packages: Path, say: Callable[[str], None]) -> list[Task]:
    files, documents = fetch_files(manual, packages), f"documents/{manual.name}"
    tasks = list(manual_tasks(manual, files, documents))
    say(f"Indexing {len(files):,} of the files in {manual.package}")
    write_files(root / documents, files)
    siftkit.Index(root / documents, path=root / "indexes" / manual.name, stem="english")
    return tasks


def _add_advisories(root: Path, files: Files) -> list[Task]:
    pages = list(advisory_pages(files))
    tasks = job_tasks([job for job in read_jobs() if job.id in ADVISORY_JOBS], files, pages)
    # Plain Python gets all that the index has, such as each page's URL and date.
    write_files(root / "documents" / ADVISORIES, {"pages.jsonl": "".join(f"{json.dumps(page)}\n" for page in pages)})
    siftkit.Index(pages, path=root / "indexes" / ADVISORIES, passages=False)
    return tasks


def _add_workspaces(root: Path, tasks: Mapping[str, Sequence[Task]]) -> None:
    for place, (config, copies, where) in _WORKSPACES.items():
        named = [
            task.model_copy(update={"prompt": f"{task.prompt}\n\n{where.format(name=name)}"})
            for name, each in tasks.items()
            for task in each
            if place == "." or task.split == "test"
        ]
        texts = {"skilltune.toml": (TEMPLATES / f"{config}.toml").read_text(), "evals/tasks.jsonl": task_lines(named)}
        write_files(root / place, texts, {name: PROJECT / name for name in copies})
    texts = {
        ".gitignore": "__pycache__/\n/documents/\n/indexes/\nruns/\n",
        "skills_templates/siftkit/SKILL.md.j2": (TEMPLATES / "research.md.j2").read_text(),
    }
    write_files(root, texts)
    commit_workspace(root, "research")
