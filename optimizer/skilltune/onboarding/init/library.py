"""Finds a library's import packages, metadata and tests by reading its files."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skilltune.errors import InputError
from skilltune.frozen import Frozen
from skilltune.sdk.layout import PROJECT_FILES
from skilltune.user_files import read_text

NOT_THE_LIBRARY = re.compile(
    r"\..*|tests?|testing|docs?|examples?|samples|bench\w*|scripts|tools|build|dist|target|runs|evals"
    r"|_?vendor|third_party|node_modules|site-packages|__pycache__"
)
_DEEPEST = 4


class Library(Frozen):
    """What is known of the library in a folder. Paths are relative to the workspace."""

    name: str
    summary: str = ""
    language: str = "Python"  # empty for a bare executable
    packages: tuple[str, ...] = ()  # of Python
    project: str = "."  # the folder with its metadata
    dependencies: tuple[str, ...] = ()  # without those of its extras
    tests: str | None = None
    # What the sandbox needs where there is no Python package, as [sandbox] spells it.
    programs: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    tools: dict[str, str] = {}  # noqa: RUF012 (programs too, but the language's own)
    read: tuple[str, ...] = ()
    links: dict[str, str] = {}  # noqa: RUF012


def has_package(root: Path) -> bool:
    return bool(_importable(root))


def is_python(root: Path) -> bool:
    """Whether the folder is a Python project. A project in another language may have a helper package somewhere."""
    return any((_project(root, package) / name).is_file() for package in _importable(root) for name in PROJECT_FILES)


def find_library(root: Path, chosen: Sequence[str]) -> Library:
    found = _importable(root)
    packages = [_named(root, found, name) for name in dict.fromkeys(chosen)] or _the_obvious(root, found)
    project = _project(root, packages[0])
    name, summary, dependencies = _metadata(project)
    return Library(
        packages=tuple(dict.fromkeys(package.relative_to(root).as_posix() for package in packages)),
        project=project.relative_to(root).as_posix(),
        name=name or packages[0].stem,
        summary=summary,
        dependencies=dependencies,
        tests=find_tests(root, packages[0]),
    )


def find_tests(root: Path, package: Path) -> str | None:
    folders = (_project(root, package), package, root)
    places = (folder / name for folder in folders for name in ("tests", "test", "testing"))
    found = (place for place in places if place.resolve().is_relative_to(root) and find_test_files(place))
    return next((place.relative_to(root).as_posix() for place in found), None)


def find_test_files(place: Path) -> list[Path]:
    return [place] if place.is_file() else sorted({*place.rglob("test*.py"), *place.rglob("*_test.py")})


def is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")  # noqa: PTH110


def _importable(root: Path) -> list[Path]:
    return list(_packages(root, _DEEPEST)) or _modules(root)


def _packages(folder: Path, depth: int) -> Iterator[Path]:
    for child in sorted(folder.iterdir()):
        if child.is_symlink() or not child.is_dir() or not os.access(child, os.R_OK | os.X_OK):
            continue
        if NOT_THE_LIBRARY.fullmatch(child.name) or is_environment(child):
            continue
        if child.name.isidentifier() and (child / "__init__.py").is_file():
            yield child
        elif depth > 1:
            yield from _packages(child, depth - 1)


def _modules(root: Path) -> list[Path]:
    """The module of a library that is one file."""
    name = _plain(_metadata(root)[0])
    return [path for folder in (root, root / "src") for path in folder.glob("*.py") if _plain(path.stem) == name]


def _named(root: Path, found: Sequence[Path], name: str) -> Path:
    path = (root / name).resolve()
    if path.is_relative_to(root) and path != root and _is_importable(path):
        return path
    matches = [package for package in found if package.stem == name]
    if len(matches) != 1:
        cause = "names several packages" if matches else "is no import package here"
        raise InputError(f"--package {name} {cause}; choose from {_listed(root, matches or found)}")
    return matches[0]


def _is_importable(path: Path) -> bool:
    return (path / "__init__.py").is_file() or (path.suffix == ".py" and path.is_file())


def _the_obvious(root: Path, found: list[Path]) -> list[Path]:
    if (root / "__init__.py").is_file() and not any((root / name).is_file() for name in PROJECT_FILES):
        raise InputError("this is a package's own folder; run `skilltune init` in the folder above", file=root)
    if not found:
        raise InputError(
            "no import package (a folder with __init__.py) was found; name one with --package, "
            "name a program in any language with --program, or start from an example with --example",
            file=root,
        )
    if len(found) == 1:
        return found
    namesakes = [p for p in found if _plain(p.name) == _plain(_metadata(_project(root, p))[0])]
    if len(namesakes) == 1:
        return namesakes
    raise InputError(f"there are several packages; pass --package once or more, with {_listed(root, found)}")


def _listed(root: Path, packages: Sequence[Path]) -> str:
    return ", ".join(package.relative_to(root).as_posix() for package in packages) or "none"


def _plain(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def _project(root: Path, package: Path) -> Path:
    above = (folder for folder in package.parents if folder.is_relative_to(root))
    return next((folder for folder in above if any((folder / name).is_file() for name in PROJECT_FILES)), root)


def _required(dependencies: list[str] | dict[str, Any]) -> tuple[str, ...]:
    """Poetry lists among them Python, those of extras, and those for some platforms or versions only."""
    if not isinstance(dependencies, dict):
        return tuple(map(str, dependencies))

    def is_required(need: Any) -> bool:
        if isinstance(need, list):
            return any(isinstance(each, dict) and is_required(each | {"python": None}) for each in need)
        return not (isinstance(need, dict) and any(map(need.get, ("optional", "markers", "platform", "python"))))

    return tuple(name for name, need in dependencies.items() if name != "python" and is_required(need))


def _metadata(project: Path) -> tuple[str, str, tuple[str, ...]]:
    """A project's name, summary and requirements."""
    path = project / "pyproject.toml"
    try:
        if path.is_file():
            tables = tomllib.loads(read_text(path))
            if table := tables.get("project") or tables.get("tool", {}).get("poetry"):
                needs = _required(table.get("dependencies", ()))
                return str(table.get("name", "")), str(table.get("description", "")), needs
        path, parser = project / "setup.cfg", configparser.ConfigParser(interpolation=None)
        parser.read_string(read_text(path) if path.is_file() else "")
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError, TypeError) as error:
        raise InputError(f"cannot be read: {error}", file=path) from None
    name, summary = (parser.get("metadata", key, fallback="") for key in ("name", "description"))
    needs = tuple(filter(None, parser.get("options", "install_requires", fallback="").splitlines()))
    return name, "" if summary.startswith("file:") else summary, needs
