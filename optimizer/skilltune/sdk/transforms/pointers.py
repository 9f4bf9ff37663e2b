"""Makes a wrong guess raise an AttributeError that names the right call."""

import ast
import copy

from skilltune.sdk.transforms.attribute_hooks import check_not_served, gives_up
from skilltune.sdk.transforms.changes import PointTo, RefusedChangeError
from skilltune.sdk.transforms.counterparts import counterparts
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.formatting import raise_statement
from skilltune.sdk.transforms.imports import from_standard, top_of
from skilltune.sdk.transforms.parameters import own_parameters
from skilltune.sdk.transforms.safety import check_identifier, has_member
from skilltune.sdk.transforms.source import Function, decorators, last_line, last_name, parameters

_PLAIN_BASES = {"object", "ABC", "Generic", "Exception", "dict", "list", "str", "Mapping", "MutableMapping", "Sequence"}


def point_to(editor: SdkEditor, change: PointTo) -> None:
    symbol, target = editor.locate(change.symbol)
    parent, _, name = change.guess.rpartition(".")
    check_identifier(name)
    scope = editor.find(parent) if parent else None
    if scope is None or scope.is_stub or (scope.qualified_name and not editor.class_at(scope)):
        raise RefusedChangeError(f"the SDK has no module or class {parent!r} in Python source")
    if has_member(editor, scope, name):
        raise RefusedChangeError(f"{parent} already has a `{name}`")
    is_on_class = any(decorators(node) & {"classmethod", "staticmethod"} for node in editor.functions(target))
    if scope.qualified_name and scope == target.owner and is_on_class:
        raise RefusedChangeError(f"{symbol} is called on the class, whose missing names only a metaclass can explain")
    _explain(editor, scope, name, f"{symbol}{_call(editor, target)}")
    for twin in counterparts(editor, target)[1:] if scope.qualified_name and scope == target.owner else ():
        place, guess = twin.place, twin.spell(name)
        if not (twin.is_override or place.is_stub or has_member(editor, place.owner, guess)):
            _explain(editor, place.owner, guess, f"{place.qualified_name}{_call(editor, place)}")


def _call(editor: SdkEditor, place: Location) -> str:
    """The signature without annotations, which can run to many lines."""
    if editor.class_at(place):
        place = editor.look_up(place, "__init__") or place
    nodes = editor.functions(place)
    if not nodes:
        return "(...)"
    own = copy.deepcopy(nodes[-1].args)
    if len(own_parameters(place, nodes[-1])) < len(parameters(nodes[-1])):
        del (own.posonlyargs or own.args or own.kwonlyargs)[0]
    for part in ast.walk(own):
        if isinstance(part, ast.arg):
            part.annotation = None
    return f"({ast.unparse(own)})"


def _explain(editor: SdkEditor, scope: Location, name: str, call: str) -> None:
    if "__getattr__" not in editor.names(scope):
        _add_hook(editor, scope)
    if not editor.sdk.has_old_forms:
        check_not_served(editor, scope, name)
    source, hooks = editor[scope.file], editor.functions(scope.child("__getattr__"))
    where = scope.qualified_name or editor.modules[scope.file]
    last = hooks[-1].body[-1] if hooks else None
    if last is None or not source.starts_line(last) or not gives_up(last):
        raise RefusedChangeError(f"the `__getattr__` of {where} may answer to `{name}`")
    hook = hooks[-1]
    if any(isinstance(part, ast.Constant) and part.value == name for part in ast.walk(hook)):
        raise RefusedChangeError(f"the `__getattr__` of {where} already answers to `{name}`")
    # Stay above the line that builds the message for the last `raise`.
    if len(hook.body) > 1 and ast.unparse(hook.body[-2]).startswith(("msg = ", "message = ")):
        last = hook.body[-2]
    indent = source.indent(last)
    error = raise_statement(
        source, "AttributeError", f"{where} has no attribute '{name}'; use {call}", indent + source.unit
    )
    lines = [f"if {list(parameters(hook))[-1]} == {source.string(name)}:", *source.indented(error)]
    editor[scope.file] = source.insert(top_of(source, last), lines, indent)


def _add_hook(editor: SdkEditor, scope: Location) -> None:
    """Adds a `__getattr__`, hidden from type checkers, which would otherwise accept any misspelling from then on."""
    if scope.qualified_name:
        _check_inherits_none(editor, scope)
    guard = f"if not {from_standard(editor, scope.file, 'TYPE_CHECKING')}:"
    source = editor[scope.file]
    body = source.scope(scope.qualified_name)
    if not source.starts_line(body[-1]):
        raise RefusedChangeError(f"the last statement of {scope.qualified_name or scope.file} shares its line")
    is_typed = any(isinstance(node, Function) and node.returns for node in ast.walk(source.tree))
    typed = "name: str) -> object:" if is_typed else "name):"
    if scope.qualified_name:
        # Looking again raises the usual error, or the one that a property raised.
        hook = [f"def __getattr__(self, {typed}", f"{source.unit}return object.__getattribute__(self, name)"]
    else:
        message = source.string("module {__name__!r} has no attribute {name!r}")
        hook = [f"def __getattr__({typed}", f"{source.unit}raise AttributeError(f{message})"]
    gap = [""] * (1 if scope.qualified_name or not hasattr(body[-1], "decorator_list") else 2)
    lines = [*gap, guard, "", *source.indented(hook)]
    editor[scope.file] = source.insert(last_line(body[-1]), lines, source.indent(body[-1]))


def _check_inherits_none(editor: SdkEditor, scope: Location) -> None:
    # An heir may have a mixin further along its order of bases.
    mixed_in = [base for heir in editor.descendants(scope) for base in editor.ancestors(heir)]
    heirs = [heir for heir in editor.descendants(scope) if not editor.functions(heir.child("__getattr__"))]
    for place in [scope, *editor.ancestors(scope), *mixed_in, *heirs]:
        node = editor.class_at(place)
        assert node is not None
        hooks = editor.functions(place.child("__getattr__"))
        foreign = [b for b in node.bases if not editor.resolve(place.file, b) and last_name(b) not in _PLAIN_BASES]
        if hooks or foreign:
            base = last_name(foreign[0]) if foreign else place.name
            raise RefusedChangeError(f"a `__getattr__` in {scope.name} could hide one of its base {base}")
