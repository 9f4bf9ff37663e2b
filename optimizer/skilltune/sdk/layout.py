"""Where an SDK's files lie, and what Python calls them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_EXTENDS_PATH = re.compile(rb"extend_path|declare_namespace")
_HOLDERS = ("src", "source", "lib", "libs", "python", "packages")  # of packages, and no part of their names
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def source_files(package: Path) -> Iterator[Path]:
    """The .py and .pyi files of a folder or a single module, leaving out folders that cannot be imported."""
    if not package.is_dir():
        yield from (file for file in (package.with_suffix(".py"), package.with_suffix(".pyi")) if file.is_file())
        return
    for path in sorted(package.iterdir()):
        if path.is_file() and path.suffix in (".py", ".pyi"):
            yield path
        elif path.is_dir() and path.name.isidentifier() and not package.resolve().is_relative_to(path.resolve()):
            yield from source_files(path)


def layout_problem(root: Path, packages: Sequence[str]) -> str | None:
    """Why these packages could not be imported in the sandbox under their usual names, or None if they could."""
    homes: dict[str, str] = {}
    for package in packages:
        path = root / package
        is_bare = path.is_dir() and not any(path.glob("__init__.py*"))
        is_holder = is_bare and (path.name in _HOLDERS or any((path / name).exists() for name in PROJECT_FILES))
        if is_holder or not path.name.removesuffix(".py").isidentifier() or not any(source_files(path)):
            return f"{package!r} is no import package; name the folder with __init__.py"
        if _is_regular_package(path.parent) or path.name == "__init__.py":
            return f"{package!r} is part of a larger package; name the top-level one, and narrow it with sdk.include"
        name = f"{namespace_of(root, package)}.{path.stem}".lstrip(".")
        if homes.setdefault(name, package) != package and not is_bare:
            return f"{homes[name]!r} and {package!r} would both be imported as {name}"
    return None


def _is_regular_package(folder: Path) -> bool:
    """Whether the folder is a package and not a namespace, of either the native kind or the older one."""
    init = folder / "__init__.py"
    return init.is_file() and not _EXTENDS_PATH.search(init.read_bytes())


def namespace_of(root: Path, package: str) -> str:
    """A package's namespace, such as "google.cloud" for google/cloud/storage, told from how it imports itself."""
    *above, name = Path(package).with_suffix("").parts
    if not above or above[-1] == name:
        return ""
    imports = re.compile(
        rb"(?m)^\s*(?:from|import) ([\w.]*%b)(?:\.| import .*\b)%b\b"
        % (re.escape(above[-1].encode()), re.escape(name.encode()))
    )
    telltale = re.compile(rb"(?:from|import) [\w.]*%b\b" % re.escape(above[-1].encode()))
    for file in source_files(root / package):
        content = file.read_bytes()
        for found in imports.finditer(content) if telltale.search(content) else ():
            parts = found[1].decode().split(".")
            if above[-len(parts) :] == parts:
                return ".".join(parts)
    return ""
