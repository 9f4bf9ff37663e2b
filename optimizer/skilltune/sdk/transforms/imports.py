"""Adds names to a file's imports and to its `__all__`, in their order if they have one."""

import ast
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.editor import SdkEditor
from skilltune.sdk.transforms.formatting import fitted, with_items
from skilltune.sdk.transforms.source import SourceFile, bindings, first_line, flatten, last_line, statements

_ABC_CALLABLE = re.compile(rb"from collections\.abc import .*\bCallable\b")


def exports(source: SourceFile) -> list[ast.List | ast.Tuple] | None:
    """The lists written out in `__all__`, or None if there is no `__all__`."""
    values = [
        node.value
        for node in flatten(source.tree.body)
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value
        if ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target) == "__all__"
    ]
    parts = (
        part for value in values for part in ([value.left, value.right] if isinstance(value, ast.BinOp) else [value])
    )
    return [part for part in parts if isinstance(part, ast.List | ast.Tuple)] if values else None


def names_in(node: ast.List | ast.Tuple) -> list[str]:
    return [str(item.value) if isinstance(item, ast.Constant) else "" for item in node.elts]


def add_to_all(editor: SdkEditor, file: str, name: str, beside: str | None = None) -> None:
    """Adds a name to a file's `__all__`, if it has one. With `beside`, only if that name is listed."""
    source = editor[file]
    lists = [node for node in exports(source) or [] if beside is None or beside in names_in(node)]
    if not lists or name in names_in(lists[0]):
        return
    names, start = names_in(lists[0]), source.start(lists[0])
    if source.text[start] not in "([":
        raise RefusedChangeError(f"the `__all__` of {file} has no brackets")
    index = _position(names, name, names.index(beside) + 1 if beside else len(names))
    editor[file] = with_items(source, start, index, [source.string(name)])
    editor[file] = fitted(editor[file], start, source.width)


def add_to_import(editor: SdkEditor, file: str, node: ast.ImportFrom, name: str, *, is_export: bool) -> None:
    source = editor[file]
    text = _spelled(source, file, name, node.names) if is_export else name
    siblings = [n for n in source.tree.body if isinstance(n, ast.ImportFrom) and _module(n) == _module(node)]
    if node in siblings and all(len(n.names) == 1 for n in siblings) and (len(siblings) > 1 or text != name):
        index = _position([n.names[0].name for n in siblings], name, siblings.index(node) + 1)
        line = last_line(siblings[index - 1]) if index else siblings[0].lineno - 1
        editor[file] = source.insert(line, [f"from {_module(node)} import {text}"])
        return
    first, last = source.start(node.names[0]), source.end(node.names[-1])
    index = _position([alias.name for alias in node.names], name, len(node.names))
    start = source.text.find("(", source.start(node), first)
    if start < 0:
        items = [source.code(alias) for alias in node.names]
        joined = ", ".join([*items[:index], text, *items[index:]])
        if first - source.offset(node.lineno) + len(joined) <= source.width:
            editor[file] = source.replace((first, last, joined))
            return
        start = source.text.index(" import", source.start(node)) + len(" import ")
        editor[file] = source.replace((start - 1, last, f" ({joined})"))
    else:
        editor[file] = with_items(source, start, index, [text])
    editor[file] = fitted(editor[file], start, source.width)


def add_import(editor: SdkEditor, file: str, module: str, name: str, *, is_export: bool, at_end: bool = False) -> None:
    """Adds `from module import name` among a file's imports. `module` may be relative."""
    source = editor[file]
    body = statements(source.tree)
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    froms = [node for node in imports if isinstance(node, ast.ImportFrom)]
    if same := [node for node in froms if _module(node) == module and node.names[0].name != "*"]:
        add_to_import(editor, file, same[0], name, is_export=is_export)
        return
    own = [alias for node in froms if _section(editor, _module(node)) > 2 for alias in node.names]
    line = f"from {module} import {_spelled(source, file, name, own) if is_export else name}"
    if not at_end:
        imports = imports[: next((i for i, node in enumerate(body) if node not in imports), None)] or (
            imports if is_export else []
        )
    section = _section(editor, module)
    key = (section, True, _module_order(module))
    keys = [(_section(editor, _module(n)), isinstance(n, ast.ImportFrom), _module_order(_module(n))) for n in imports]
    earlier = [index for index, other in enumerate(keys) if at_end or other <= key]
    following = earlier[-1] + 1 if earlier else 0
    if earlier and (keys[earlier[-1]][0] == section or section not in [other[0] for other in keys[following:]]):
        editor[file] = source.insert(last_line(imports[earlier[-1]]), [""] * (keys[earlier[-1]][0] != section) + [line])
    elif imports:
        editor[file] = source.insert(imports[following].lineno - 1, [line] + [""] * (keys[following][0] != section))
    elif len(body) < len(source.tree.body):
        editor[file] = source.insert(last_line(source.tree.body[0]), ["", line])
    else:
        gap = [""] * (1 + hasattr(body[0], "decorator_list")) if body else []
        editor[file] = source.insert(top_of(source, body[0]) if body else len(source.lines), [line, *gap])


def from_standard(editor: SdkEditor, file: str, name: str) -> str:
    """How the file spells this name of `typing`, or `functools.wraps`, which it imports if it must."""
    module = "functools" if name == "wraps" else "typing"
    names = bindings(editor[file].tree.body, at_run_time=True)
    node = names.get(name)
    if isinstance(node, ast.ImportFrom) and node.module in (module, "typing_extensions", "collections.abc"):
        return name
    for known, statement in names.items():
        if isinstance(statement, ast.Import) and (module, known) in [
            (a.name, a.asname or a.name) for a in statement.names
        ]:
            return f"{known}.{name}"
    if name in bindings(editor[file].tree.body):
        if name == "Callable" and "from __future__ import annotations" in editor[file].text:
            return name  # it is imported for type checkers alone, and only they read it
        raise RefusedChangeError(f"{file} needs `{module}.{name}` but has a `{name}` of its own")
    if name == "Callable" and any(map(_ABC_CALLABLE.search, editor.sources.values())):
        module = "collections.abc"
    add_import(editor, file, module, name, is_export=False)
    return name


def top_of(source: SourceFile, node: ast.stmt) -> int:
    """The line above a statement and its comments."""
    line = first_line(node) - 1
    while line and source.lines[line - 1].lstrip().startswith("#"):
        line -= 1
    # A shebang, an encoding or a licence must stay first.
    return line or first_line(node) - 1


def _spelled(source: SourceFile, file: str, name: str, others: Sequence[ast.alias]) -> str:
    """An exported name as an import writes it: `name as name` where no `__all__` tells linters that it is one."""
    is_habit = any(alias.asname == alias.name for alias in others)
    is_needed = exports(source) is None and not (file.endswith("/__init__.py") and others)
    return f"{name} as {name}" if is_habit or is_needed else name


def _module(node: ast.Import | ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else node.names[0].name


def _module_order(module: str) -> tuple[int, str]:
    return len(module.lstrip(".")) - len(module), module.lower()


def _section(editor: SdkEditor, module: str) -> int:
    """The number of isort's section for a module: future, standard library, third party, first party, relative."""
    top = module.partition(".")[0]
    tests = [top == "__future__", top in sys.stdlib_module_names, top and top not in editor.sdk.import_names, top, True]
    return next(index for index, passes in enumerate(tests) if passes)


def _position(names: list[str], name: str, otherwise: int) -> int:
    orders: list[Callable[[str], Any]] = [
        lambda n: (not (n.isupper() and len(n) > 1), not n[:1].isupper(), n.lower()),
        lambda n: (not (n.isupper() and len(n) > 1), not n[:1].isupper(), n),
        str,
        str.lower,
    ]
    order = next((order for order in orders if names == sorted(names, key=order)), None)
    return sum(order(other) <= order(name) for other in names) if order else otherwise
