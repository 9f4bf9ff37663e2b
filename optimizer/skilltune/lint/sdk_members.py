"""What can be looked up on an SDK's modules, classes and return values, as far as its source shows."""

import ast
import re
from functools import lru_cache
from typing import Literal, NamedTuple

from skilltune.sdk import Sdk
from skilltune.sdk.syntax import parse_leniently

_ADDS_NO_NAMES = {"object", "ABC", "Generic", "Protocol", "dataclass", "final", "total_ordering", "runtime_checkable"}
_DYNAMIC = {"__getattr__", "__getattribute__", "__dict__", "setattr", "__setattr__"}


class SdkObject(NamedTuple):
    """What a name in a skill's code stands for: a module, class, instance or function of the SDK."""

    kind: Literal["module", "class", "instance", "function"]
    name: str  # a module's path or a class's name; for a function, the class that it returns


class _Class(NamedTuple):
    members: dict[str, str | None]  # each with what it returns, if it is a method that says so
    bases: tuple[str, ...]
    is_open: bool  # it may have names that its source does not show


class MemberIndex:
    """Looks up the members of an SDK's objects, from its source."""

    def __init__(self, sdk: Sdk) -> None:
        self._sdk = sdk
        self._classes: dict[str, _Class | None] = {}

    def members(self, obj: SdkObject) -> dict[str, str | None] | None:
        """Each member's name with the class that it returns, or None if they cannot all be known."""
        if obj.kind == "module":
            return self._module(obj.name)
        return None if obj.kind == "function" else self._inherited(obj.name, ())

    def member(self, obj: SdkObject, name: str) -> SdkObject | None:
        if obj.kind != "module":
            returns = (self.members(obj) or {}).get(name)
            return SdkObject("function", obj.name if returns == "Self" else returns) if returns else None
        path = f"{obj.name}.{name}"
        symbol = self._sdk.symbols.get(path)
        if symbol is None and path in self._sdk.members:
            return SdkObject("module", path)
        namesakes = (s for s in self._sdk.symbols.values() if s.qualified_name == name)
        symbol = symbol or next((s for s in namesakes if _is_file_of(s.file, obj.name)), None)
        if symbol is None:
            return None
        classes, functions = _definitions(self._sdk.sources[symbol.file])
        if symbol.qualified_name in classes:
            return SdkObject("class", symbol.qualified_name)
        returns = functions.get(symbol.qualified_name)
        return SdkObject("function", returns) if returns else None

    def _module(self, path: str) -> dict[str, str | None] | None:
        names = self._sdk.members.get(path)
        if not names or "__getattr__" in names or any("*" in name for name in names):
            return None
        source = next((text for file, text in self._sdk.sources.items() if _is_file_of(file, path)), None)
        if source is None:
            # `members` lacks names that are bound by unpacking, which is how modules of constants are written.
            is_package = "." not in path or any(f"{path}.{name}" in self._sdk.members for name in names)
            return dict.fromkeys(names) if is_package else None
        return None if b"globals()" in source else dict.fromkeys(names | _unpacked(source))

    def _class(self, name: str) -> _Class | None:
        """The class of this name, or None unless exactly one has it."""
        if name not in self._classes:
            sources = [source for source in self._sdk.sources.values() if f"class {name}".encode() in source]
            found = [classes[name] for classes, _ in map(_definitions, sources) if name in classes]
            self._classes[name] = found[0] if len(found) == 1 else None
        return self._classes[name]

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


def _is_file_of(file: str, module: str) -> bool:
    stem = module.replace(".", "/")
    return f"/{file}".endswith((f"/{stem}.py", f"/{stem}/__init__.py"))


@lru_cache(maxsize=1024)
def _unpacked(source: bytes) -> frozenset[str]:
    targets = b",".join(re.findall(rb"(?m)^\(?(\w+,[\w, ]*)\)? *=", source))
    return frozenset(re.findall(r"\w+", targets.decode()))


@lru_cache(maxsize=1024)
def _definitions(source: bytes) -> tuple[dict[str, _Class], dict[str, str | None]]:
    body = parse_leniently(source).body
    return {node.name: _read_class(node) for node in body if isinstance(node, ast.ClassDef)}, _returns(body)


def _read_class(node: ast.ClassDef) -> _Class:
    names, used = set(), set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and inner is not node:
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
    """The class that each function returns, or None where a decorator or an overload may change that."""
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
