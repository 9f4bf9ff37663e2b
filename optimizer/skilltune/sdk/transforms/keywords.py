"""Gives a parameter a second keyword, or a new one."""

import ast
import re

import libcst as cst

from skilltune.sdk.syntax import is_f_string
from skilltune.sdk.transforms.changes import AliasKeyword, RefusedChangeError, RenameKeyword
from skilltune.sdk.transforms.editor import Location, SdkEditor
from skilltune.sdk.transforms.formatting import raise_statement
from skilltune.sdk.transforms.forwarding import add_statements, body_indent, decorated_aliases, is_sentinel, sentinel
from skilltune.sdk.transforms.keyword_decorator import decorate_with_alias
from skilltune.sdk.transforms.parameter_docs import document_alias, document_rename, update_docstring
from skilltune.sdk.transforms.parameters import (
    add_keyword,
    check_overloads_agree,
    functions_taking,
    is_declaration,
    is_overridable,
    refit,
    set_parameter,
)
from skilltune.sdk.transforms.safety import check_decorators, check_identifier, check_nothing_mirrors
from skilltune.sdk.transforms.source import Function, last_name, parameters
from skilltune.sdk.transforms.type_hints import may_be_none, widened


def add_keyword_name(editor: SdkEditor, change: AliasKeyword | RenameKeyword) -> None:
    check_identifier(change.name)
    old, places = functions_taking(editor, change.symbol, change.parameter)
    if not editor.sdk.has_old_forms and (why := _why_signature_stays(editor, places, old)):
        if isinstance(change, RenameKeyword):
            raise RefusedChangeError(f"`{old}` of {change.symbol} cannot be renamed, only given an alias: {why}")
        for place in (place for place in places if not place.is_stub):
            _check_free(editor, place, old, change.name)
            decorate_with_alias(editor, place, change.name, old)
        return
    for place in places:
        _check(editor, place, old, change.name)
    if isinstance(change, RenameKeyword):
        _check_renamable(editor, places, old)
    for place in places:
        if isinstance(change, RenameKeyword):
            for node in reversed(editor.functions(place)):
                editor[place.file] = editor[place.file].rewrite(node, lambda own: own.visit(_Renamer(old, change.name)))
            _add_alias(editor, place, old, change.name)
            update_docstring(editor, place, document_rename(old, change.name, in_notes=editor.sdk.has_old_forms))
        else:
            _add_alias(editor, place, change.name, old)
            update_docstring(editor, place, document_alias(old, change.name))
        refit(editor, place)


def _why_signature_stays(editor: SdkEditor, places: list[Location], name: str) -> str | None:
    """Why a second parameter would be less strict than the one, or upset type checks of today's code, if it would."""
    for place in places:
        nodes = editor.functions(place)
        arg, default = parameters(nodes[-1]).get(name, (None, None))
        if is_overridable(editor, place):
            return "other people's overrides would no longer match the method"
        if len(nodes) > 1:
            return "each of its overloads would take both keywords at once"
        if arg is None or default is None:
            return "it would need a default, so a call without it would pass type checks"
        if not _was_given(editor, place, name) and not place.is_stub:
            return "a call with both keywords could not be told from one with the default"
        if name in decorated_aliases(nodes[-1]).values():
            return "a decorator knows it by this name"
    return None


def _check_free(editor: SdkEditor, place: Location, old: str, new: str) -> None:
    node, where = editor.functions(place)[-1], place.qualified_name
    check_decorators(editor, place, new)
    if old in [arg.arg for arg in node.args.posonlyargs]:
        raise RefusedChangeError(f"`{old}` of {where} is positional-only")
    if node.args.kwarg:
        raise RefusedChangeError(
            f"{where} takes any keyword in **{node.args.kwarg.arg}, so `{new}` has a meaning today"
        )
    if new in parameters(node) or new in decorated_aliases(node):
        raise RefusedChangeError(f"{where} already takes `{new}`")


def _check(editor: SdkEditor, place: Location, old: str, new: str) -> None:
    node, where = editor.functions(place)[-1], place.qualified_name
    _check_free(editor, place, old, new)
    check_overloads_agree(editor, place, [old, *_made_optional(node, old)])
    if new in _variables(node):
        raise RefusedChangeError(f"{where} already uses the name `{new}`")
    if any(isinstance(n, ast.Call) and not n.args and last_name(n) in ("locals", "vars") for n in ast.walk(node)):
        raise RefusedChangeError(f"{where} reads its own locals(), which would gain a name")


def _check_renamable(editor: SdkEditor, places: list[Location], old: str) -> None:
    for place in places:
        check_nothing_mirrors(editor, place)
        source, node = editor[place.file], editor.functions(place)[-1]
        inner = [part for statement in node.body for part in ast.walk(statement)]
        is_rebound = any(old in _bound_by(part) for part in inner)
        is_rebound |= any(old in _variables(part) for part in inner if isinstance(part, ast.ClassDef))
        strings = [source.text[source.start(p) : source.end(p)] for p in inner if is_f_string(p)]
        if is_rebound or any(re.search(rf"\{{[^{{}}]*\b{old}\b[^{{}}]*=\s*[}}!:]", text) for text in strings):
            raise RefusedChangeError(f"{place.qualified_name} uses the name `{old}` for more than the parameter")
        for base in editor.ancestors(place.owner) if place.name != "__init__" and not place.is_stub else ():
            if place.name in editor.names(base) and base.child(place.name) not in places:
                raise RefusedChangeError(f"{place.qualified_name} overrides {base.name}.{place.name}; change that one")


def _variables(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    bound = {name for part in parts[1:] for name in _bound_by(part)}
    return bound | {part.id for part in parts if isinstance(part, ast.Name)}


def _bound_by(node: ast.AST) -> list[str]:
    """The names that a node binds other than by assignment."""
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    return [node.arg] if isinstance(node, ast.arg) else [getattr(node, "name", None) or ""]


def _made_optional(node: Function, name: str) -> list[str]:
    """The parameters that need a default before an alias can replace `name`: it, and the required ones after it.

    Only the old forms have any.
    """
    own, positional = parameters(node), [arg.arg for arg in node.args.args]
    following = positional[positional.index(name) :] if name in positional else [name]
    return [other for other in following if other in own and own[other][1] is None]


def _add_alias(editor: SdkEditor, place: Location, alias: str, name: str) -> None:
    node = editor.functions(place)[-1]
    arg, default = parameters(node)[name]
    required = _made_optional(node, name)
    is_none = isinstance(default, ast.Constant) and default.value is None
    # The old forms also took None for "not given" where that made the type wider.
    widens = not (required or is_sentinel(default) or may_be_none(editor, place.file, arg.annotation))
    uses_none = is_none or (widens and editor.sdk.has_old_forms)
    is_typed = bool(node.returns) or any(arg.annotation for arg, _ in parameters(node).values())
    unset = "None" if uses_none else "..." if place.is_stub else sentinel(editor, place, is_typed=is_typed)
    for index in range(len(editor.functions(place))):
        node = editor.functions(place)[index]
        mark = "..." if is_declaration(place, node) else unset
        annotation = parameters(node)[name][0].annotation
        hint = editor[place.file].code(annotation) if annotation else ""
        if annotation and mark == "None" and not may_be_none(editor, place.file, annotation):
            hint = widened(editor, place, annotation, "None")
        for other in reversed(_made_optional(node, name)):
            set_parameter(editor, place, index, other, default=mark)
        add_keyword(editor, place, index, f"{alias}: {hint} = {mark}" if hint else f"{alias}={mark}")
    if not place.is_stub:
        _forward(editor, place, alias, name, unset, required)


def _forward(editor: SdkEditor, place: Location, alias: str, name: str, unset: str, required: list[str]) -> None:
    source, indent = editor[place.file], body_indent(editor, place)
    called = place.owner.name if place.name == "__init__" else place.name
    for other in required:
        error = raise_statement(
            source, "TypeError", f"{called}() missing required argument: '{other}'", indent + source.unit
        )
        add_statements(editor, place, [f"if {other} is {unset}:", *source.indented(error)], first=False)
    lines = [f"{name} = {alias}"]
    if given := _was_given(editor, place, name):
        error = raise_statement(
            source, "TypeError", f"{called}() got both '{name}' and '{alias}'", indent + source.unit * 2
        )
        lines = [f"if {given}:", *source.indented(error), *lines]
    add_statements(editor, place, [f"if {alias} is not {unset}:", *source.indented(lines)], first=True)


def _was_given(editor: SdkEditor, place: Location, name: str) -> str | None:
    """Code that tests whether the argument was given, or None if its default cannot be evaluated again."""
    node = editor.functions(place)[-1]
    match parameters(node)[name][1]:
        case ast.Constant(value=None | True | False) as default:
            return f"{name} is not {ast.unparse(default)}"
        case ast.Constant() | ast.UnaryOp(operand=ast.Constant()) as default:
            return f"{name} != {editor[place.file].code(default)}"
        case ast.Name(id=constant) if constant.isupper() and constant in editor.names(Location(place.file, "")):
            return f"{name} is not {constant}"
    return None


class _Renamer(cst.CSTTransformer):
    """Renames a parameter and its uses, but not the attributes, keywords, types and defaults that are spelled alike."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        self._kept: set[cst.CSTNode | None] = set()

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.FunctionDef) and not self._kept:
            own = [*node.params.posonly_params, *node.params.params, *node.params.kwonly_params]
            self._kept |= {node.name, node.returns, *(p.annotation for p in own), *(p.default for p in own)}
        self._kept |= {getattr(node, field) for field in ("attr", "keyword") if hasattr(node, field)}
        if isinstance(node, cst.MatchKeywordElement):
            self._kept.add(node.key)
        return node not in self._kept

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:  # noqa: N802
        is_use = original_node.value == self._old and original_node not in self._kept
        return updated_node.with_changes(value=self._new) if is_use else updated_node

    def leave_SimpleString(self, original_node: cst.SimpleString, updated_node: cst.SimpleString) -> cst.SimpleString:  # noqa: N802
        """Renames the parameter in the error messages of an earlier alias."""
        pattern = rf"(\(\) (?:got both|missing required argument:) ['\"]){self._old}\b"
        return updated_node.with_changes(value=re.sub(pattern, rf"\g<1>{self._new}", updated_node.value))
