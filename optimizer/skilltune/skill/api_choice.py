"""Decides, once for a start, which of a large SDK's symbols `{{ api }}` shows, and how much of each."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from skilltune.frozen import Frozen
from skilltune.models import count_tokens
from skilltune.sdk import (
    API_DETAILS,
    ApiDetail,
    Sdk,
    covered,
    rank_symbols,
    render_entry,
    short_signature,
    split_tips,
    symbols_used,
)
from skilltune.tasks import Task

# Of the cap: the API gets the first that fits. Steps, so that a skill that grew in a run keeps its API.
SHARES = (1 / 2, 3 / 8, 1 / 4)

LONG_SIGNATURE = 100  # characters
MOST_PARAMETERS = 6  # in a short signature, beside those that are required or that tasks pass
LONGEST_ENTRY = 1 / 8  # of the share, while other symbols are waiting
MOST_MISSES = 30  # symbols that do not fit, before the share counts as full

_KEYWORD = re.compile(r"(\w+)\s*=(?!=)")


class ApiPreferences(NamedTuple):
    """What the choice is made by: `sdk.include`, `sdk.exclude`, and the symbols that training tasks use."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    training: Sequence[Task] = ()


class ShownSymbol(Frozen):
    """How much of one symbol the skill shows."""

    detail: ApiDetail = "full"  # at most: the tag may ask for less
    left_out: tuple[str, ...] | None = None  # parameters of a short signature; None for the whole one
    tips: bool = False  # its short examples and notes are shown at any detail, on top of the share


class ApiChoice(Frozen):
    """Which symbols the skill shows. It is stored with a run, and by default shows all that is public."""

    added: tuple[str, ...] = ()  # unlisted symbols that are included, or that tasks use
    removed: tuple[str, ...] = ()
    shown: dict[str, ShownSymbol] | None = None  # None if everything fits

    def scope(self, sdk: Sdk) -> list[str]:
        added, removed = set(self.added), set(self.removed)
        return [n for n, s in sdk.symbols.items() if (s.reach != "unlisted" or n in added) and n not in removed]


def usage(sdk: Sdk, training: Iterable[Task]) -> Counter[str]:
    """How many tasks use each symbol."""
    counts: Counter[str] = Counter()
    for task in training:
        required = (symbol.name for name in task.uses if (symbol := sdk.find(name)))
        counts.update({*required, *symbols_used(sdk, task.setup or "", task.solution or "")})
    return counts


def choose_scope(sdk: Sdk, preferences: ApiPreferences, used: Collection[str]) -> ApiChoice:
    included = {name for pattern in preferences.include for name in covered(sdk, pattern)}
    # To exclude a class is not to exclude what it inherits from one that stays.
    excluded = {name for pattern in preferences.exclude for name in covered(sdk, pattern, inherited=False)}
    listed = {name for name, symbol in sdk.symbols.items() if symbol.reach != "unlisted"}
    scope = (included if preferences.include else {*listed, *used}) - excluded
    return ApiChoice(added=tuple(sorted(scope - listed)), removed=tuple(sorted(listed - scope)))


def fits(sdk: Sdk, names: Iterable[str], detail: ApiDetail, tokens: int) -> bool:
    selection = _Selection(sdk, tokens, detail, ())
    return all(selection.set(name, ShownSymbol(), limit=tokens) for name in names)


def choose_shown(
    sdk: Sdk,
    names: Sequence[str],
    used: Counter[str],
    training: Iterable[Task],
    detail: ApiDetail,
    share: int,
    *,
    tips: bool,
) -> dict[str, ShownSymbol]:
    """Fills a share of the cap with symbols.

    Every used symbol gets its line before any gets more, and all of them come before the prominent.
    """
    selection = _Selection(
        sdk, share, detail, {word for task in training for word in _KEYWORD.findall(f"{task.setup} {task.solution}")}
    )
    ranked = sorted(rank_symbols(sdk, names), key=lambda name: -used[name])
    modest = int(LONGEST_ENTRY * share)
    for name in ranked:
        if used[name]:
            selection.set(name, selection.shortest(name, "signatures").model_copy(update={"tips": tips}), limit=share)
    selection.enrich(modest)
    misses = 0
    for name in ranked:
        if not used[name] and misses < MOST_MISSES:
            options = (selection.shortest(name, "summaries"), selection.shortest(name, "signatures"))
            misses += not any(selection.set(name, option, limit=modest) for option in options)
    selection.enrich(share)
    return selection.shown


class _Selection:
    """The symbols chosen so far, and the tokens that are left for more."""

    def __init__(self, sdk: Sdk, tokens: int, detail: ApiDetail, keywords: Collection[str]) -> None:
        self._sdk = sdk
        self._left = tokens
        self._detail = detail
        self._keywords = keywords
        self._costs: dict[str, int] = {}
        self.shown: dict[str, ShownSymbol] = {}

    def shortest(self, name: str, detail: ApiDetail) -> ShownSymbol:
        symbol = self._sdk.symbols[name]
        if len(symbol.signature) <= LONG_SIGNATURE:
            return ShownSymbol(detail=detail)
        optional = (p for p in symbol.parameters[MOST_PARAMETERS:] if not p.required and "variadic" not in p.kind)
        return ShownSymbol(detail=detail, left_out=tuple(p.name for p in optional if p.name not in self._keywords))

    def enrich(self, limit: int) -> None:
        for richer in ({"detail": "summaries"}, {"left_out": None}, {"detail": "full"}):
            for name, how in self.shown.items():
                if not (how.detail == "full" and "detail" in richer):
                    self.set(name, how.model_copy(update=richer), limit=limit)

    def set(self, name: str, how: ShownSymbol, *, limit: int) -> bool:
        """Shows a symbol in this way, and says so, unless its entry would pass the limit or the share."""
        symbol = self._sdk.symbols[name]
        signature = symbol.signature if how.left_out is None else short_signature(symbol, how.left_out)
        docstring = split_tips(symbol.docstring)[0] if how.tips else symbol.docstring
        cost = count_tokens(render_entry(symbol, signature, docstring, poorer(how.detail, self._detail)) + "\n\n")
        if cost > min(limit, self._left + self._costs.get(name, 0)):
            return False
        self._left -= cost - self._costs.get(name, 0)
        self._costs[name], self.shown[name] = cost, how
        return True


def poorer(one: ApiDetail, other: ApiDetail) -> ApiDetail:
    return max(one, other, key=API_DETAILS.index)
