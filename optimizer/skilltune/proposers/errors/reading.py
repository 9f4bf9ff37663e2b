"""Reads the wrong guesses in one failure, from the agent's code, its tracebacks, and the task's solution."""

import re
from collections.abc import Iterable, Iterator

from skilltune.proposers.base import Case
from skilltune.proposers.errors.arguments import argument_guesses
from skilltune.proposers.errors.guess import Guess
from skilltune.proposers.errors.spelling import closest, closest_variant
from skilltune.sdk import Sdk, Symbol
from skilltune.sdk.binding import bind
from skilltune.sdk.tracing import Absent, Trace, trace

_ERROR = re.compile(r"(?m)^(?:\w+\.)*\w*Error: (.*)$")
_NO_ATTRIBUTE = re.compile(r"'(\w+)' (?:object )?has no attribute '(\w+)'")
_MISHANDLED = {
    "[]": re.compile(r"'(\w+)' object is not subscriptable|(list|tuple|string) indices must be integers"),
    "()": re.compile(r"'(\w+)' object is not callable"),
    "len": re.compile(r"object of type '(\w+)' has no len"),
    "for": re.compile(r"'(\w+)' object is not iterable"),
}


def wrong_guesses(sdk: Sdk, case: Case) -> set[Guess]:
    """The code is read whole, so it shows the mistakes that the first one kept from being reached."""
    rollout, setup = case.rollout, [case.task.setup or ""]
    tried, working = trace(sdk, [*setup, *rollout.code]), trace(sdk, [*setup, case.task.solution or ""])
    said = [rollout.problem, *(message.content for message in rollout.transcript[2:] if message.role == "user")]
    errors = _ERROR.findall("\n".join(said))
    guesses = {*_imports(sdk, errors), *_results(sdk, tried, errors, rollout.problem)}
    guesses |= {_name(sdk, absent, tried, working) for absent in _absent(sdk, tried, errors)}
    for call in tried.calls:
        guesses |= {*argument_guesses(call, tried, working)}
    return guesses


def _imports(sdk: Sdk, errors: Iterable[str]) -> Iterator[Guess]:
    for error in errors:
        if found := re.match(r"name '(\w+)' is not defined", error):
            exported = (f"{module}.{found[1]}" for module in sdk.module_names)
            if name := found[1] if found[1] in sdk.import_names else next(filter(sdk.find, exported), None):
                yield Guess("import", name)
        elif (found := re.match(r"No module named '(\w+)'", error)) and sdk.module_names:
            yield Guess("import", closest(found[1], sdk.module_names) or "", found[1])


def _absent(sdk: Sdk, tried: Trace, errors: Iterable[str]) -> list[Absent]:
    """A traceback names the class where the code alone does not show it."""
    classes = {symbol.qualified_name: name for name, symbol in sdk.symbols.items() if symbol.kind == "class"}
    named = [found for error in errors if (found := _NO_ATTRIBUTE.search(error)) and found[1] in classes]
    told = [Absent(classes[found[1]], found[2]) for found in named]
    everything = sorted([*told, *tried.absent], key=lambda absent: absent.call is not None)
    return list({absent[:2]: absent for absent in everything if not sdk.find(".".join(absent[:2]))}.values())


def _name(sdk: Sdk, absent: Absent, tried: Trace, working: Trace) -> Guess:
    """It meant what the solution calls in its place, or else the same name elsewhere, or else a name much like it."""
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
    meant = (
        lacking.get(absent.name)
        or in_its_place.get(closest(absent.name, in_its_place) or "")
        or next(iter(namesakes), None)
        or beside.get(closest_variant(absent.name, beside) or "")
        or lacking.get(closest(absent.name, lacking) or "")
    )
    fits = bool(meant and (bind(meant, absent.call).fits if absent.call else meant.kind != "method"))
    return Guess("name", absent.owner, absent.name, meant.name if meant else "", fits=fits)


def _results(sdk: Sdk, tried: Trace, errors: Iterable[str], problem: str) -> Iterator[Guess]:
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
