"""Finds what an SDK has deprecated, by a definition's decorators, its warnings and its docstring."""

import ast
import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from textwrap import shorten

LONGEST_NOTICE = 160  # characters
WHOLE = ""  # in place of a parameter's name: the definition itself

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

WHOLE_DECORATOR = re.compile(r"_?deprecated?(?:_(?:func|function|method|class|property|api))?")
_PARAMETER_DECORATOR = re.compile(
    r"_?(?:deprecated?_(?:renamed_)?|renamed?_)(?:param|parameter|k?w?arg|argument|keyword)s?"
)
_OPENING = r"[\W_]*deprecated(?:[*_]*(?:[:.,;!)\]]|\s+-|$)| (?:since|in|as of|alias|and)\b)"
_SAYS_SO = re.compile(rf"{_OPENING}|this \w+ (?:is|has been) (?:now )?deprecated", re.I)
_DIRECTIVE = re.compile(r"\.\. deprecated::+\s*(v?\d[\w.]*)?\s*(.*)")
_PARAMETER_ENTRY = re.compile(r"(?::param (?:[^:]* )?)?(\w+)(?: \([^)]*\))?(?: ?:\s*(.*))?")
_NAMED_PARAMETER = re.compile(
    r"^[`*]+(\w+)[`*]|(\w+)[`*'\"]+ (?:param|arg|keyword|option)|(?:parameter|argument|keyword) [`*'\"]+(\w+)", re.I
)
_ONE_USE = re.compile(r"deprecated to\b|^(?:passing|using|calling|setting|support for|the use of)\b", re.I)


def deprecations(node: Definition) -> dict[str, str]:
    """The SDK's notice for each deprecated parameter, and under `WHOLE` for the definition. A notice may be empty."""
    found = [*_in_docstring(ast.get_docstring(node) or "", node.name), *_in_body(node), *_in_decorators(node)]
    return {name: "" for name, _ in found} | {name: as_notice(text) for name, text in found if text}


def says_deprecated(description: str) -> bool:
    """Whether a text says that the thing it describes is deprecated, and not merely mentions one that is."""
    return bool(_SAYS_SO.match(description) or re.search(r"\bbut deprecated\b|\(deprecated\)", description, re.I))


def as_notice(text: str) -> str:
    return shorten(
        re.sub(r"(?i)^[\W_]*deprecated[*_\])]*(?:[:.,;!]|$)[*_]*", "", text), LONGEST_NOTICE, placeholder=" ..."
    )


def last_name(node: ast.expr) -> str:
    """The last part of the name that is called, or that stands alone."""
    named = node.func if isinstance(node, ast.Call) else node
    return str(getattr(named, "attr", None) or getattr(named, "id", ""))


def _in_decorators(node: Definition) -> Iterator[tuple[str, str]]:
    for decorator in node.decorator_list:
        texts = _texts(decorator)
        if WHOLE_DECORATOR.fullmatch(name := last_name(decorator)):
            yield WHOLE, _sentence(texts)
        elif _PARAMETER_DECORATOR.fullmatch(name) and (names := [text for text in texts if text.isidentifier()]):
            if name.endswith("s") and "rename" not in name:
                yield from ((old, _sentence(texts)) for old in names)
            else:
                yield names[0], f"Use {names[1]}." if names[1:] else _sentence(texts)


def _in_body(node: Definition) -> Iterator[tuple[str, str]]:
    """A warning counts if every call gives it, or every call that passes a certain parameter."""
    if isinstance(node, ast.ClassDef):
        return
    parameters = {argument.arg for argument in (*node.args.args, *node.args.kwonlyargs)}
    may_have_returned = False
    for statement in node.body:
        if (text := _warning(statement)) is not None and not may_have_returned:
            yield WHOLE, text
        elif isinstance(statement, ast.If) and (name := _passed(statement.test, parameters, node.args.kwarg)):
            texts = filter(None, map(_warning, statement.body))
            yield from ((name, text) for text in texts if re.search(rf"\b{re.escape(name)}\b", text))
        may_have_returned = may_have_returned or any(isinstance(inner, ast.Return) for inner in ast.walk(statement))


def _warning(statement: ast.stmt) -> str | None:
    """The text of the deprecation warning that a statement gives, if it gives one."""
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        name = last_name(call)
        if "warn" in name and "filter" not in name and "deprecat" in ast.unparse(call).lower():
            return _sentence(_texts(call))
    return None


def _passed(test: ast.expr, parameters: Collection[str], rest: ast.arg | None) -> str | None:
    """The parameter of which a condition asks whether it was passed."""
    match test:
        case ast.Name(name) | ast.Compare(ast.Name(name), [ast.IsNot()]) if name in parameters:
            return name
        case ast.Compare(ast.Constant(str(name)), [ast.In()], [ast.Name(holder)]) if rest and holder == rest.arg:
            return name
    return None


def _texts(call: ast.expr) -> list[str]:
    """The strings among a call's arguments. What an f-string computes becomes three dots."""
    texts = []
    for argument in [*call.args, *(k.value for k in call.keywords)] if isinstance(call, ast.Call) else ():
        for item in getattr(argument, "elts", [argument]):
            if isinstance(item, ast.JoinedStr):
                texts.append("".join(str(p.value) if isinstance(p, ast.Constant) else "..." for p in item.values))
            elif isinstance(item, ast.Constant) and isinstance(item.value, str):
                texts.append(item.value)
    return texts


def _sentence(texts: list[str]) -> str:
    return next((text for text in texts if " " in text), "")


def _in_docstring(docstring: str, own_name: str) -> Iterator[tuple[str, str]]:
    lines = docstring.split("\n") if "deprecated" in docstring.lower() else []
    for at, line in enumerate(lines):
        entry = _PARAMETER_ENTRY.fullmatch(line.strip())
        if not line.strip() or (at and entry and entry[1] == "deprecated"):  # a parameter may have that name
            continue
        text = _with_continuation(lines[at:])
        if directive := _DIRECTIVE.match(text):
            text = directive[2]
        elif not _SAYS_SO.match(text):
            if entry and says_deprecated(entry[2] or ""):
                yield entry[1], entry[2]
            continue
        notice = f"Since {directive[1]}. {text}" if directive and directive[1] else text
        if _depth(line):
            above = next((up for up in reversed(lines[:at]) if up and _depth(up) < _depth(line)), "")
            if owner := _PARAMETER_ENTRY.fullmatch(above.strip()):
                yield owner[1], notice
        elif (named := _NAMED_PARAMETER.search(text)) and (name := named[named.lastindex or 0]) != own_name:
            yield name, notice
        elif (directive or not at or not lines[at - 1].strip()) and not _ONE_USE.search(text):
            yield WHOLE, notice


def _with_continuation(lines: list[str]) -> str:
    """The first line, with those that are indented under it."""
    below = takewhile(lambda line: _depth(line) > _depth(lines[0]) or not line, lines[1:])
    return " ".join([lines[0], *below]).strip()


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
