"""What is asked of `publish`, and its answer, which is also its JSON."""

from pathlib import Path
from typing import Literal

from skilltune.frozen import Frozen
from skilltune.publish.evidence import Evidence

PlaceKind = Literal["pack", "install", "package"]


class Request(Frozen):
    out: Path | None = None
    install: bool = False
    into_package: bool = False
    version: str | None = None
    owner: str | None = None
    force: bool = False
    overwrite: bool = False


class Written(Frozen):
    kind: PlaceKind
    path: Path
    changed: tuple[str, ...]
    removed: tuple[str, ...]


class Publication(Frozen):
    name: str
    version: str
    tag: str | None  # None if the measured commit is gone
    new_tag: bool
    places: tuple[Written, ...]
    upload: bool  # whether a pack was asked for and has `<name>.skill`
    tasks: tuple[str, ...]  # whose prompt or solution is in what was published
    notes: tuple[str, ...]
    evidence: Evidence
