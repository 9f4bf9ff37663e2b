"""Tells whether a `__getattr__` may serve a name, which a new member or an error of that name would take from it."""

import ast
import importlib

from skilltune.sdk.transforms.changes import RefusedChangeError
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.source import Function, last_name, parameters, statements

# The modules whose classes a hook may be seen to forward to. They are imported here, which an SDK never is.
_WRAPPED = ("datetime", "decimal", "fractions", "pathlib", "collections", "io")


def check_not_served(editor: SdkEditor, scope: Location, name: str) -> None:
    """Refuses a name unless the source shows that no hook of the module, or of the class's family, answers to it."""
    for place in _family(editor, scope):
        for hook in (place.child("__getattr__"), place.child("__getattribute__")):
            functions = editor.functions(hook)
            if hook.name in editor.names(place) and (not functions or _may_serve(editor, place, functions[-1], name)):
                where = place.qualified_name or editor.modules[place.file]
                raise RefusedChangeError(f"the `{hook.name}` of {where} may answer to `{name}`")


def gives_up(node: ast.stmt) -> bool:
    """Whether a hook's last statement says that there is no such attribute."""
    match node:
        case ast.Raise(exc=ast.expr() as error):
            return last_name(error) == "AttributeError"
        case ast.Return(value=ast.Call(args=[_, value]) as call) if last_name(call) == "cast":
            return gives_up(ast.Return(value))
        case ast.Return(value=ast.Call(func=function)):
            return ast.unparse(function) in ("object.__getattribute__", "super().__getattribute__")
    return False


def _family(editor: SdkEditor, scope: Location) -> list[Location]:
    """Every class whose hook sees a name that is looked for on this class or an heir, metaclasses included."""
    if not scope.qualified_name:
        return [scope]
    classes = [place for heir in [scope, *editor.descendants(scope)] for place in [heir, *editor.ancestors(heir)]]
    keywords = [(place, own) for place in classes if (node := editor.class_at(place)) for own in node.keywords]
    metaclasses = (editor.resolve(place.file, own.value) for place, own in keywords if own.arg == "metaclass")
    return [*classes, *filter(None, metaclasses)]


def _may_serve(editor: SdkEditor, owner: Location, hook: Function, name: str) -> bool:
    asked, body = next(reversed(parameters(hook)), ""), statements(hook)
    assigned = [part for part in ast.walk(hook) if isinstance(part, ast.Assign | ast.AnnAssign | ast.NamedExpr)]
    values = [(ast.unparse(a.targets[0] if isinstance(a, ast.Assign) else a.target), a.value) for a in assigned]

    def is_not_found(value: ast.expr | None) -> bool:
        """Whether the value is an attribute of a wrapped object that lacks the name."""
        match value:
            case ast.Name(id=variable):
                own = [value for target, value in values if target == variable]
                return bool(own) and not any(isinstance(each, ast.Name) or not is_not_found(each) for each in own)
            case ast.Call(func=ast.Name(id="getattr"), args=[ast.Attribute(attr=held), ast.Name(id=wanted), *_]):
                wrapped = _wrapped_class(editor, owner, held)
                return wanted == asked and wrapped is not None and not hasattr(wrapped, name)
        return False

    def passes_on(node: ast.stmt) -> bool:
        if isinstance(node, ast.If) and not node.orelse and (names := _names_tested(node.test, asked)) is not None:
            return name not in names
        return all(is_not_found(part.value) for part in ast.walk(node) if isinstance(part, ast.Return))

    ends = bool(body) and (gives_up(body[-1]) or (isinstance(body[-1], ast.Return) and passes_on(body[-1])))
    return not (ends and all(map(passes_on, body[:-1])))


def _names_tested(test: ast.expr, asked: str) -> list[object] | None:
    """The constants in `name == "a"` or `name in ("a", "b")`."""
    match test:
        case ast.Compare(left=ast.Name(id=variable), ops=[ast.Eq() | ast.In()], comparators=[other]):
            items = other.elts if isinstance(other, ast.Tuple | ast.List | ast.Set) else [other]
            constants: list[object] = [item.value for item in items if isinstance(item, ast.Constant)]
            return constants if variable == asked and len(constants) == len(items) else None
    return None


def _wrapped_class(editor: SdkEditor, owner: Location, attribute: str) -> object | None:
    """The standard class of an attribute that is only ever given new instances of it."""
    node = editor.class_at(owner)
    stored = {
        ast.unparse(part.value.func) if isinstance(part.value, ast.Call) else ""
        for part in (ast.walk(node) if node else ())
        if isinstance(part, ast.Assign | ast.AnnAssign)
        if f"self.{attribute}" in map(ast.unparse, part.targets if isinstance(part, ast.Assign) else [part.target])
    }
    module, name = next(editor.origins(owner.file, stored.pop()), ("", "")) if len(stored) == 1 else ("", "")
    return getattr(importlib.import_module(module), name, None) if module in _WRAPPED else None
