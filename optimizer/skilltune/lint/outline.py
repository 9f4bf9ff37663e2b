"""What can be looked up on an SDK's modules, classes and return values, as far as its source shows."""

import ast
import re
import warnings
from functools import lru_cache
from typing import Literal, NamedTuple

from skilltune.sdk import Sdk

_ADDS_NO_NAMES = {"object", "ABC", "Generic", "Protocol", "dataclass", "final", "total_ordering", "runtime_checkable"}
_DYNAMIC = {"__getattr__", "__getattribute__", "__dict__", "setattr", "__setattr__"}


class Thing(NamedTuple):
    kind: Literal["module", "class", "instance", "function"]
    name: str  # a module's path or a class's name; for a function, the class that it returns


class _Class(NamedTuple):
    members: dict[str, str | None]  # each with what it returns, if it is a method that says so
    bases: tuple[str, ...]
    is_open: bool  # it may have names that its source does not show


class Outline:
    def __init__(self, sdk: Sdk) -> None:
        self._sdk = sdk

    def members(self, thing: Thing) -> dict[str, str | None] | None:
        """None if they cannot all be known."""
        if thing.kind == "module":
            names = self._sdk.members.get(thing.name)
            is_open = not names or "__getattr__" in names or any("*" in name for name in names)
            return None if is_open else dict.fromkeys(names or ())
        return None if thing.kind == "function" else self._inherited(thing.name, ())

    def member(self, thing: Thing, name: str) -> Thing | None:
        if thing.kind != "module":
            returns = (self.members(thing) or {}).get(name)
            return Thing("function", thing.name if returns == "Self" else returns) if returns else None
        path = f"{thing.name}.{name}"
        symbol = self._sdk.symbols.get(path)
        if symbol is None and path in self._sdk.members:
            return Thing("module", path)
        own_file = f"/{thing.name.replace('.', '/')}.py"
        symbol = symbol or next(
            (s for s in self._sdk.symbols.values() if s.qualified_name == name and f"/{s.file}".endswith(own_file)),
            None,
        )
        if symbol is None:
            return None
        classes, functions = _definitions(self._sdk.sources[symbol.file])
        if symbol.qualified_name in classes:
            return Thing("class", symbol.qualified_name)
        returns = functions.get(symbol.qualified_name)
        return Thing("function", returns) if returns else None

    def has_class(self, name: str) -> bool:
        return self._class(name) is not None

    def _class(self, name: str) -> _Class | None:
        """A name that two classes share is not judged."""
        found = [classes[name] for classes, _ in map(_definitions, self._sdk.sources.values()) if name in classes]
        return found[0] if len(found) == 1 else None

    def _inherited(self, name: str, below: tuple[str, ...]) -> dict[str, str | None] | None:
        found = self._class(name)
        if found is None or found.is_open or name in below:
            return None
        members: dict[str, str | None] = {}
        for base in reversed(found.bases):
            inherited = self._inherited(base, (*below, name))
            if inherited is None:
                return None
            members |= inherited
        return members | found.members


@lru_cache(maxsize=1024)
def _definitions(source: bytes) -> tuple[dict[str, _Class], dict[str, str | None]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return {}, {}
    return {node.name: _read_class(node) for node in body if isinstance(node, ast.ClassDef)}, _returns(body)


def _read_class(node: ast.ClassDef) -> _Class:
    names, used = set(), set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(inner.name)
        elif isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store):
            names.add(inner.attr)
        elif isinstance(inner, ast.Name | ast.Attribute):
            used.add(_last_name(inner))
    for statement in node.body:
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            names |= {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    makers = {*map(_last_name, node.decorator_list), *(_last_name(keyword.value) for keyword in node.keywords)}
    is_open = bool(makers - _ADDS_NO_NAMES - {"ABCMeta"} or (names | used) & _DYNAMIC)
    bases = tuple(name for name in map(_last_name, node.bases) if name not in _ADDS_NO_NAMES)
    return _Class(dict.fromkeys(names) | _returns(node.body), bases, is_open)


def _returns(body: list[ast.stmt]) -> dict[str, str | None]:
    """A decorator, an overload or `async` can make a call give something else than its annotation says."""
    found: dict[str, str | None] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef):
            is_plain = set(map(_last_name, node.decorator_list)) <= {"classmethod", "staticmethod"}
            annotation = ast.unparse(node.returns).strip("'") if node.returns else ""
            is_known = is_plain and node.name not in found and annotation.isidentifier()
            found[node.name] = annotation if is_known else None
    return found


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else re.split(r"[(\[]", ast.unparse(node))[0].rpartition(".")[2]
