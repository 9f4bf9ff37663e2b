"""Parses an SDK's files into griffe's tree, one by one, so that a file which fails costs only itself."""

import ast
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from typing import Any

import griffe

from skilltune.sdk.deprecation import WHOLE_DECORATOR, Definition, deprecations, last_name
from skilltune.sdk.syntax import mask_after_error

UNRESOLVED = (griffe.AliasResolutionError, griffe.CyclicAliasError, KeyError, ValueError)

# These decorators leave alone what a function takes and gives.
_TRANSPARENT = ("staticmethod", "classmethod", "property", "cached_property", "abstractmethod", "override", "final")
_DYNAMIC = re.compile(r"__getattr__|__getattribute__|__dict__|setattr")


class ModuleTree(griffe.Extension):
    """An SDK's modules as griffe reads them, with notes of what griffe does not keep."""

    def __init__(self) -> None:
        logging.getLogger("griffe").setLevel(logging.CRITICAL)
        self.modules: dict[str, griffe.Module] = {}  # those that were parsed
        self.failures: dict[str, str] = {}  # by file
        self.files: dict[griffe.Object, str] = {}  # a stub's definitions move into the module that it describes
        # What its package binds to a module's name, as in `from .table import table`.
        self.namesakes: dict[griffe.Object, griffe.Object | griffe.Alias] = {}
        self.bound: dict[griffe.Object, set[str]] = {}  # by unpacking, in loops, or on `self`
        self.constructs: dict[griffe.Object, list[str]] = {}  # what a function without annotation returns a call of
        self.declared: dict[griffe.Object, dict[str, griffe.Attribute]] = {}  # in a class's own body
        self.metadata: dict[griffe.Attribute, list[griffe.Expr | None]] = {}  # from `Annotated`
        self.deprecations: dict[griffe.Object, dict[str, str]] = {}
        self.plain: set[griffe.Object] = set()  # functions that no decorator changes
        self.closed: set[griffe.Object] = set()  # those of them that refuse a keyword which they do not name
        self.dynamic: set[griffe.Object] = set()  # classes that may make up members
        self._loader = griffe.GriffeLoader(
            extensions=griffe.load_extensions(self), search_paths=[], allow_inspection=False
        )
        self._file = ""
        self._lines: list[str] = []
        self._may_deprecate = False

    def load(self, names: Mapping[str, str], sources: Mapping[str, bytes]) -> None:
        """Parses every file. `names` has the dotted name of each file's module."""
        stubs = []
        # Parents before their children, and a module before its stub.
        for file in sorted(names, key=lambda file: (names[file].count("."), names[file], file)):
            name = names[file]
            if (module := self._parse(name, file, sources[file])) and name in self.modules:
                stubs.append((self.modules[name], module))
            elif module:
                _promote_overloads(module, None)
                self.modules[name] = self._attach(module)
        self._expand()
        for module, stub in stubs:
            with suppress(*UNRESOLVED):
                _promote_overloads(stub, module)
                griffe.merge_stubs(module, stub)
        self._expand()
        for top in self._loader.modules_collection.members.values():
            with suppress(*UNRESOLVED):
                self._loader.extensions.call("on_package", pkg=top, loader=self._loader)  # writes dataclasses' __init__

    def get(self, path: str) -> griffe.Object | None:
        """The object at a dotted path, or None if it is in another distribution, or compiled without a stub."""
        try:
            return target_of(self._loader.modules_collection.get_member(path))
        except UNRESOLVED:
            return None

    def origin(self, path: str) -> str:
        """Where a name of another library comes from, even if the SDK passes it on through modules of its own."""
        try:
            return str(self._loader.modules_collection.get_member(path).canonical_path)
        except griffe.AliasResolutionError as error:
            return error.alias.target_path
        except UNRESOLVED:
            return path

    def on_module_instance(self, *, node: Any, mod: griffe.Module, **_: Any) -> None:
        self.bound.setdefault(mod, set()).update(_bound_in(node))

    def on_class_instance(self, *, node: Any, cls: griffe.Class, **_: Any) -> None:
        self.files[cls] = self._file
        self.bound[cls] = set(_bound_in(node))
        self._note_deprecations(node, cls)
        if any(map(_DYNAMIC.search, self._lines[node.lineno - 1 : node.end_lineno])):
            self.dynamic.add(cls)

    def on_attribute_instance(self, *, node: Any, attr: griffe.Attribute, agent: Any, **_: Any) -> None:
        if isinstance(node, Definition):
            self._note_function(node, attr)
        elif agent.current.is_class:
            self.declared.setdefault(agent.current, {})[attr.name] = attr
            if (notes := getattr(getattr(node, "annotation", None), "slice", None)) and "Annotated[" in str(
                attr.annotation
            ):
                # griffe takes each string in an annotation for a type, even in `Field(alias="id")`.
                read = (
                    griffe.safe_get_expression(n, agent.current, parse_strings=False)
                    for n in getattr(notes, "elts", ())
                )
                self.metadata[attr] = list(read)[1:]

    def on_function_instance(self, *, node: Any, func: griffe.Function, **_: Any) -> None:
        self._note_function(node, func)

    def _note_deprecations(self, node: Definition, target: griffe.Object) -> None:
        if self._may_deprecate and (found := deprecations(node)):
            self.deprecations[target] = found

    def _note_function(self, node: Any, function: griffe.Object) -> None:
        self.files[function] = self._file
        self._note_deprecations(node, function)
        if all(name in _TRANSPARENT or WHOLE_DECORATOR.fullmatch(name) for name in map(last_name, node.decorator_list)):
            self.plain.add(function)
            if not node.args.kwarg or _refuses(node.body, node.args.kwarg.arg):
                self.closed.add(function)
        for statement in _statements(node):
            if isinstance(statement, ast.Return):
                if isinstance(statement.value, ast.Call) and not node.returns:
                    self.constructs.setdefault(function, []).append(ast.unparse(statement.value.func))
            elif function.parent and function.parent.is_class:
                stored = (n for n in _targets(statement) if isinstance(n, ast.Attribute))
                self.bound[function.parent].update(
                    n.attr for n in stored if getattr(n.value, "id", "") in ("self", "cls")
                )

    def _parse(self, name: str, file: str, source: bytes) -> griffe.Module | None:
        self._file = file
        try:
            with warnings.catch_warnings(action="ignore"):
                try:
                    return self._visit(name, decode_source(source))
                except SyntaxError as error:
                    return self._visit(name, mask_after_error(source, error)[0])
        except (SyntaxError, ValueError, RecursionError, *UNRESOLVED) as error:
            self.failures[file] = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else str(error)
            self._holder(name)
            return None

    def _visit(self, name: str, text: str) -> griffe.Module:
        above, _, own = name.rpartition(".")
        self._lines, self._may_deprecate = text.split("\n"), bool(re.search("(?i)deprecat|@.*rename", text))
        return griffe.visit(
            own,
            Path(self._file),
            text,
            extensions=self._loader.extensions,
            parent=self._holder(above),
            modules_collection=self._loader.modules_collection,
        )

    def _holder(self, name: str) -> griffe.Module | None:
        """The module of this name. An empty one stands for a namespace, or for a file that did not parse."""
        if not name:
            return None
        above, _, own = name.rpartition(".")
        parent = self._holder(above)
        known = (parent or self._loader.modules_collection).members.get(own)
        if isinstance(known, griffe.Module):
            return known
        collection = self._loader.modules_collection
        empty = griffe.Module(own, filepath=Path(own, "__init__.py"), parent=parent, modules_collection=collection)
        return self.modules.get(name) or self._attach(empty)

    def _attach(self, module: griffe.Module) -> griffe.Module:
        members = (module.parent or self._loader.modules_collection).members
        if module.name in members:
            self.namesakes[module] = members[module.name]
        members[module.name] = module
        return module

    def _expand(self) -> None:
        for top in self._loader.modules_collection.members.values():
            with suppress(*UNRESOLVED):
                self._loader.expand_exports(top)
        expanded: set[str] = set()
        for module in self.modules.values():
            with suppress(*UNRESOLVED):
                if module.path not in expanded:
                    self._loader.expand_wildcards(module, external=False, seen=expanded)


def target_of(member: griffe.Object | griffe.Alias) -> griffe.Object | None:
    try:
        return member.final_target if isinstance(member, griffe.Alias) else member
    except UNRESOLVED:
        return None


def _promote_overloads(stub: griffe.Object, module: griffe.Object | None) -> None:
    """Lets the first overload stand for a function of a stub, where no implementation follows them."""
    for name, overloads in getattr(stub, "overloads", {}).items():
        own = module and name in module.members and target_of(module.members[name])
        if overloads and name not in stub.members and not (own and own.is_function):
            stub.set_member(name, overloads[0])
    for member in stub.members.values():
        if isinstance(member, griffe.Class) and not (module and member.name in module.members):
            _promote_overloads(member, None)


def _refuses(body: list[ast.stmt], rest: str) -> bool:
    """Whether the first thing that a function does with its `**rest` is to insist that it is empty."""
    uses = (s for s in body if any(isinstance(node, ast.Name) and node.id == rest for node in ast.walk(s)))
    match next(uses, None):
        case ast.Assert(test):
            return ast.unparse(test) in (f"not {rest}", f"len({rest}) == 0", f"{rest} == {{}}")
        case ast.If(test, [ast.Raise()]):
            return ast.unparse(test) in (rest, f"len({rest}) > 0", f"len({rest}) != 0")
    return False


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """The statements of one scope, nested blocks included."""
    for field in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(node, field, ()):
            if not isinstance(statement, Definition):
                yield statement
                yield from _statements(statement)


def _targets(statement: ast.AST) -> Iterator[ast.AST]:
    opened = (item.optional_vars for item in getattr(statement, "items", ()))
    for target in filter(None, (*getattr(statement, "targets", ()), getattr(statement, "target", None), *opened)):
        yield from (n for n in ast.walk(target) if isinstance(getattr(n, "ctx", None), ast.Store))


def _bound_in(scope: ast.AST) -> Iterator[str]:
    return (n.id for statement in _statements(scope) for n in _targets(statement) if isinstance(n, ast.Name))
