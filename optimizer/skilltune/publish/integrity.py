"""Reads what a run measured, and refuses a skill whose files in the run's folder have changed since."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from skilltune.errors import InputError, UnusableEditError
from skilltune.publish.files import PackFiles, read_pack_file
from skilltune.skill import SKILL_FILES
from skilltune.store.digests import digest_of, files_in
from skilltune.store.run_reader import RunRecord
from skilltune.store.run_records import ChangedFile
from skilltune.workspace import read_if_there
from skilltune.workspace.objects import ObjectReader

SKILL_FILE = "SKILL.md"

_GENERATED = re.compile(r"references/api(?:-\d+)?/[^/]+\.md$")
_CURE = "restore it, or run again"


def changed_sdk_files(record: RunRecord) -> list[ChangedFile]:
    """The files that the run changed in the SDK, but for those of a skill that lives inside the package."""
    packages, skill_folder = record.start_files.sdk.packages, Path(record.start_files.skill_file).parent
    return [
        file
        for file in record.files
        for package in packages
        if Path(file.path).is_relative_to(package)
        and not (package in map(Path.as_posix, skill_folder.parents) and Path(file.path).is_relative_to(skill_folder))
    ]


def read_verified_files(record: RunRecord) -> tuple[PackFiles, list[str]]:
    """Reads and verifies the skill's files. Also names those that a run without digests has no means to verify."""
    folder = record.skill_folder
    files = {name: read_pack_file(path) for name, path in files_in(folder).items()}
    if SKILL_FILE not in files or files[SKILL_FILE].content != record.after.skill.encode():
        raise InputError("is no longer the skill that the run measured", file=folder / SKILL_FILE)
    stored = record.digests
    if stored is None:
        return _check_without_digests(record, files)
    _require_names(folder, files, stored.files)
    for name, file in files.items():
        found, measured = digest_of(file.content, is_executable=file.is_executable), stored.files[name]
        if found != measured:
            raise _changed(folder / name, only_in_mode=found.sha256 == measured.sha256)
    return files, []


def _check_without_digests(record: RunRecord, files: PackFiles) -> tuple[PackFiles, list[str]]:
    """Verifies the files against the run's list of names, then its stored edits, its commit or the working tree."""
    folder, root = record.skill_folder, record.folder.parents[1]
    source = PurePosixPath(record.start_files.skill_file).parent
    in_sdk = {file.path for file in changed_sdk_files(record)}
    known = {
        PurePosixPath(file.path).relative_to(source).as_posix(): file.after
        for file in record.files
        if PurePosixPath(file.path).is_relative_to(source) and file.path not in in_sdk
    }
    known = {name: content for name, content in known.items() if name not in SKILL_FILES}
    names = {SKILL_FILE, *record.start_files.companions, *known}
    if (pages := _generated_pages(record)) is None:
        names |= {name for name in files if _GENERATED.match(name)}
    else:
        names, known = names | pages.keys(), known | pages
    _require_names(folder, files, {name for name in names if known.get(name, b"") is not None})

    reader = ObjectReader(root)
    commits = [record.final_candidate.commit, record.inputs.base] if record.final_candidate else []
    commit = next(filter(reader.has_commit, commits), None)
    blobs = reader.blobs_at(commit, str(source)) if commit else {}
    unchecked = []
    for name, file in files.items():
        if name == SKILL_FILE:
            continue
        if name in known:
            if file.content != known[name]:
                raise _changed(folder / name)
        elif blob := blobs.get(name):
            if not reader.is_blob(folder / name, blob, str(source / name)):
                raise _changed(folder / name)
            if blob.is_executable not in (None, file.is_executable):
                raise _changed(folder / name, only_in_mode=True)
        elif file.content != read_if_there(root / source / name):
            unchecked.append(name)
    return files, unchecked


def _generated_pages(record: RunRecord) -> dict[str, bytes] | None:
    """What `{{ api }}` put under references/, which no commit holds. None if the result cannot be built as it was."""
    with suppress(UnusableEditError):
        if (built := record.build(record.after.edits)).skill == record.after.skill:
            return built.references
    return None


def _require_names(folder: Path, files: Collection[str], measured: Collection[str]) -> None:
    for name in (name for name in files if name not in measured):
        raise InputError("is no part of the skill that the run measured; remove it", file=folder / name)
    for name in sorted(name for name in measured if name not in files):
        raise InputError(f"is part of the skill that the run measured, and is missing; {_CURE}", file=folder / name)


def _changed(file: Path, *, only_in_mode: bool = False) -> InputError:
    change = "is no longer the file that the run measured"
    return InputError(f"{change}{': its executable bit differs' if only_in_mode else ''}; {_CURE}", file=file)
