"""The measured skill in the form that is published."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.history import ChangedFile, RunRecord
from skilltune.lint import Problem, check_skill, make_portable, read_frontmatter
from skilltune.publish.files import File, Files, read_file
from skilltune.sdk import Sdk
from skilltune.skill import list_companions

SKILL_FILE = "SKILL.md"

# A skill with these errors still installs. Any other is against the specification, and --force does not help.
_FORCIBLE_RULES = (
    "tokens",
    "sdk-name",
    "broken-link",
    "outside-link",
    "missing-file",
    "runs-on-load",
    "substitution",
    "invisible",
)
_SECRET_NAME = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_SECRET = 16


class Skill(NamedTuple):
    name: str
    description: str
    text: str
    files: Files
    is_mended: bool
    problems: list[Problem]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def sdk_changes(record: RunRecord) -> list[ChangedFile]:
    """Without those to a skill that lives inside the package."""
    packages, skill_folder = record.start_files.sdk.packages, Path(record.start_files.skill_file).parent
    return [
        file
        for file in record.files
        for package in packages
        if Path(file.path).is_relative_to(package)
        and not (package in map(Path.as_posix, skill_folder.parents) and Path(file.path).is_relative_to(skill_folder))
    ]


def read_skill(record: RunRecord, *, force: bool) -> Skill:
    folder, start, measured = record.skill_folder, record.start_files, record.after.skill
    if not (folder / SKILL_FILE).is_file() or (folder / SKILL_FILE).read_bytes() != measured.encode():
        raise InputError("is no longer the skill that the run measured", file=folder / SKILL_FILE)
    source_folder = (folder.parents[2] / start.skill_file).parent
    text = make_portable(measured, folder_name=source_folder.name)
    frontmatter = read_frontmatter(text)
    companions = list_companions(folder)
    # The run keeps only the start's names, and an edit made by hand may have added to them.
    sdk = Sdk() if record.inputs.command == "try" and sdk_changes(record) else record.sdk
    name = frontmatter.name or ""
    skill = Skill(
        name=name,
        description=frontmatter.description or "",
        text=text,
        files={SKILL_FILE: File(text.encode())} | {path: read_file(folder / path) for path in companions},
        is_mended=text != measured,
        problems=check_skill(text, folder_name=name, companions=companions, sdk=sdk, max_tokens=start.max_tokens),
    )
    _require_sound(skill, folder / SKILL_FILE, start.skill_file, force=force)
    return skill


def require_no_keys(files: Files) -> None:
    """The keys that we can know of are those in this environment."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET:
            for path in (path for path, file in files.items() if os.fsencode(value) in file.content):
                raise InputError(f"would publish the value of {name}; remove it at its source and run again", file=path)


def _require_sound(skill: Skill, file: Path, source: str, *, force: bool) -> None:
    fatal = [problem for problem in skill.errors if problem.rule not in _FORCIBLE_RULES]
    if errors := fatal or ([] if force else skill.errors):
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        otherwise = "; clients would reject it, so --force does not help" if fatal else ", or publish it with --force"
        line = None if skill.is_mended else errors[0].line  # mending moves the lines
        raise InputError(f"{errors[0].message}{more}. Mend {source} and run again{otherwise}", file=file, line=line)
