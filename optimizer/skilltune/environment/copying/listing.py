"""Lists the files that a copy of the workspace may hold. A link stands for its target, under the target's rules."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from skilltune.workspace import CheckoutFile, Repository, Workspace


class _Lookup(NamedTuple):
    """A file or folder to list: one that was asked for, or the target of a link."""

    name: str  # the workspace path that it stands at
    place: Path
    ref: str | None
    links: tuple[Path, ...] = ()  # those that led here
    is_ignored: bool = False


class FileLister:
    """Lists files, without the private paths, bytecode, and hidden files that git does not track."""

    def __init__(self, workspace: Workspace, repository: Repository, private: Sequence[Path], scratch: Path) -> None:
        self._root = workspace.root
        self._repository = repository
        self._scratch = scratch
        own = [
            self._root / path for path in (workspace.skill_folder, *workspace.sdk_folders, workspace.sdk_tests or "")
        ]
        # A skill in .claude/skills is not hidden for that, and a workspace among the shipped examples is not private.
        self._leading = {step for path in own for step in (path, *path.parents)}
        self._private = set(private) - self._leading
        self._named = {path for path in workspace.sandbox_read if path not in self._leading}
        self._leading_to_named = self._leading.union(self._named, *(path.parents for path in self._named))
        self.withheld: set[Path] = set()
        """Files in the working tree that were passed over: hidden ones, and those whose content git has otherwise."""

    def files(self, paths: Sequence[str], ref: str | None = None) -> dict[str, CheckoutFile]:
        """The files under the paths, by workspace path. What lies outside the repository counts as ignored."""
        files: dict[str, CheckoutFile] = {}
        lookups = [_Lookup(path, self._place(path), ref) for path in paths]
        while lookups:
            links = []
            for lookup, place, file in self._listed(lookups):
                name = os.path.normpath(lookup.name + str(place).removeprefix(str(lookup.place)))
                if file.source.is_symlink():
                    target = Path(os.path.realpath(place.parent / file.source.readlink()))
                    if not any(link.is_relative_to(target) for link in (place, *lookup.links)):  # or it is a loop
                        # No edit can hold a target outside the paths, so it is the working tree's in every version.
                        is_versioned = any(target.is_relative_to(self._root / path) for path in paths)
                        at = lookup.ref if is_versioned else None
                        links.append(_Lookup(name, target, at, (*lookup.links, place), file.status == "ignored"))
                elif file.source.is_file():
                    files[name] = file
            lookups = links
        return files

    def is_named(self, file: Path) -> bool:
        """Whether `sandbox.read` names it or its folder. A whole package, or a folder above one, does not count."""
        return not self._named.isdisjoint((file, *file.parents))

    def _listed(self, lookups: Sequence[_Lookup]) -> Iterator[tuple[_Lookup, Path, CheckoutFile]]:
        """Each file with its real place. All links at one depth are looked up together, since starting git is slow."""
        for ref in {lookup.ref for lookup in lookups}:
            by_place = defaultdict(list)
            for lookup in (lookup for lookup in lookups if lookup.ref == ref):
                by_place[lookup.place].append(lookup)
            for place, found in self._in_git(list(by_place), ref).items():
                steps = (place, *_up_from(place.parent))
                if file := self._allowed(steps, found, is_working_tree=not ref):
                    for lookup in (r for step in steps for r in by_place.get(step, ())):
                        yield lookup, place, file._replace(status="ignored") if lookup.is_ignored else file

    def _in_git(self, places: Sequence[Path], ref: str | None) -> dict[Path, CheckoutFile]:
        inside = {place for place in places if place.is_relative_to(self._repository.top)}
        paths = [os.path.relpath(place, self._root) for place in inside]
        listed = self._repository.files(paths, self._scratch, ref) if paths else {}
        files = {self._place(path): file for path, file in listed.items()}
        outside = (file for place in places if place not in inside for file in (place, *place.rglob("*")))
        return files | {file: CheckoutFile(file, "ignored", os.access(file, os.X_OK)) for file in outside}

    def _allowed(self, steps: Sequence[Path], file: CheckoutFile, *, is_working_tree: bool) -> CheckoutFile | None:
        """The file, if it may be copied. `steps` are its place and the folders above it."""
        place = steps[0]
        if "__pycache__" in place.parts or not self._private.isdisjoint(steps):
            return None
        if is_working_tree and file.source != place:
            self.withheld.add(place)
        hidden = {step for step in steps if step.name.startswith(".")} - self._leading
        if file.status == "tracked" or not hidden:
            return file
        if hidden <= self._leading_to_named and self.is_named(place):
            return file._replace(status="ignored")
        self.withheld.add(place)
        return None

    def _place(self, path: str) -> Path:
        return Path(os.path.normpath(self._root / path))


@lru_cache
def _up_from(folder: Path) -> tuple[Path, ...]:
    return (folder, *folder.parents)
