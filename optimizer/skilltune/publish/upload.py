"""The skill in the form that Claude's apps take: one SKILL.md, with the specification's keys and no others."""

from pathlib import PurePosixPath
from typing import NamedTuple

from skilltune.lint import binding_keys, make_portable, upload_refusals
from skilltune.publish.files import PackFile, PackFiles
from skilltune.publish.integrity import SKILL_FILE


class Upload(NamedTuple):
    """The files of the archive for Claude's apps, with notes on how they differ from the skill's."""

    files: PackFiles | None  # None where no archive would both be accepted and work as the skill does
    notes: list[str]


def for_upload(name: str, skill: PackFiles) -> Upload:
    text = skill[SKILL_FILE].content.decode()
    if refusals := upload_refusals(text):
        return _withheld(name, "; ".join(refusals))
    if keys := binding_keys(text):
        return _withheld(name, f"they reject {', '.join(keys)}, and without that the skill would behave otherwise")
    nested = [path for path in skill if path != SKILL_FILE and PurePosixPath(path).name.lower() == SKILL_FILE.lower()]
    renamed = {path: f"{path}.txt" for path in nested}
    for path, other in renamed.items():
        is_named = any(PurePosixPath(path).name.encode() in file.content for file in skill.values())
        if is_named or other in skill:
            return _withheld(name, f"they take one SKILL.md, and the skill may need {path} under that name")
    files = {renamed.get(path, path): file for path, file in skill.items()}
    notes = [f"Claude's apps take one SKILL.md, so in {name}.skill {path} is {new}." for path, new in renamed.items()]
    if (portable := make_portable(text, folder_name=name, keep_client_keys=False)) != text:
        notes.append(f"In {name}.skill, the keys that Claude's apps reject and can do without are under metadata.")
    return Upload(files | {SKILL_FILE: PackFile(portable.encode())}, notes)


def _withheld(name: str, cause: str) -> Upload:
    return Upload(None, [f"There is no {name}.skill to upload to Claude's apps: {cause}."])
