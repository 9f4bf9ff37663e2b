"""Finds what an agent wrongly expected of the SDK, from its code, its tracebacks, and the task's solution."""

import ast
import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from skilltune.proposers.base import Case
from skilltune.proposers.waste import last_run, lessons_in
from skilltune.sdk import Parameter, Sdk, Symbol
from skilltune.sdk.binding import bind
from skilltune.sdk.code_analysis import Absent, Call, CodeAnalysis, analyse

Kind = Literal["import", "name", "keyword", "missing", "shape", "value", "result", "item"]

_ERROR = re.compile(r"(?m)^(?:\w+\.)*\w*Error: (.*)$")
_NO_ATTRIBUTE = re.compile(r"'(\w+)' (?:object )?has no attribute '(\w+)'")
_MISHANDLED = {
    "[]": re.compile(r"'(\w+)' object is not subscriptable|(list|tuple|string) indices must be integers"),
    "()": re.compile(r"'(\w+)' object is not callable"),
    "len": re.compile(r"object of type '(\w+)' has no len"),
    "for": re.compile(r"'(\w+)' object is not iterable"),
}

SAME_VALUE = 0.85

_COLLECTION = re.compile(r"(\w+\.)*(list|List|Sequence|Iterable|Collection|set|Set|tuple|Tuple)\b")

_SCALARS = {"str": (str,), "bytes": (bytes,), "bool": (bool,), "int": (int,), "float": (int, float)}

SAME_WORD = 0.8  # by difflib's ratio
SHORTEST_STEM = 3
MOST_CANDIDATES = 4  # with more, which of them passes a replay says little


class Guess(NamedTuple):
    """One thing that an agent expected of the SDK, and that is not so.

    | kind    | about             | wrong               | right                                    |
    | import  | a package         | what it imported    |                                          |
    | name    | a module or class | the name            | the symbol that it meant                 |
    | keyword | a symbol          | the keyword         | the parameter that it meant              |
    | missing | a symbol          |                     |                                          |
    | shape   | a symbol          | "one" or "many"     | the other                                |
    | value   | a symbol          | the string          | its right spelling                       |
    | result  | a symbol          | what it did with it | the type that came back; `item` likewise |
    """

    kind: Kind
    about: str
    wrong: str = ""
    right: str = ""
    parameter: str = ""
    fits: bool = False  # of a name: the agent's arguments would have suited the symbol that it meant
    # Of a name or a keyword that no solution explains: the few that it could have meant, for a replay to tell.
    candidates: tuple[str, ...] = ()


def wrong_guesses(sdk: Sdk, case: Case) -> set[Guess]:
    """The guesses in one attempt. The code is read whole, so those behind the first error show too.

    In a pass they are in the runs before the last, and the last shows what was meant if the task has no solution.
    """
    rollout, setup, has_passed = case.rollout, [case.task.setup or ""], case.rollout.status == "passed"
    if has_passed and not any(lesson.kind == "error" for lesson in lessons_in(rollout)):
        return set()
    tried = analyse(sdk, [*setup, *(rollout.code[:-1] if has_passed else rollout.code)])
    working = analyse(sdk, [*setup, case.task.solution or (last_run(rollout) if has_passed else "")])
    said = [rollout.problem, *(message.content for message in rollout.transcript[2:] if message.role == "user")]
    errors = _ERROR.findall("\n".join(said))
    guesses = {*_imports(sdk, errors), *_results(sdk, tried, errors, rollout.problem)}
    guesses |= {_name(sdk, absent, tried, working) for absent in _absent(sdk, tried, errors)}
    for call in tried.calls:
        guesses |= {*_argument_guesses(call, tried, working)}
    # Anything but a replay of a failure would take rollouts to tell the candidates apart.
    return guesses if rollout.replayable and not has_passed else {guess._replace(candidates=()) for guess in guesses}


def _imports(sdk: Sdk, errors: Iterable[str]) -> Iterator[Guess]:
    for error in errors:
        if found := re.match(r"name '(\w+)' is not defined", error):
            exported = (f"{module}.{found[1]}" for module in sdk.module_names)
            if name := found[1] if found[1] in sdk.import_names else next(filter(sdk.find, exported), None):
                yield Guess("import", name)
        elif (found := re.match(r"No module named '(\w+)'", error)) and sdk.module_names:
            yield Guess("import", _closest(found[1], sdk.module_names) or "", found[1])


def _absent(sdk: Sdk, tried: CodeAnalysis, errors: Iterable[str]) -> list[Absent]:
    """The names that the agent tried and the SDK lacks. A traceback names a class that the code may not show."""
    classes = {symbol.qualified_name: name for name, symbol in sdk.symbols.items() if symbol.kind == "class"}
    named = [found for error in errors if (found := _NO_ATTRIBUTE.search(error)) and found[1] in classes]
    told = [Absent(classes[found[1]], found[2]) for found in named]
    everything = sorted([*told, *tried.absent], key=lambda absent: absent.call is not None)
    return list({absent[:2]: absent for absent in everything if not sdk.find(".".join(absent[:2]))}.values())


def _name(sdk: Sdk, absent: Absent, tried: CodeAnalysis, working: CodeAnalysis) -> Guess:
    """The guess behind a wrong name: what the solution calls instead, else its namesake, else a name much like it."""
    beside = {
        member: symbol
        for member in sdk.members.get(absent.owner, ())
        if not member.startswith("_") and (symbol := sdk.find(f"{absent.owner}.{member}"))
    }
    reached = {call.symbol.name for call in tried.calls} | {handling.symbol for handling in tried.handlings}
    solved_with = [*(call.symbol for call in working.calls), *(sdk.symbols[h.symbol] for h in working.handlings)]
    lacking = {
        _last(symbol): symbol for symbol in solved_with if symbol.name not in reached and not symbol.name.endswith("__")
    }
    in_its_place = {
        name: symbol
        for name, symbol in lacking.items()
        if symbol in beside.values() and (not absent.call or bind(symbol, absent.call).fits)
    }
    namesakes = [
        symbol for symbol in sdk.symbols.values() if _last(symbol) == absent.name and symbol.reach != "unlisted"
    ]
    solved = lacking.get(absent.name) or in_its_place.get(_closest(absent.name, in_its_place) or "")
    meant = (
        solved
        or next(iter(namesakes), None)
        or beside.get(closest_variant(absent.name, beside) or "")
        or lacking.get(_closest(absent.name, lacking) or "")
    )
    fits = bool(meant and (bind(meant, absent.call).fits if absent.call else meant.kind != "method"))
    suited = {name: symbol.name for name, symbol in beside.items() if not solved and _suits(symbol, absent, tried)}
    candidates = tuple(suited[name] for name in _few(absent.name, suited))
    return Guess("name", absent.owner, absent.name, meant.name if meant else "", fits=fits, candidates=candidates)


def _suits(symbol: Symbol, absent: Absent, tried: CodeAnalysis) -> bool:
    """Whether the code could have used the symbol as it used the absent name."""
    if absent.call is None or symbol.kind == "property":
        return absent.call is None and symbol.kind == "property"
    binding, own = bind(symbol, absent.call), {parameter.name: parameter for parameter in symbol.parameters}
    return binding.fits and all(_may_take(own[name], tried.literal(value)) for name, value in binding.given.items())


def _may_take(parameter: Parameter, value: ast.expr) -> bool:
    """False for a constant where the annotation, or else the default, is plainly of another type."""
    takes = set(parameter.annotation.split(" | ")) - {"None"}
    if not parameter.annotation:
        with suppress(ValueError, SyntaxError):
            takes = {type(ast.literal_eval(parameter.default)).__name__}
    if not isinstance(value, ast.Constant) or value.value is None or not takes <= _SCALARS.keys():
        return True
    return any(type(value.value) in _SCALARS[name] for name in takes)


def _few(wrong: str, names: Collection[str]) -> list[str]:
    """The names, the most alike first, or none if they are many."""
    return sorted(names, key=lambda name: (-_ratio(wrong, name), name)) if len(names) <= MOST_CANDIDATES else []


def _results(sdk: Sdk, tried: CodeAnalysis, errors: Iterable[str], problem: str) -> Iterator[Guess]:
    own_classes = {symbol.qualified_name for symbol in sdk.symbols.values() if symbol.kind == "class"}
    for error in errors:
        signs = [
            (how, found[found.lastindex or 0]) for how, sign in _MISHANDLED.items() if (found := sign.search(error))
        ]
        if (found := _NO_ATTRIBUTE.search(error)) and found[1] not in own_classes:
            signs.append((found[2], found[1]))
        for how, kind in signs:
            if blamed := [handling.symbol for handling in tried.handlings if handling.how == how]:
                yield Guess("result", blamed[-1], how, kind.replace("string", "str"))
            elif blamed := [handling.symbol for handling in tried.item_handlings if handling.how == how]:
                yield Guess("item", blamed[-1], how, kind.replace("string", "str"))
    if "<generator object" in problem and tried.calls:
        yield Guess("result", tried.calls[-1].symbol.name, "print", "generator")


def _last(symbol: Symbol) -> str:
    return symbol.name.rpartition(".")[2]


def _argument_guesses(call: Call, tried: CodeAnalysis, working: CodeAnalysis) -> Iterator[Guess]:
    symbol, binding = call.symbol, bind(*call)
    solved = next((bind(*right) for right in working.calls if right.symbol.name == symbol.name), None)
    right = {name: working.literal(value) for name, value in (solved.given | solved.unknown).items()} if solved else {}
    unfilled = [p.name for p in symbol.parameters if p.name not in binding.given and not p.kind.startswith("variadic")]
    for keyword, value in binding.unknown.items():
        same = (name for name in unfilled if name in right and ast.dump(right[name]) == ast.dump(tried.literal(value)))
        expected = [name for name in unfilled if name in right or name in binding.missing]
        expected = [name for name in expected if _could_be(tried.literal(value), right.get(name))]
        shown = next(same, None)
        meant = shown or closest_variant(keyword, unfilled) or (expected[0] if len(expected) == 1 else "")
        # Unless it is for a required parameter, that one stays missing.
        places = binding.missing if len(binding.missing) >= len(binding.unknown) else unfilled
        suited = [p.name for p in symbol.parameters if p.name in places and _may_take(p, tried.literal(value))]
        candidates = () if shown or meant in right else tuple(_few(keyword, suited))
        yield Guess("keyword", symbol.name, keyword, meant, candidates=candidates)
    for name in [] if binding.unknown else binding.missing:
        yield Guess("missing", symbol.name, parameter=name)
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
            # A near miss in digits is a miscopied id, which no documentation fixes.
            if not re.search(r"\d", text) and (spelt := _closest(text, known, SAME_VALUE)):
                yield Guess("value", symbol.name, text, spelt, name)


def _could_be(given: ast.expr, right: ast.expr | None) -> bool:
    """Whether a value could be meant for a parameter: a string is not, where the solution gives a dict."""
    kinds = {type(node) for node in (given, right) if isinstance(node, ast.Constant | ast.Dict | ast.List)}
    return len(kinds) < 2


def _takes(annotation: str, solution: ast.expr | None) -> str | None:
    """Whether a parameter takes "one" or "many", or None where both may do."""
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


def _closest(wrong: str, options: Iterable[str], least: float = 0) -> str | None:
    best = max(sorted(options), key=lambda option: _ratio(wrong, option), default=None)
    return best if best is not None and _ratio(wrong, best) >= least else None


def closest_variant(wrong: str, names: Iterable[str]) -> str | None:
    """A name with the same words, or with more or fewer.

    Shared letters are not enough: `enable_fts` has most of those of `disable_fts`, and `insert` of `upsert`.
    """
    return _closest(wrong, (name for name in names if _is_variant(_words(wrong), _words(name))))


def _is_variant(first: list[str], second: list[str]) -> bool:
    return _share_a_stem("".join(first), "".join(second)) or any(
        some and all(any(_is_same_word(word, other) for other in others) for word in some)
        for some, others in ((first, second), (second, first))
    )


def _is_same_word(first: str, second: str) -> bool:
    return _share_a_stem(first, second) or (first[0] == second[0] and _ratio(first, second) >= SAME_WORD)


def _share_a_stem(first: str, second: str) -> bool:
    stem, word = sorted((first, second), key=len)
    return len(stem) >= SHORTEST_STEM and word.startswith(stem)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.split(r"_|(?<=[a-z])(?=[A-Z])", name) if word]


def _ratio(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first.casefold(), second.casefold()).ratio()
