"""Reads and writes annotations in a form that the file's oldest Python can run."""

import ast

from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.imports import from_standard
from skilltune.sdk.transforms.source import Function, SourceFile, flatten, last_name

_PLAIN_TYPES = {
    *("str", "bytes", "int", "float", "bool", "list", "dict", "set", "frozenset", "tuple", "type", "Literal"),
    *("List", "Dict", "Set", "Tuple", "Type", "Iterable", "Sequence", "Collection", "Mapping", "Callable", "Path"),
}
_FITS: dict[str, type | tuple[type, ...]] = {
    "str": str,
    "bytes": bytes,
    "int": int,
    "float": (int, float),
    "bool": bool,
    "tuple": tuple,
    "Tuple": tuple,
    **dict.fromkeys(("Sequence", "Iterable", "Collection"), tuple),
    **dict.fromkeys(("list", "List", "dict", "Dict", "set", "Set", "Mapping", "Callable", "Path"), ()),
}


def unquoted(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            return ast.parse(node.value.strip(), mode="eval").body
        except SyntaxError:
            pass
    return node


def arguments(node: ast.expr) -> list[ast.expr]:
    """What is in the brackets of `dict[str, int]`."""
    if not isinstance(node, ast.Subscript):
        return []
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def alternatives(node: ast.expr) -> list[ast.expr]:
    """The members of a union, however it is written."""
    node = unquoted(node)
    if isinstance(node, ast.BinOp):
        return alternatives(node.left) + alternatives(node.right)
    if last_name(node) in ("Union", "Optional"):
        members = [member for argument in arguments(node) for member in alternatives(argument)]
        return members + [ast.Constant(None)] * (last_name(node) == "Optional")
    return [node]


def may_be_none(editor: SdkEditor, file: str, annotation: ast.expr | None) -> bool:
    """Whether an annotation may allow None, as `Any` or a type alias may."""

    def is_something_else(node: ast.expr) -> bool:
        if last_name(node) in _PLAIN_TYPES:
            return last_name(node) != "Literal" or "None" not in map(ast.unparse, arguments(node))
        found = editor.resolve(file, node)
        return bool(found and editor.class_at(found))

    return annotation is None or not all(map(is_something_else, alternatives(annotation)))


def may_hold(editor: SdkEditor, place: Location, annotation: ast.expr, value: object) -> bool:
    return any(_fits(editor, place, member, value) for member in alternatives(annotation))


def _fits(editor: SdkEditor, place: Location, member: ast.expr, value: object) -> bool:
    """Whether a value fits one member of a union. True where that cannot be told, as of a type alias."""
    if isinstance(member, ast.Constant):
        return value is member.value
    if last_name(member) == "Literal":
        return repr(value) in map(ast.unparse, arguments(member))
    if last_name(member) in _FITS:
        return isinstance(value, _FITS[last_name(member)])
    found = editor.resolve(place.file, member)
    return not (found and editor.class_at(found))


def is_lazy(source: SourceFile, place: Location) -> bool:
    """Whether annotations are never evaluated."""
    futures = (node for node in source.tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return place.is_stub or any(alias.name == "annotations" for node in futures for alias in node.names)


def widened(editor: SdkEditor, place: Location, annotation: ast.expr, extra: str, *, first: bool = False) -> str:
    """The text of the union of an annotation and `extra`. It may add an import, which makes earlier nodes stale."""
    source = editor[place.file]
    inner = unquoted(annotation)
    text = source.unparse(inner)
    if isinstance(inner, ast.BinOp) or _writes_bars(source, place):
        members = [source.unparse(member) for member in alternatives(inner)]
        index = 0 if first else len(members) - (members[-1] == "None")
        text = " | ".join([*members[:index], extra, *members[index:]])
    elif extra == "None":
        text = f"{from_standard(editor, place.file, 'Optional')}[{text}]"
    else:
        is_union = last_name(inner) in ("Union", "Optional")
        members = [source.unparse(member) for member in arguments(inner)] if is_union else [text]
        members = [extra, *members] if first else [*members, extra]
        members += ["None"] * (last_name(inner) == "Optional")
        text = f"{from_standard(editor, place.file, 'Union')}[{', '.join(members)}]"
    return text if inner is annotation else source.string(text)


def _writes_bars(source: SourceFile, place: Location) -> bool:
    """Whether the file can take `int | None`: it needs more than Python 3.9 already, or never evaluates it."""
    classes = [node for node in flatten(source.tree.body) if isinstance(node, ast.ClassDef)]
    body = [*flatten(source.tree.body), *(node for owner in classes for node in owner.body)]
    functions = [node for node in body if isinstance(node, Function)]
    hints = [hint for f in functions for hint in [f.returns, *(a.annotation for a in f.args.args + f.args.kwonlyargs)]]
    if any(isinstance(hint, ast.BinOp) for hint in hints):
        return True
    return is_lazy(source, place) and "Optional[" not in source.text and "Union[" not in source.text
