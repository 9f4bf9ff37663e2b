"""Holds an SDK's files while a change is made to them, and resolves the names in them."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from skilltune.sdk import Sdk
from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.source import (
    Definition,
    Function,
    SourceFile,
    bindings,
    cached_source_file,
    flatten,
    second_name,
    usual_width,
)

_FILES_FOR_WIDTH = 30


class Location(NamedTuple):
    """Where a module, class or function is defined."""

    file: str
    qualified_name: str  # "" is the module itself

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]

    @property
    def owner(self) -> "Location":
        return Location(self.file, self.qualified_name.rpartition(".")[0])

    @property
    def is_stub(self) -> bool:
        return self.file.endswith(".pyi")

    def child(self, name: str) -> "Location":
        return Location(self.file, f"{self.qualified_name}.{name}".lstrip("."))


class SdkEditor:
    """A working copy of an SDK's source. `editor[file]` reads a parsed file, and assigning bytes to it edits it."""

    def __init__(self, sdk: Sdk) -> None:
        self.sdk = sdk
        self.sources = dict(sdk.sources)
        self.edited: set[Location] = set()  # functions whose signature or docstring changed
        self.renamed: dict[Location, str] = {}
        self.added: dict[Location, str] = {}  # second names
        self.modules: dict[str, str] = {}  # by file
        for package, module in zip(sdk.packages, sdk.module_names, strict=True):
            stem = package.removesuffix(".py")
            for file in self.sources:
                if file.startswith((f"{stem}/", f"{stem}.py")):
                    self.modules[file] = module + re.sub(r"(/__init__)?\.pyi?$", "", file[len(stem) :]).replace(
                        "/", "."
                    )
        self._parsed: dict[str, SourceFile] = {}
        self._files: dict[str, list[str]] = {}
        for file in sorted(self.modules):
            self._files.setdefault(self.modules[file], []).append(file)

    def __getitem__(self, file: str) -> SourceFile:
        data = self.sources[file]
        if file not in self._parsed:
            # Half-edited versions stay out of the shared cache, where each would hold megabytes.
            parse = cached_source_file if data is self.sdk.sources[file] else SourceFile
            self._parsed[file] = parse(data, self._width)
        return self._parsed[file]

    def original(self, file: str) -> SourceFile:
        return cached_source_file(self.sdk.sources[file], self._width)

    @cached_property
    def _width(self) -> int | None:
        """By the files nearest the top, which are seldom generated. The old forms went by each file alone."""
        nearest = sorted(self.sdk.sources, key=lambda file: (file.count("/"), file))[:_FILES_FOR_WIDTH]
        return None if self.sdk.has_old_forms else usual_width(tuple(self.sdk.sources[file] for file in nearest))

    def __setitem__(self, file: str, data: bytes) -> None:
        if data != self.sources[file]:
            self.sources[file] = data
            self._parsed.pop(file, None)

    def files(self, module: str) -> list[str]:
        """A module's files: its source, then its stub."""
        return self._files.get(module, [])

    def with_stub(self, place: Location) -> list[Location]:
        places = (Location(file, place.qualified_name) for file in self.files(self.modules[place.file]))
        return [other for other in places if not place.qualified_name or self.definitions(other)]

    def definitions(self, place: Location) -> list[Definition]:
        return self[place.file].definitions(place.qualified_name)

    def functions(self, place: Location) -> list[Function]:
        return [node for node in self.definitions(place) if isinstance(node, Function)]

    def class_at(self, place: Location) -> ast.ClassDef | None:
        return next((node for node in reversed(self.definitions(place)) if isinstance(node, ast.ClassDef)), None)

    def names(self, scope: Location) -> dict[str, ast.stmt]:
        return bindings(self[scope.file].scope(scope.qualified_name))

    def locate(self, symbol: str) -> tuple[str, Location]:
        """The symbol's present name and its place. Earlier changes may have renamed it, or its class."""
        known = self.sdk.find(symbol)
        if known is None and (place := self.find(symbol)):
            known = next((s for s in self.sdk.symbols.values() if (s.file, s.qualified_name) == place), None)
        if known is None:
            raise RefusedChangeError(f"the SDK has no function, method or class {symbol!r}")
        places = self.with_stub(Location(known.file, known.qualified_name)) if known.file in self.modules else []
        if not places:
            raise RefusedChangeError(f"{symbol} has no definition of its own in the SDK's Python source")
        return known.name, places[0]

    def find(self, dotted: str, depth: int = 0) -> Location | None:
        """Follows imports and second names to a definition or a module."""
        if files := self.files(dotted):
            return Location(files[0], "")
        parent, _, name = dotted.rpartition(".")
        scope = self.find(parent, depth) if parent else None
        return self.look_up(scope, name, depth) if scope else None

    def look_up(self, scope: Location, name: str, depth: int = 0) -> Location | None:
        node = self.names(scope).get(name)
        if isinstance(node, Definition):
            return scope.child(name)
        if depth > 12:
            return None
        if pair := second_name(node):
            return self.look_up(scope, pair[1], depth + 1)
        if scope.qualified_name:
            return next((base.child(name) for base in self.ancestors(scope) if name in self.names(base)), None)
        if isinstance(node, ast.Import):
            return self.find(next((alias.name for alias in node.names if alias.asname == name), name), depth + 1)
        for module, original in self.origins(scope.file, name):
            files = self.files(module)
            found = (
                self.look_up(Location(files[0], ""), original, depth + 1) if files and files[0] != scope.file else None
            )
            if found := found or next((Location(file, "") for file in self.files(f"{module}.{original}")), None):
                return found
        return None

    def origins(self, file: str, name: str) -> Iterator[tuple[str, str]]:
        """The modules that this file may have the name from, each with the name there."""
        imports = [node for node in flatten(self[file].tree.body) if isinstance(node, ast.ImportFrom)]
        for wanted in (name, "*"):
            for node in imports:
                for alias in node.names:
                    if (alias.asname or alias.name) == wanted:
                        yield self.imported_module(file, node), name if wanted == "*" else alias.name

    def imported_module(self, file: str, node: ast.ImportFrom) -> str:
        parts = self.modules[file].split(".") + ["__init__"] * (PurePosixPath(file).stem == "__init__")
        return ".".join([*(parts[: -node.level] if node.level else []), *filter(None, [node.module])])

    def resolve(self, file: str, node: ast.expr) -> Location | None:
        match node:
            case ast.Name(id=name):
                return self.look_up(Location(file, ""), name)
            case ast.Subscript(value=inner) | ast.Call(func=inner):
                return self.resolve(file, inner)
            case ast.Attribute(value=inner, attr=name) if scope := self.resolve(file, inner):
                inside = None if scope.qualified_name else self.find(f"{self.modules[scope.file]}.{name}")
                return inside or self.look_up(scope, name)
        return None

    def ancestors(self, place: Location) -> list[Location]:
        found = [place]
        for known in found:
            node = self.class_at(known)
            bases = [self.resolve(known.file, base) for base in node.bases] if node else []
            found += [base for base in bases if base and base not in found and self.class_at(base)]
        return found[1:]

    def descendants(self, place: Location) -> list[Location]:
        found = [place]
        for known in found:
            name = known.name.encode()
            mention = re.compile(rb"class \w+(?:\[.*\])?\([^)]*\b%b\b|\b%b as (?!%b\b)" % (name, name, name))
            for file in sorted(self.modules):
                if name in self.sources[file] and not file.endswith(".pyi") and mention.search(self.sources[file]):
                    for child, node in self.classes(Location(file, "")):
                        if child not in found and any(self.resolve(file, base) == known for base in node.bases):
                            found.append(child)
        return found[1:]

    def classes(self, scope: Location) -> Iterator[tuple[Location, ast.ClassDef]]:
        for name, node in self.names(scope).items():
            if isinstance(node, ast.ClassDef):
                yield scope.child(name), node
                yield from self.classes(scope.child(name))
