"""Copies a bundled example into a new workspace."""

import tomllib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.onboarding.init.new_folder import begin_next_steps, require_free
from skilltune.printable import printable
from skilltune.workspace import create_repository, replace_files

_BUNDLE = "skilltune_examples"
_GITIGNORE = b".venv/\n__pycache__/\nruns/\n"
# Examples that tune an installed library, whose source we do not ship: its distribution and its package.
_LIBRARIES = {"sqlite-utils": ("sqlite-utils", "sqlite_utils")}


class NewWorkspace(Frozen):
    """What `init --example` wrote, which is also its JSON."""

    path: str
    files: tuple[str, ...]
    new_repository: bool
    library: str | None = None  # the name and version of an installed library that was copied


def write_example(name: str, folder: Path) -> NewWorkspace:
    """Copies an example into a folder: all of it or none, and never over a file."""
    files = {
        path.relative_to(name): source.read_bytes()
        for path, source in _bundled_files().items()
        if path.parts[0] == name
    }
    if not files:
        known = sorted({path.parts[0] for path in _bundled_files()})
        raise InputError(f"there is no example {name!r}; choose from {', '.join(known)}")
    library = None
    if name in _LIBRARIES:
        library, copied = _installed_library(*_LIBRARIES[name])
        files |= copied
    require_free(folder, files, "; name a new folder")
    if not (folder / ".gitignore").exists():
        files[Path(".gitignore")] = _GITIGNORE
    replace_files(folder, {path.as_posix(): content for path, content in files.items()})
    names = tuple(sorted(path.as_posix() for path in files))
    repository = create_repository(folder.resolve())
    if repository:
        body = f"\nThe SDK is a copy of {library}.\n" if library else ""
        repository.commit_working_tree(names, f"Start from skilltune's {name} example\n{body}")
    return NewWorkspace(path=str(folder.resolve()), files=names, new_repository=repository is not None, library=library)


def show_new_workspace(console: Console, new: NewWorkspace) -> None:
    committed = ", and committed them to a new git repo" if new.new_repository else ""
    console.print(printable(f"Wrote {len(new.files)} files to {new.path}{committed}."))
    if new.library:
        console.print(printable(f"The SDK is a copy of the installed {new.library}, with its licence."))
    begin_next_steps(console, new.path)
    console.print("  skilltune doctor  check the set-up and estimate the cost")
    console.print("  skilltune run     tune; the model is set in skilltune.toml")


def _installed_library(name: str, package: str) -> tuple[str, dict[Path, bytes]]:
    """An installed library's name and version, and the files to copy, its licence among them."""
    remedy = f"run `pip install --force-reinstall {name}` in skilltune's environment"
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        raise InputError(f"this example copies {name}, which is not installed; {remedy}") from None
    listed = [file for file in distribution.files or () if file.suffix != ".pyc"]
    source = {Path(file): file for file in listed if file.parts[0] == package}
    licences = {
        Path(package, file.name): file
        for file in listed
        if file.parts[0].endswith(".dist-info") and file.name.startswith(("LICENSE", "NOTICE"))
    }
    if not (source and licences):
        raise InputError(f"the installed {name} does not list its source and licence, so it cannot be copied; {remedy}")
    files = {"sdk_variants" / path: file.read_binary() for path, file in (source | licences).items()}
    return f"{name} {distribution.version}", files


def _bundled_files() -> dict[Path, Path]:
    """The files of every example, by "<example>/<path>"."""
    return {
        target / file.relative_to(source): file
        for source, target in _bundled_roots().items()
        for file in ([source] if source.is_file() else source.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }


def _bundled_roots() -> dict[Path, Path]:
    checkout = Path(__file__).parents[4]
    if Path(__file__).parents[3].name == "optimizer" and (checkout / "pyproject.toml").is_file():
        # An editable install reads the checkout, by the list from which a wheel would be built.
        project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))
        listed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
        return {checkout / source: Path(target).relative_to(_BUNDLE) for source, target in listed.items()}
    bundle = find_spec(_BUNDLE)
    return {Path(folder): Path() for folder in (bundle and bundle.submodule_search_locations) or ()}
