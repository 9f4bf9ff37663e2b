"""Copies a bundled example into a new workspace."""

import os
import shlex
import tomllib
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.printable import printable
from skilltune.workspace import create_repository

_BUNDLE = "skilltune_examples"
_GITIGNORE = b".venv/\n__pycache__/\nruns/\n"


class NewWorkspace(Frozen):
    path: str
    files: tuple[str, ...]
    new_repository: bool


def example_names() -> list[str]:
    return sorted({path.parts[0] for path in _bundled_files()})


def write_example(name: str, folder: Path) -> NewWorkspace:
    """Writes all of the example or none of it, and never over a file."""
    files = {
        path.relative_to(name): source.read_bytes()
        for path, source in _bundled_files().items()
        if path.parts[0] == name
    }
    if not files:
        raise InputError(f"there is no example {name!r}; choose from {', '.join(example_names())}")
    for path in files:
        in_the_way = [folder / part for part in path.parents if (folder / part).is_file()]
        if in_the_way or (folder / path).exists() or (folder / path).is_symlink():
            raise InputError(
                "already exists, so nothing was written; name a new folder", file=[*in_the_way, folder / path][0]
            )
    if not (folder / ".gitignore").exists():
        files[Path(".gitignore")] = _GITIGNORE
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    names = tuple(sorted(path.as_posix() for path in files))
    repository = create_repository(folder.resolve())
    if repository:
        repository.commit_working_tree(names, f"Start from skilltune's {name} example\n")
    return NewWorkspace(path=str(folder.resolve()), files=names, new_repository=repository is not None)


def show_new_workspace(console: Console, new: NewWorkspace) -> None:
    committed = ", and committed them to a new git repo" if new.new_repository else ""
    console.print(printable(f"Wrote {len(new.files)} files to {new.path}{committed}."))
    console.print("\nNext:", style="bold")
    if Path(new.path) != Path.cwd().resolve():
        console.print(printable(f"  cd {shlex.quote(os.path.relpath(new.path))}"))
    console.print("  skilltune doctor  check the set-up and estimate the cost")
    console.print("  skilltune run     tune; the model is set in skilltune.toml")


def _bundled_files() -> dict[Path, Path]:
    """From "<example>/<path>" to the file that holds it."""
    return {
        target / file.relative_to(source): file
        for source, target in _bundled_roots().items()
        for file in ([source] if source.is_file() else source.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }


def _bundled_roots() -> dict[Path, Path]:
    checkout = Path(__file__).parents[3]
    if Path(__file__).parents[2].name == "optimizer" and (checkout / "pyproject.toml").is_file():
        # An editable install reads the checkout, by the list from which a wheel would be built.
        project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))
        listed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
        return {checkout / source: Path(target).relative_to(_BUNDLE) for source, target in listed.items()}
    bundle = find_spec(_BUNDLE)
    return {Path(folder): Path() for folder in (bundle and bundle.submodule_search_locations) or ()}
