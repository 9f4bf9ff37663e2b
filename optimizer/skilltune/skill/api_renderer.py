"""Renders a template's `{{ api }}` tags for the candidates of one start."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from skilltune.models import count_tokens
from skilltune.sdk import API_DETAILS, ApiDetail, Sdk, Symbol, matching, no_match, render_entry, short_signature
from skilltune.skill import api_choice, template
from skilltune.skill.api_choice import ApiChoice, ApiPreferences, ShownSymbol, poorer
from skilltune.skill.api_pages import ApiPages
from skilltune.skill.template import ApiCall

_NEW = ShownSymbol(detail="summaries")  # for a symbol that an edit adds


class Rendered(NamedTuple):
    """A skill as an agent reads it, with what its `{{ api }}` tags gave."""

    skill: str
    api: str  # the part of it that the tags gave
    shown: dict[str, ApiDetail]
    references: dict[str, bytes]


class ApiRenderer:
    """Chooses a start's symbols once, and shows the same ones for each of its candidates."""

    def __init__(
        self, sdk: Sdk, source: str, max_tokens: int, resources: Collection[str], choice: ApiChoice | ApiPreferences
    ) -> None:
        self._sdk = sdk
        self._resources = resources
        self._matches: dict[str, list[str]] = {}
        self.choice = choice if isinstance(choice, ApiChoice) else ApiChoice()
        if isinstance(choice, ApiPreferences) and sdk.symbols and (calls := template.api_calls(source)):
            self._choose(source, calls, max_tokens, choice)

    def render(self, source: str, sdk: Sdk, docstrings: Mapping[str, str]) -> Rendered:
        """Renders the template. `sdk` is the start's as a candidate leaves it."""
        calls = template.api_calls(source)
        successors = _successors(self._sdk, sdk) if calls else {}
        plans = {call: self._plan(call, calls) for call in calls}
        texts: dict[ApiCall, str] = {}
        shown: dict[str, ApiDetail] = {}
        for call, plan in plans.items():
            entries = []
            for old, name, how in self._in_candidate(plan, successors, with_new=not call.patterns):
                detail = poorer(how.detail, call.detail)
                shown[name] = min(detail, shown.get(name, detail), key=API_DETAILS.index)
                signature = _signature(self._sdk.symbols[old], sdk.symbols[name], how)
                with_tips = how.tips and call.detail == "full"
                entries.append(
                    render_entry(sdk.symbols[name], signature, docstrings[name], detail, with_tips=with_tips)
                )
            texts[call] = "\n\n".join(entries)
        references = {}
        open_ended = [call for call in calls if not call.patterns]
        is_partial = self.choice.shown is not None if open_ended else bool(set(self._scope).difference(*plans.values()))
        if calls and is_partial:
            last = (open_ended or calls)[-1]
            texts[last] = f"{texts[last]}\n\n{self._references.pointer}".lstrip()
            references = self._references.files(self._changed(sdk, docstrings, successors))
        return Rendered(template.render(source, texts.__getitem__), "\n\n".join(texts.values()), shown, references)

    def _choose(self, source: str, calls: Sequence[ApiCall], max_tokens: int, preferences: ApiPreferences) -> None:
        sdk = self._sdk
        used = api_choice.usage(sdk, preferences.training)
        self.choice = scope = api_choice.choose_scope(sdk, preferences, used)
        details = [call.detail for call in calls if not call.patterns]
        if not details:
            return
        detail, names = min(details, key=API_DETAILS.index), list(self._plan(ApiCall(), calls))
        docstrings = {name: symbol.docstring for name, symbol in sdk.symbols.items()}

        def fits_the_cap() -> bool:
            return count_tokens(self.render(source, sdk, docstrings).skill) <= max_tokens

        # What fits the cap stays whole, or a skill that grew in a run would lose the API that it was measured with.
        if api_choice.fits(sdk, names, detail, 2 * max_tokens) and fits_the_cap():
            return
        if api_choice.fits(sdk, names, detail, int(api_choice.SHARES[0] * max_tokens)):
            return  # it is the skill's own text that is too long
        for share, tips in product(api_choice.SHARES, (True, False)):
            tokens = int(share * max_tokens) // len(details)
            shown = api_choice.choose_shown(sdk, names, used, preferences.training, detail, tokens, tips=tips)
            self.choice = scope.model_copy(update={"shown": shown})
            if fits_the_cap():
                return

    @cached_property
    def _scope(self) -> list[str]:
        return self.choice.scope(self._sdk)

    @cached_property
    def _references(self) -> ApiPages:
        return ApiPages(self._sdk, self._scope, self._resources)

    def _plan(self, call: ApiCall, calls: Sequence[ApiCall]) -> dict[str, ShownSymbol]:
        """The symbols that one tag shows, by the start's names. A tag with no names leaves out what the others name."""
        whole = ShownSymbol()
        if call.patterns:
            return {name: whole for pattern in call.patterns for name in self._matching(pattern)}
        named = {name for other in calls for pattern in other.patterns for name in self._matching(pattern)}
        shown = self.choice.shown
        names = (name for name in self._scope if name not in named)
        return dict.fromkeys(names, whole) if shown is None else {name: shown[name] for name in names if name in shown}

    def _matching(self, pattern: str) -> list[str]:
        if pattern not in self._matches:
            found = matching(self._sdk, pattern)
            if not found and self._sdk.packages:
                raise template.ApiCallError(no_match(self._sdk, pattern), pattern)
            # A glob keeps to the scope, unless all that it matches is outside.
            scope = set(self._scope)
            self._matches[pattern] = [name for name in found if name in scope] or found
        return self._matches[pattern]

    def _in_candidate(
        self, plan: Mapping[str, ShownSymbol], successors: Mapping[str, list[str]], *, with_new: bool
    ) -> list[tuple[str, str, ShownSymbol]]:
        """Each entry's name in the start, its name now, and how it is shown."""
        entries = []
        for old in dict.fromkeys([*plan, *successors]):
            own, *new = successors.get(old, [old])
            if own and old in plan:
                entries.append((old, own, plan[old]))
            entries += [(old, name, ShownSymbol() if self.choice.shown is None else _NEW) for name in new if with_new]
        return entries

    def _changed(
        self, sdk: Sdk, docstrings: Mapping[str, str], successors: Mapping[str, list[str]]
    ) -> dict[str, list[tuple[Symbol, str]]]:
        edited = {
            name: [name]
            for name, symbol in self._sdk.symbols.items()
            if name not in successors
            and (docstrings[name] != symbol.docstring or sdk.symbols[name].signature != symbol.signature)
        }
        return {
            old: [(sdk.symbols[n], docstrings[n]) for n in now if n] for old, now in (edited | dict(successors)).items()
        }


def _successors(start: Sdk, revised: Sdk) -> dict[str, list[str]]:
    """Where names differ: a start's symbol's name now, or "" if it is gone, and then those added after it."""
    if revised is start or start.symbols.keys() == revised.symbols.keys() or not start.symbols:
        return {}
    old_names = list(start.symbols)
    places = {name: place for place, name in enumerate(old_names)}
    found = {name: [""] for name in old_names if name not in revised.symbols}
    place = -1
    for name in revised.symbols:
        if name in places:
            place = places[name]
        elif place + 1 < len(old_names) and found.get(old_names[place + 1]) == [""]:
            place += 1
            found[old_names[place]] = [name]  # a renamed symbol keeps its place
        else:
            before = old_names[max(place, 0)]
            found.setdefault(before, [before]).append(name)
    return found


def _signature(before: Symbol, symbol: Symbol, how: ShownSymbol) -> str:
    """The signature to show. A short one still has what an edit changed."""
    changed = [parameter for parameter in symbol.parameters if parameter not in before.parameters]
    if how.left_out is None or (symbol.signature != before.signature and not changed):
        return symbol.signature
    return short_signature(symbol, set(how.left_out) - {parameter.name for parameter in changed}, changed)
