"""Finds the skills that ours is offered among, when triggering is measured."""

from collections.abc import Iterator
from pathlib import Path

from skilltune.errors import InputError
from skilltune.skill import SKILL_FILES, Start, read_skill_bytes
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.user_files import decode
from skilltune.workspace import Workspace

# They have nothing to do with most SDKs. A model wrote them.
DECOYS = {
    "pdf-forms": "Fills in, merges and splits PDF files. Use when a request involves a PDF document or form.",
    "spreadsheets": "Reads and writes Excel workbooks, with formulas and charts. Use for work on .xlsx files.",
    "git-history": "Rebases, bisects and repairs git branches. Use for questions about commits, merges or lost work.",
    "web-research": "Searches the web and sums up sources with citations. Use for current events and outside facts.",
    "image-editing": "Crops, resizes and converts pictures. Use when a request is about a photo, logo or screenshot.",
    "containers": "Writes Dockerfiles and Kubernetes manifests. Use to package, deploy or debug a containerised app.",
    "slide-decks": "Outlines and builds presentations. Use when someone wants slides or speaker notes.",
    "python-testing": "Writes and debugs pytest suites. Use for fixtures, mocks, coverage and failing tests.",
}
_DECOY = "---\nname: {name}\ndescription: {description}\n---\n\nThis skill has no further instructions.\n"


def other_skills(workspace: Workspace, start: Start) -> dict[str, str]:
    """Each one's SKILL.md by its name. There are none unless triggering is measured."""
    if workspace.config.triggering is None:
        return {}
    own = _name_of(start.candidate.skill, start.skill_file)
    skills = (
        {} if workspace.other_skill_folders else {n: _DECOY.format(name=n, description=d) for n, d in DECOYS.items()}
    )
    for file in dict.fromkeys(_skill_files(workspace)):
        text = decode(read_skill_bytes(file), str(file)).text
        skills.setdefault(_name_of(text, file), text)  # clients also keep one skill of a name
    skills.pop(own, None)
    return skills


def _skill_files(workspace: Workspace) -> Iterator[Path]:
    name = SKILL_FILES[-1]
    for folder in workspace.other_skill_folders:
        files = [folder / name] if (folder / name).is_file() else sorted(folder.glob(f"*/{name}"))
        if not files:
            raise workspace.problem("triggering.skills", f"neither {folder.name} nor a folder in it holds a {name}")
        yield from files


def _name_of(skill: str, file: str | Path) -> str:
    frontmatter = read_frontmatter(skill)
    if not (frontmatter.name and frontmatter.description):
        raise InputError("[triggering] needs the skill's name and description in its frontmatter", file=file, line=1)
    if not frontmatter.name.replace("-", "").replace("_", "").isalnum():  # it becomes the name of a folder
        raise InputError(f"{frontmatter.name!r:.80} is no name for a skill; use letters, digits and hyphens", file=file)
    return frontmatter.name
