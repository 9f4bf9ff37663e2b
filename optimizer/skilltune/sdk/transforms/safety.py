"""Checks for what makes an edit unsafe although it looks safe. Each raises `RefusedChangeError`, or returns."""

import ast
import builtins
import collections.abc
import enum
import io
import keyword
import re

from skilltune.sdk.transforms.attribute_hooks import check_not_served
from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.forwarding import ALIAS_DECORATORS
from skilltune.sdk.transforms.source import Definition, Function, decorators, flatten, last_name, statements

# These neither read a function's parameters nor file it under its name.
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "overload", "final", "override", "deprecated", "no_type_check"),
    *("contextmanager", "asynccontextmanager", "lru_cache", "cache", "abstractmethod"),
    *("dataclass", "total_ordering", "runtime_checkable", "unique"),
    *ALIAS_DECORATORS,
}


def check_identifier(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
        raise RefusedChangeError(f"{name!r} is not a public Python name")


def has_member(editor: SdkEditor, scope: Location, name: str) -> bool:
    if scope.qualified_name:
        return any(name in _attributes(editor, other) for other in [scope, *editor.ancestors(scope)])
    is_submodule = editor.files(f"{editor.modules[scope.file]}.{name}")
    return name in editor.names(scope) or bool(is_submodule or editor.look_up(scope, name))


def check_free(editor: SdkEditor, scope: Location, name: str) -> None:
    """Refuses a new name that the scope or a subclass already has, or that would hide another."""
    check_identifier(name)
    source, where = editor[scope.file], scope.qualified_name or editor.modules[scope.file]
    for other in [scope, *(editor.descendants(scope) if scope.qualified_name else [])]:
        if has_member(editor, other, name):
            raise RefusedChangeError(f"{other.qualified_name or where} already has a `{name}`")
    if not editor.sdk.has_old_forms:
        check_not_served(editor, scope, name)
    if scope.qualified_name:
        # In a class body, a method named `list` would capture the annotation `list[str]` below it.
        is_read = any(name in _read_in_scope(node) for node in source.scope(scope.qualified_name))
    else:
        if hasattr(builtins, name):
            raise RefusedChangeError(f"`{name}` would hide the built-in from whoever imports * from {where}")
        names = (node.id for node in ast.walk(source.tree) if isinstance(node, ast.Name))
        is_read = "*" in editor.names(scope) and name in names
    if is_read:
        raise RefusedChangeError(f"`{name}` would hide the `{name}` that {where} uses")


def check_runs_its_body(editor: SdkEditor, place: Location) -> None:
    """Refuses an abstract function, and an empty one that is filled in elsewhere, as by polars' dispatch."""
    functions = editor.functions(place)
    if place.is_stub or not functions:
        return
    if "abstractmethod" in decorators(functions[-1]):
        raise RefusedChangeError(f"{place.qualified_name} is abstract, and other people's subclasses would not follow")
    if _is_empty(functions[-1]) and _may_be_filled(editor, place):
        raise RefusedChangeError(
            f"{place.qualified_name} has no code in its body, so it is implemented elsewhere and an edit would be lost"
        )


def check_nothing_mirrors(editor: SdkEditor, place: Location) -> None:
    """Refuses a method to which an empty one may be dispatched by its name and positional parameters."""
    opening = f"def {place.name}".encode()
    positional = [arg.arg for arg in editor.functions(place)[-1].args.args]
    for file in sorted(editor.modules) if place.owner.qualified_name else ():
        if file.endswith(".py") and opening in editor.sources[file]:
            for owner, node in editor.classes(Location(file, "")):
                for other in editor.functions(owner.child(place.name))[-1:]:
                    is_alike = _is_empty(other) and [arg.arg for arg in other.args.args] == positional
                    if is_alike and decorators(node) - _PLAIN_DECORATORS:
                        raise RefusedChangeError(
                            f"{owner.qualified_name}.{place.name} has no code and the same parameters, "
                            f"so it may be dispatched to {place.qualified_name} by them"
                        )


def check_decorators(editor: SdkEditor, place: Location, *names: str) -> None:
    """Refuses unknown decorators, but for the SDK's own that hand on all arguments and mention none of `names`."""
    for node in editor.definitions(place):
        for decorator in node.decorator_list:
            if last_name(decorator) in _PLAIN_DECORATORS:
                continue
            found = editor.resolve(place.file, decorator)
            parts = [part for own in (editor.functions(found) if found else []) for part in ast.walk(own)]
            hands_on = any(isinstance(part, Function) and part.args.vararg and part.args.kwarg for part in parts)
            said = {part.value for part in [*parts, *ast.walk(decorator)] if isinstance(part, ast.Constant)}
            if not hands_on or said & set(names):
                raise RefusedChangeError(
                    f"@{last_name(decorator)} on {place.qualified_name} may depend on its name or its parameters"
                )


def _is_empty(node: Function) -> bool:
    return all(isinstance(s, ast.Pass) or ast.unparse(s) == "..." for s in statements(node)[:2])


def _may_be_filled(editor: SdkEditor, place: Location) -> bool:
    """Whether an empty function may be implemented elsewhere. A plain `pass` in a plain class is not."""
    owner, node = editor.class_at(place.owner), editor.functions(place)[-1]
    is_special = owner and (owner.decorator_list or owner.keywords or "Protocol" in map(last_name, owner.bases))
    return bool(is_special or node.decorator_list or not any(isinstance(s, ast.Pass) for s in node.body))


def _attributes(editor: SdkEditor, place: Location) -> set[str]:
    node = editor.class_at(place)
    assert node is not None
    stored = {n.attr for n in ast.walk(node) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    inherited = {name for base in node.bases for name in _standard_members(last_name(base))}
    return {*editor.names(place), *stored, *inherited}


def _standard_members(name: str) -> list[str]:
    homes = (builtins, collections.abc, collections, enum, io)
    found = (getattr(home, spelling, None) for home in homes for spelling in (name, name.lower()))
    return next((dir(base) for base in found if isinstance(base, type)), [])


def _read_in_scope(statement: ast.stmt) -> set[str]:
    parts: list[ast.AST] = []
    for node in flatten([statement]):
        if isinstance(node, Function):
            parts += [node.args, *node.decorator_list, *filter(None, [node.returns])]
        elif not isinstance(node, Definition) and not hasattr(node, "body"):
            parts.append(node)
    return {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)}
