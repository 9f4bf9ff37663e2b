"""Exports a name from one more module."""

import ast
import re
import sys

from skilltune.sdk.transforms.changes import Export, RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.imports import add_import, add_to_all, exports, names_in
from skilltune.sdk.transforms.safety import check_free
from skilltune.sdk.transforms.source import bindings, flatten


def export(editor: SdkEditor, change: Export) -> None:
    _, place = editor.locate(change.symbol)
    name, home = change.symbol.rpartition(".")[2], editor.modules[place.file]
    if place.owner.qualified_name:
        raise RefusedChangeError(f"{change.symbol} belongs to a class, so a module cannot export it")
    if editor.look_up(place.owner, name) != place:
        raise RefusedChangeError(f"{change.symbol} is itself another name for {place.qualified_name}")
    files = editor.files(change.module)
    if not files:
        raise RefusedChangeError(f"the SDK has no module {change.module!r} in Python source")
    for file in files:
        source = editor[file]
        lists = exports(source)
        is_unlisted = bool(lists) and not any(name in names_in(node) for node in lists or [])
        is_there = name in bindings(source.tree.body, at_run_time=True)
        if not (is_unlisted and is_there and editor.look_up(Location(file, ""), name) == place):
            check_free(editor, Location(file, ""), name)
            is_delicate = not file.endswith(".pyi") and _check_cycles(editor, file, change.module, home)
            if not editor.sdk.has_old_forms:
                _check_needs_nothing_new(editor, change.module, home)
            add_import(editor, file, _spelling(editor, file, home), name, is_export=True, at_end=is_delicate)
        add_to_all(editor, file, name)


def _check_cycles(editor: SdkEditor, file: str, module: str, home: str) -> bool:
    """Refuses an import that makes a cycle, or returns True if that is harmless once the import comes last."""
    # The packages above a module have begun to load before it does.
    if module not in _loaded_by(editor, home, under_way=_lineage(module)):
        return False
    is_loaded_today = home in _loaded_by(editor, module, under_way=_lineage(module))
    if is_loaded_today and home.startswith(f"{module}."):
        return True
    raise RefusedChangeError(f"{home} imports {module}, so importing it in {file} would make a cycle")


def _check_needs_nothing_new(editor: SdkEditor, module: str, home: str) -> None:
    """Refuses to load a module that needs an optional package, which the sandbox may have and users may not."""

    def needs(start: str) -> set[str]:
        loaded = {*_lineage(start), *(name for each in _lineage(start) for name in _loaded_by(editor, each, []))}
        body = [node for name in loaded for file in editor.files(name)[:1] for node in editor[file].tree.body]
        names = [alias.name for node in body if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module or "" for node in body if isinstance(node, ast.ImportFrom) and not node.level]
        return {name.partition(".")[0] for name in names} - {*sys.stdlib_module_names, *editor.sdk.import_names}

    if new := needs(home) - needs(module):
        raise RefusedChangeError(f"importing {module} would begin to need {min(new)}, which {home} imports")


def _loaded_by(editor: SdkEditor, module: str, under_way: list[str]) -> set[str]:
    pending = [module, *(parent for parent in _lineage(module) if parent not in under_way)]
    seen, found = set(pending), set()
    for current in pending:
        for named in _imports(editor, current):
            reached = {named, *(parent for parent in _lineage(named) if parent not in under_way)}
            found |= reached
            pending += sorted(reached - seen)
            seen |= reached
    return found


def _imports(editor: SdkEditor, module: str) -> list[str]:
    found = []
    for file in editor.files(module)[:1]:
        for node in flatten(editor[file].tree.body, at_run_time=True):
            if isinstance(node, ast.Import):
                found += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                origin = editor.imported_module(file, node)
                found += [f"{origin}.{a.name}" if editor.files(f"{origin}.{a.name}") else origin for a in node.names]
    return [name for name in found if editor.files(name)]


def _lineage(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _spelling(editor: SdkEditor, file: str, home: str) -> str:
    """How a file should name the module `home`: relatively if its other imports are relative."""
    imports = [node for node in editor[file].tree.body if isinstance(node, ast.ImportFrom)]
    for node in imports:
        if editor.imported_module(file, node) == home:
            return "." * node.level + (node.module or "")
    module = editor.modules[file]
    package = module if re.search(r"/__init__\.pyi?$", file) else module.rpartition(".")[0]
    shared = [parent for parent in _lineage(package) if parent in _lineage(home)]
    if not shared or not any(node.level for node in imports):
        return home
    return "." * (len(_lineage(package)) - len(shared) + 1) + home.removeprefix(shared[-1]).lstrip(".")
