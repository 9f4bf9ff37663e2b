"""The wrong guesses in the arguments of one call."""

import ast
import re
from collections.abc import Iterator

from skilltune.proposers.errors.guess import Guess
from skilltune.proposers.errors.spelling import closest, closest_variant
from skilltune.sdk.binding import bind
from skilltune.sdk.tracing import Call, Trace

SAME_VALUE = 0.85

_COLLECTION = re.compile(r"(\w+\.)*(list|List|Sequence|Iterable|Collection|set|Set|tuple|Tuple)\b")


def argument_guesses(call: Call, tried: Trace, working: Trace) -> Iterator[Guess]:
    symbol, binding = call.symbol, bind(*call)
    solved = next((bind(*right) for right in working.calls if right.symbol.name == symbol.name), None)
    right = {name: working.literal(value) for name, value in (solved.given | solved.unknown).items()} if solved else {}
    unfilled = [p.name for p in symbol.parameters if p.name not in binding.given and not p.kind.startswith("variadic")]
    for keyword, value in binding.unknown.items():
        same = (name for name in unfilled if name in right and ast.dump(right[name]) == ast.dump(tried.literal(value)))
        expected = [name for name in unfilled if name in right or name in binding.missing]
        expected = [name for name in expected if _could_be(tried.literal(value), right.get(name))]
        meant = next(same, None) or closest_variant(keyword, unfilled) or (expected[0] if len(expected) == 1 else "")
        yield Guess("keyword", symbol.name, keyword, meant)
    for name in [] if binding.unknown else binding.missing:
        literal = ast.unparse(right[name]) if isinstance(right.get(name), ast.Constant) else ""
        yield Guess("missing", symbol.name, right=literal, parameter=name)
    annotations = {parameter.name: parameter.annotation for parameter in symbol.parameters}
    for name, given in binding.given.items():
        value, takes = tried.literal(given), _takes(annotations[name], right.get(name))
        if takes and _shape(value) not in (None, takes):
            yield Guess("shape", symbol.name, "many" if takes == "one" else "one", takes, name)
    # What goes to **kwargs has a spelling too.
    for name, given in (binding.given | {k.arg: k.value for k in call.node.keywords if k.arg}).items():
        solutions = [k.value for r in working.calls if r.symbol == symbol for k in r.node.keywords if k.arg == name]
        known = [text for node in [*solutions, right.get(name)] if node for text in _strings(working.literal(node))]
        known += (
            re.findall(r"""["']([^"']+)["']""", annotations[name]) if "Literal[" in annotations.get(name, "") else []
        )
        for text in set(_strings(tried.literal(given))) - set(known):
            # A near miss in digits is a miscopied id, which no documentation cures.
            if not re.search(r"\d", text) and (spelt := closest(text, known, SAME_VALUE)):
                yield Guess("value", symbol.name, text, spelt, name)


def _could_be(given: ast.expr, right: ast.expr | None) -> bool:
    """A string is not meant for the parameter to which the solution gives a dict."""
    kinds = {type(node) for node in (given, right) if isinstance(node, ast.Constant | ast.Dict | ast.List)}
    return len(kinds) < 2


def _takes(annotation: str, solution: ast.expr | None) -> str | None:
    """None where both may do."""
    plain = re.sub(r"^Optional\[(.*)\]$| \| None$", r"\1", annotation)
    if "|" in re.sub(r"\[.*\]", "", plain) or plain.startswith("Union"):
        return None
    if plain in ("str", "int", "float") or plain.startswith(("dict", "Dict")):
        return "one"
    return "many" if _COLLECTION.match(plain) else _shape(solution)


def _shape(node: ast.expr | None) -> str | None:
    if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.ListComp):
        return "many"
    is_scalar = isinstance(node, ast.Constant) and node.value is not None
    return "one" if is_scalar or isinstance(node, ast.Dict | ast.JoinedStr) else None


def _strings(node: ast.expr) -> list[str]:
    items = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]
    return [item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)]
