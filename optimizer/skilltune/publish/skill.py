"""The measured skill in the form that is published."""

from pathlib import PurePosixPath
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.lint import Problem, check_resources, check_skill, make_portable
from skilltune.publish.files import PackFile, PackFiles
from skilltune.publish.integrity import SKILL_FILE, changed_sdk_files, read_verified_files
from skilltune.sdk import Sdk
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.store.run_reader import RunRecord

# A skill with these errors still installs. Any other is against the specification, and --force does not help.
_FORCIBLE_RULES = (
    "tokens",
    "sdk-name",
    "sdk-keyword",
    "broken-link",
    "outside-link",
    "missing-file",
    "runs-on-load",
    "substitution",
    "invisible",
)


class PublishedSkill(NamedTuple):
    """The skill's files with a portable frontmatter, and what lint says of them."""

    name: str
    description: str
    text: str
    files: PackFiles
    is_mended: bool
    problems: list[Problem]
    unchecked: list[str]  # files of a run that stored no digests, which nothing else could vouch for

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def read_skill(record: RunRecord) -> PublishedSkill:
    start, measured = record.start_files, record.after.skill
    files, unchecked = read_verified_files(record)
    source_folder = (record.folder.parents[1] / start.skill_file).parent
    text = make_portable(measured, folder_name=source_folder.name)
    frontmatter = read_frontmatter(text)
    resources = [name for name in files if name != SKILL_FILE]
    # The run keeps only the start's names, and an edit made by hand may have added to them.
    sdk = Sdk() if record.inputs.command == "try" and changed_sdk_files(record) else record.sdk
    name = frontmatter.name or ""
    return PublishedSkill(
        name=name,
        description=frontmatter.description or "",
        text=text,
        files=files | {SKILL_FILE: PackFile(text.encode())},
        is_mended=text != measured,
        problems=[
            *check_skill(text, folder_name=name, resources=resources, sdk=sdk, max_tokens=start.max_tokens),
            *check_resources(text, resources, lambda path: files[path].content, sdk),
        ],
        unchecked=unchecked,
    )


def require_lint_passes(skill: PublishedSkill, record: RunRecord, *, force: bool) -> None:
    fatal = [problem for problem in skill.errors if problem.rule not in _FORCIBLE_RULES]
    if errors := fatal or ([] if force else skill.errors):
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        otherwise = "; clients would reject it, so --force does not help" if fatal else ", or publish it with --force"
        source, other = PurePosixPath(record.start_files.skill_file), errors[0].file
        file, source = record.skill_folder / (other or SKILL_FILE), source.parent / (other or source.name)
        line = None if skill.is_mended and not other else errors[0].line  # mending moves the lines
        raise InputError(f"{errors[0].message}{more}. Mend {source} and run again{otherwise}", file=file, line=line)
