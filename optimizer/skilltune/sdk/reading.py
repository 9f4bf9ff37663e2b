"""Reads an SDK from its source. None of it is run."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import griffe

from skilltune.errors import InputError
from skilltune.sdk.layout import namespace_of, source_files
from skilltune.sdk.loading import ModuleTree, target_of
from skilltune.sdk.surface import Surface
from skilltune.sdk.symbols import Sdk


def read_sdk(root: Path, packages: Sequence[str]) -> Sdk:
    namespaces = {package: namespace for package in packages if (namespace := namespace_of(root, package))}
    outline = Sdk(packages=tuple(packages), namespaces=namespaces)
    sources, modules = {}, {}
    for package, name in zip(packages, outline.module_names, strict=True):
        for path in source_files(root / package):
            file = path.relative_to(root).as_posix()
            sources[file] = _read(path, file)
            below = path.with_suffix("").relative_to((root / package).with_suffix("")).parts
            if not any("." in part or "-" in part for part in below):
                modules[file] = ".".join([name, *below]).removesuffix(".__init__")
    with gc_paused():
        tree = ModuleTree()
        tree.load(modules, sources)
        for package, name in zip(packages, outline.module_names, strict=True):
            if not any(f"{module}.".startswith(f"{name}.") for module in tree.modules):
                causes = (f"{file}, {cause}" for file, cause in tree.failures.items() if file.startswith(package))
                raise InputError(
                    f"cannot be read as a Python package: {next(causes, 'it has no source')}", file=package
                )
        return outline.model_copy(update={"sources": sources, **_contents(tree, outline.module_names)})


def _contents(tree: ModuleTree, packages: Sequence[str]) -> dict[str, object]:
    surface = Surface(tree, packages)
    symbols = dict(surface.symbols())
    members = {name: frozenset({*module.members, *tree.bound[module]}) for name, module in tree.modules.items()}
    for target, symbol in symbols.items():
        if isinstance(target, griffe.Class) and (names := surface.inheritance.names(target)) is not None:
            members[symbol.name] = names
    spellings = {name: symbols[target].name for name, target in surface.spellings.items() if target in symbols}
    notes = [f"{file} does not parse, so its symbols are left out ({cause})" for file, cause in tree.failures.items()]
    return {
        "symbols": {symbol.name: symbol for symbol in symbols.values()},
        "aliases": {spelling: name for spelling, name in spellings.items() if spelling != name},
        "members": members,
        "notes": (*notes, *_notes_on_re_exports(tree, packages)),
    }


def _notes_on_re_exports(tree: ModuleTree, packages: Sequence[str]) -> Iterator[str]:
    """Notes on packages that mostly re-export another, as attrs does attr."""
    for module in filter(None, map(tree.modules.get, packages)):
        exported = [module.members[name] for name in map(str, module.exports or ()) if name in module.members]
        homes = [m.target_path.partition(".")[0] for m in exported if isinstance(m, griffe.Alias) and not target_of(m)]
        for home in sorted(set(homes)):
            if homes.count(home) > len(exported) / 3 and not tree.get(home):
                yield f"{module.path} re-exports {homes.count(home)} names of {home}; add its folder to sdk.path"


def _read(path: Path, file: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=file) from None


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses the garbage collector, which would search a tree of millions of live objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
