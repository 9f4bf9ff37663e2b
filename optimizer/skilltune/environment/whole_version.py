"""Turns another version of the skill and the SDK into a candidate of the start, with one edit of whole files."""

import stat
from collections.abc import Iterable
from pathlib import Path

from skilltune.skill import CLIENT_FOLDERS, Candidate, Edit, EditFile, Start, candidate_id
from skilltune.skill.targets.files import added_lines
from skilltune.store.run_records import BY_HAND
from skilltune.user_files import text_or_none
from skilltune.workspace import read_if_there


def as_candidate(start: Start, start_root: Path, other: Start, other_root: Path, reason: str) -> Candidate:
    """The other version as a candidate, which is the start's own if the two are the same."""
    versions = ((start, start_root), (other, other_root))

    def differences(paths: Iterable[str]) -> dict[str, bytes | None]:
        changed = (
            path for path in sorted(set(paths)) if _as_git_sees(other_root / path) != _as_git_sees(start_root / path)
        )
        return {path: read_if_there(other_root / path) for path in changed}

    sdk_files = differences(
        file.relative_to(root).as_posix()
        for version, root in versions
        for package in version.sdk.packages
        for file in _files_of(root / package)
        if not file.is_relative_to(root / version.skill_folder) or Path(package).is_relative_to(version.skill_folder)
        if set(file.relative_to((root / package).parent).parts[1:]).isdisjoint(CLIENT_FOLDERS)
    )
    skill_files = differences(
        path
        for version, _ in versions
        for path in (version.skill_file, *map(version.workspace_path, version.candidate.resources))
    )
    changes = tuple(
        EditFile(path=path, text=_added_lines(read_if_there(start_root / path), new), in_sdk=path in sdk_files)
        for path, new in (skill_files | sdk_files).items()
    )
    if not changes:
        return start.candidate
    return other.candidate.model_copy(
        update={
            "id": candidate_id(skill_files | sdk_files),
            "edits": (Edit(changes=changes, proposer=BY_HAND, reason=reason),),
            "skill_files": skill_files,
            "sdk_files": sdk_files,
            "executable": {path: _as_git_sees(other_root / path)[1] for path in skill_files | sdk_files},
        }
    )


def _files_of(package: Path) -> Iterable[Path]:
    return package.rglob("*") if package.is_dir() else (package, package.with_suffix(".pyi"))


def _as_git_sees(path: Path) -> tuple[bytes | None, bool]:
    return read_if_there(path), path.is_file() and bool(path.stat().st_mode & stat.S_IXUSR)


def _added_lines(old: bytes | None, new: bytes | None) -> str:
    return added_lines(*(text_or_none(content or b"") or "" for content in (old, new)))
