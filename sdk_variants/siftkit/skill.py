"""Installs the Agent Skill that ships with siftkit, for the `siftkit skill` command."""

import shutil
from pathlib import Path

SKILL = Path(__file__).parent / ".agents" / "skills" / "siftkit"
# Claude Code reads the first. Codex and most other agents read the second.
_HOMES = (".claude/skills", ".agents/skills")


def install_skill(project: Path, overwrite: bool = False) -> list[Path]:
    """Copy the skill and its evidence into a project or a home folder, and return where they went."""
    if not project.is_dir():
        raise NotADirectoryError(f"there is no folder {project}")
    folders = [project / home / SKILL.name for home in _HOMES]
    # pip compiles the skill's scripts, and an agent that runs them compiles the copies otherwise.
    files = [file for file in SKILL.rglob("*") if file.is_file() and file.suffix != ".pyc"]
    for folder in folders:
        for file in files:
            copy = folder / file.relative_to(SKILL)
            if copy.exists() and not overwrite and copy.read_bytes() != file.read_bytes():
                raise FileExistsError(f"{copy} is edited or of another version; add --overwrite to replace it")
    for folder in folders:
        shutil.copytree(SKILL, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    return folders
