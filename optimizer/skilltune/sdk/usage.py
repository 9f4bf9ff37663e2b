"""Which of an SDK's names a piece of code reaches for, read from its syntax."""

import ast
import re
from collections.abc import Iterable

from skilltune.sdk.symbols import Sdk
from skilltune.sdk.syntax import parse_leniently

_MISSING_ATTRIBUTE = re.compile(r"'(\w+)' (?:object )?has no attribute '(\w+)'")


def missing_names(sdk: Sdk, code: str, error: str = "") -> list[str]:
    """The names that the code expects of the SDK and that it lacks. `error` reveals missing methods."""
    missing = []
    for name in _dotted_names(sdk, parse_leniently(code)):
        module, _, member = name.rpartition(".")
        members = sdk.members.get(module)
        if members and not members & {member, "__getattr__"} and not member.startswith("__"):
            missing.append(name)
    if guess := _MISSING_ATTRIBUTE.search(error):
        missing += [f"{name}.{guess[2]}" for name, s in sdk.symbols.items() if s.qualified_name == guess[1]]
    return list(dict.fromkeys(missing))


def names_reached(code: Iterable[ast.AST]) -> set[str]:
    """The bare names that the code calls, inherits from or looks up on anything. It needs no types, so it is quick."""
    names: set[str] = set()
    for node in (node for tree in code for node in ast.walk(tree)):
        match node:
            case ast.Attribute(attr=name) | ast.Call(func=ast.Name(id=name)) | ast.ClassDef(bases=[ast.Name(id=name)]):
                names.add(name)
    return names


def _dotted_names(sdk: Sdk, tree: ast.AST) -> list[str]:
    """Every name under the SDK's packages that is imported or looked up, with aliases resolved."""
    aliases = {name: name for name in sdk.import_names}
    found: list[tuple[int, int, str]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if alias.name != "*":
                    aliases[alias.asname or alias.name] = prefix + alias.name
                    found.append((node.lineno, node.col_offset, prefix + alias.name))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            attributes = []
            base: ast.expr = node
            while isinstance(base, ast.Attribute):
                attributes.append(base.attr)
                base = base.value
            if isinstance(base, ast.Name) and base.id in aliases:
                found.append((node.lineno, node.col_offset, ".".join([aliases[base.id], *attributes[::-1]])))
    return [name for _, _, name in sorted(found) if name.split(".")[0] in sdk.import_names]
