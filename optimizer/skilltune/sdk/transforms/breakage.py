"""Runs griffe's check for breaking changes, taught that a second name and a forwarded keyword break nothing."""

import ast
from pathlib import Path

import griffe

from skilltune.sdk import Sdk
from skilltune.sdk.transforms.editor import SdkEditor
from skilltune.sdk.transforms.forwarding import aliases
from skilltune.sdk.transforms.source import Definition, Function, SourceFile, bindings, parameters, second_name


def breaking_changes(before: Sdk, after: Sdk) -> list[str]:
    found = []
    for file, module in SdkEditor(before).modules.items():
        if before.sources[file] != after.sources.get(file):
            old, new = SourceFile(before.sources[file]).tree, SourceFile(after.sources.get(file, b"")).tree
            _as_callers_see(old.body, new.body)
            pair = [_visit(module, file, tree) for tree in (old, new)]
            for breakage in griffe.find_breaking_changes(*pair):
                name = getattr(breakage.old_value, "name", "") if "PARAMETER" in breakage.kind.name else ""
                found.append(f"{breakage.obj.path}{f'({name})' if name else ''}: {breakage.kind.value}")
    return found


def _visit(module: str, file: str, tree: ast.Module) -> griffe.Module:
    parent, _, name = module.rpartition(".")
    collection = griffe.ModulesCollection()
    above = griffe.Module(parent, modules_collection=collection) if parent else None
    return griffe.visit(name, Path(file), ast.unparse(tree), parent=above, modules_collection=collection)


def _as_callers_see(old: list[ast.stmt], new: list[ast.stmt]) -> None:
    """Puts renamed things in `new` back under the old names that still reach them."""
    for name, was in bindings(old).items():
        names = bindings(new)
        now = names.get(name)
        for _ in names:
            if not (pair := second_name(now)):
                break
            now = names.get(pair[1])
        if not isinstance(was, Definition) or not isinstance(now, Definition):
            continue
        if now.name != name:
            now.name = name
            new.append(now)
        if isinstance(was, ast.ClassDef):
            _as_callers_see(was.body, now.body)
        elif isinstance(now, Function):
            own = parameters(now)
            for alias, original in aliases(now).items():
                if alias in parameters(was) and alias not in aliases(was):
                    own[alias][0].arg, own[original][0].arg = original, alias
