"""Finds the folders to publish to, none of which may overlap what is being tuned."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skilltune.errors import InputError
from skilltune.publish.publication import DestinationKind, PublishOptions
from skilltune.skill import SKILL_FILES, STANDARD_FOLDERS
from skilltune.store.run_reader import RunRecord
from skilltune.workspace import Repository, Workspace

_AGENTS = ".agents/skills"
_CLAUDE = ".claude/skills"


class Destination(NamedTuple):
    """A folder to publish to."""

    kind: DestinationKind
    folder: Path  # resolved


def find_destinations(
    options: PublishOptions, record: RunRecord, name: str, root: Path, repository: Repository
) -> tuple[list[Destination], list[str]]:
    """The folders that the options ask for, and a note on each that is left out."""
    sources = _skill_sources(record, root)
    packages = [(root / package).resolve() for package in record.start_files.sdk.packages]
    destinations = []
    if options.out is not None:
        out = options.out.resolve()
        kept_apart = {
            "the skill's source": sources,
            "the SDK": packages,
            "the run": [record.folder.resolve()],
            "git's own folder": [repository.git_folder],
        }
        for what, paths in kept_apart.items():
            if _overlaps(out, paths):
                raise InputError(f"overlaps {what}; give --out a folder of its own", file=options.out)
        destinations.append(Destination("pack", out))
    homes = [
        Destination("install", (repository.top / home).resolve()) for home in (_AGENTS, _CLAUDE) if options.install
    ]
    if options.into_package:
        homes.append(Destination("package", (_first_package(packages) / _AGENTS).resolve()))
    notes = []
    for home in dict.fromkeys(homes):
        target = home.folder / name
        if _overlaps(target.resolve(), sources):
            notes.append(f"{target} is the skill's source, and was left alone; `skilltune apply` updates it.")
        elif not (target.is_symlink() and any(target.resolve() == other.folder / name for other in homes)):
            destinations.append(home)
    if not destinations:
        raise InputError(f"nothing to write. {' '.join(notes)}")
    if len({destination.folder for destination in destinations}) < len(destinations):
        raise InputError("is also a folder to install into; give --out a folder of its own", file=options.out)
    return destinations, notes


def _skill_sources(record: RunRecord, root: Path) -> list[Path]:
    """The paths of the skill's source, both during the run and now."""
    folders = [(root / record.start_files.skill_file).parent]
    with suppress(InputError):
        folders.append(root / Workspace(root).skill_folder)
    # A skill at the top of the workspace does not own all of it. Any of its parts may be a link.
    parts = [folder / part for folder in folders for part in (*SKILL_FILES, *STANDARD_FOLDERS)]
    return [path.resolve() for path in [*folders, *parts] if path != root]


def _first_package(packages: list[Path]) -> Path:
    if not packages:
        raise InputError("--into-package needs an SDK, and this run had none")
    if not packages[0].is_dir():
        raise InputError("the SDK's package is no longer here, so --into-package has nowhere to go", file=packages[0])
    return packages[0]


def _overlaps(folder: Path, others: list[Path]) -> bool:
    return any(folder.is_relative_to(other) or other.is_relative_to(folder) for other in others)
