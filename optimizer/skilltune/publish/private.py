"""Finds what a pack would give away: keys, personal data, and the text of tasks."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from skilltune.errors import InputError
from skilltune.privacy import HOW_TO_ALLOW, PrivateData, find_in_file, is_among
from skilltune.publish.files import PackFiles
from skilltune.publish.integrity import SKILL_FILE
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import ChangedFile
from skilltune.user_files import text_or_none
from skilltune.words import words

_SHORTEST_QUOTATION = 4  # words; fewer turn up by chance


def require_nothing_private(record: RunRecord, files: PackFiles, changes: Iterable[ChangedFile], patch: bytes) -> None:
    """Refuses to publish a key, or personal data that the skill's and the SDK's authors did not put there."""
    source = PurePosixPath(record.start_files.skill_file).parent
    edited = {file.path for file in record.files}
    for name, file in files.items():
        is_tuned = name == SKILL_FILE or str(source / name) in edited
        for finding in find_in_file(file.content):
            if finding.is_key or (is_tuned and _came_from_tuning(finding, record)):
                raise _refusal(finding, name)
    for change in changes:
        # A patch also has the lines that it removes and those around them, and all of a binary file.
        for content in filter(None, (change.after, change.before)):
            for finding in find_in_file(content):
                is_shipped = b"\0" in content or any(line in patch for line in finding.value.splitlines() if line)
                if is_shipped and (finding.is_key or _came_from_tuning(finding, record)):
                    raise _refusal(finding, change.path, ", in the SDK's patch")


def tasks_shipped(record: RunRecord, files: PackFiles, patch: bytes) -> list[str]:
    """The tasks whose prompt or solution is in the pack, whichever run or person put it there."""
    texts = (text_or_none(content) or "" for content in (patch, *(file.content for file in files.values())))
    text = f" {' '.join(_words(' '.join(texts)))} "
    vocabulary = set(text.split())
    examples = {task for edit in record.after.edits for task in record.edits[edit].sources}

    def is_shipped(part: str, shortest: int) -> bool:
        own = _words(part)
        return len(own) >= shortest and vocabulary.issuperset(own) and f" {' '.join(own)} " in text

    return [
        task.id
        for task in record.inputs.tasks
        for shortest in [1 if task.id in examples else _SHORTEST_QUOTATION]
        if is_shipped(task.prompt, shortest) or is_shipped(task.solution or "", shortest)
    ]


def _came_from_tuning(finding: PrivateData, record: RunRecord) -> bool:
    """Whether the finding came from this run's proposers, or from a task's prompt by way of an earlier run."""
    if is_among(finding, record.start_files.sdk.sources.values()):
        return False
    start = [record.before.skill.encode(), *(file.before for file in record.files if file.before)]
    is_proposed = record.inputs.command == "run" and not is_among(finding, start)
    return is_proposed or is_among(finding, (task.prompt for task in record.inputs.tasks))


def _refusal(finding: PrivateData, path: str, where: str = "") -> InputError:
    cure = f"remove it at its source or, {HOW_TO_ALLOW}; then run again. --force does not help"
    return InputError(f"would publish {finding.what} on line {finding.line_number}{where}; {cure}", file=path)


def _words(text: str) -> list[str]:
    """The words of a text, with `submit(` as `print(`, since an example prints what its solution submits."""
    return words(text.replace("submit(", "print("))
