"""Lists the files that a copy of the workspace may hold. A link stands for its target, under the target's rules."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from skilltune.workspace import File, Repository, Workspace


class Lister:
    """Leaves out the private paths, bytecode, and hidden files that git does not track."""

    def __init__(self, workspace: Workspace, repository: Repository, private: Sequence[Path], scratch: Path) -> None:
        self._root = workspace.root
        self._repository = repository
        self._scratch = scratch
        self._allowed = set(workspace.sandbox_read)
        named = (workspace.skill_folder, *workspace.sdk_folders, workspace.sdk_tests or ".")
        # A skill in .claude/skills is not hidden for that.
        self._named = {step for path in named for step in (self._root / path, *(self._root / path).parents)}
        self._private = set(private) - self._named  # an example's own workspace lies among the shipped ones
        self.withheld: set[Path] = set()
        """Files in the working tree that were passed over: hidden ones, and those whose content git has otherwise."""

    def files(self, paths: Sequence[str], ref: str | None = None) -> dict[str, File]:
        """By workspace path. What lies outside the repository counts as ignored."""
        return dict(self._files(paths, ref, paths, ()))

    def _files(
        self, paths: Sequence[str], ref: str | None, versioned: Sequence[str], followed: tuple[Path, ...]
    ) -> Iterator[tuple[str, File]]:
        for name, file in self._listed(paths, ref).items():
            place = Path(os.path.normpath(self._root / name))
            if "__pycache__" in place.parts or not self._private.isdisjoint((place, *place.parents)):
                continue
            if file.source != place and not ref:
                self.withheld.add(place)
            if file.status != "tracked" and self._is_hidden(place):
                if place not in self._allowed:
                    self.withheld.add(place)
                    continue
                file = file._replace(status="ignored")
            if file.source.is_symlink():
                yield from self._linked(name, place, file, ref, versioned, followed)
            elif file.source.is_file():
                yield name, file

    def _linked(
        self, name: str, place: Path, link: File, ref: str | None, versioned: Sequence[str], followed: tuple[Path, ...]
    ) -> Iterator[tuple[str, File]]:
        """A target outside the `versioned` paths is the working tree's in every version, as no edit can hold it."""
        target = Path(os.path.realpath(place.parent / link.source.readlink()))
        if any(step.is_relative_to(target) for step in (place, *followed)):
            return  # a loop
        path = os.path.relpath(target, self._root)
        ref = ref if any(map(Path(path).is_relative_to, versioned)) else None
        for inner, file in self._files([path], ref, versioned, (*followed, place)):
            yield name + inner[len(path) :], file._replace(status="ignored") if link.status == "ignored" else file

    def _listed(self, paths: Sequence[str], ref: str | None) -> dict[str, File]:
        top = self._repository.top
        inside = [path for path in paths if Path(os.path.normpath(self._root / path)).is_relative_to(top)]
        files = self._repository.files(inside, self._scratch, ref) if inside else {}
        for path in set(paths).difference(inside):
            place = Path(os.path.normpath(self._root / path))
            for file in (place, *place.rglob("*")):
                files[os.path.relpath(file, self._root)] = File(file, "ignored", os.access(file, os.X_OK))
        return files

    def _is_hidden(self, place: Path) -> bool:
        return any(step.name.startswith(".") and step not in self._named for step in (place, *place.parents))
