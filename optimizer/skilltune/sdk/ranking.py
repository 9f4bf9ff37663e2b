"""Guesses from an SDK alone which of its symbols a newcomer needs first."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from skilltune.sdk.symbols import Sdk, Symbol

_CALL = re.compile(r"\b(\w+)\(")
_METHOD_CALL = re.compile(rb"\.(\w+)\(")
_EXCEPTION = re.compile(r"(?:Error|Exception|Warning)$")
_REACH = {"exported": 0, "returned": -0.5, "unlisted": -4}


def rank_symbols(sdk: Sdk, names: Sequence[str]) -> list[str]:
    """Sorts names by likely use: first what the SDK's examples call, and what is near the top of a central class."""
    symbols = sdk.symbols.values()
    mentions = Counter(word for s in symbols for word in set(_CALL.findall(s.docstring)) - {_last(s.name)})
    own_calls = Counter(word.decode() for source in sdk.sources.values() for word in _METHOD_CALL.findall(source))
    signatures = Counter(s.signature for s in symbols if s.kind == "class")
    sizes = Counter(_owner(s.name) for s in symbols if s.kind == "method")
    returned = Counter(s.returns for s in symbols if s.kind != "class")

    def standing(name: str) -> float:
        return math.log1p(sizes[name] + returned[name] + mentions[_last(name)])

    def score(symbol: Symbol) -> float:
        owner = sdk.symbols.get(_owner(symbol.name))
        if symbol.kind == "class":
            place = 0.8 * standing(symbol.name) - symbol.name.count(".") + 4 * symbol.name.endswith("Client")
            place -= math.log(signatures[symbol.signature])  # a constructor that many inherit says little
        elif owner:
            place = 0.5 * standing(owner.name) - 1.5 - 0.25 * owner.name.count(".")
        else:
            place = 2.5 - symbol.name.count(".")
        is_exception = _EXCEPTION.search(symbol.name) or "with_traceback" in sdk.members.get(symbol.name, ())
        return (
            math.log1p(mentions[_last(symbol.name)])
            + 0.4 * math.log1p(own_calls[_last(symbol.name)])
            + place
            + _REACH[symbol.reach]
            + (0.25 * math.log1p(len(symbol.docstring)) if symbol.docstring else -1)
            - 2 * symbol.signature.endswith("# async")
            - 3 * bool(is_exception)
            - 4 * ("deprecated" in symbol.docstring[:200].lower())
        )

    scores = {name: score(sdk.symbols[name]) for name in names}
    # Namesakes share their mentions, and the second `select` teaches less than the first.
    earlier: Counter[str] = Counter()
    for name in sorted(names, key=lambda name: -scores[name]):
        scores[name] -= 2 * math.sqrt(earlier[_last(name)])
        earlier[_last(name)] += 1
    return sorted(names, key=lambda name: -scores[name])


def _owner(name: str) -> str:
    return name.rpartition(".")[0]


def _last(name: str) -> str:
    return name.rpartition(".")[2]
