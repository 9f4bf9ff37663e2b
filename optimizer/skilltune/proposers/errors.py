"""Learns what agents expect of the SDK from their wrong guesses, with no model.

It ranks the guesses by the tasks that they cost or slowed, and proposes the cheapest fix that has not been tried.
"""

import json
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Self

from skilltune.proposers.base import Brief, Case, ConfiguredProposer, ProposerSetup
from skilltune.proposers.wrong_guesses import Guess, closest_variant, wrong_guesses
from skilltune.sdk import Sdk, as_note
from skilltune.sdk.transforms import (
    AcceptOneOrMany,
    AliasKeyword,
    AliasName,
    ApiChange,
    Export,
    PointTo,
    describe_change,
)
from skilltune.skill import AddBlock, Change, Edit, ExtendDocstring, Start, revised_sdk
from skilltune.workspace import Scope

HEADING = "## Pitfalls"
MOST_TOGETHER = 3
FEWEST_TASKS = 2  # a guess that one task alone made is not worth tokens


_Fix = tuple[tuple[Change, ...], str]  # with what it does

MOST_KEYWORDS_LISTED = 8

_LAZY = ("generator", "map", "filter", "zip")
_HANDLINGS = {
    "[]": "cannot be indexed that way",
    "()": "is not to be called",
    "len": "has no length",
    "for": "is not iterable",
}


class _GuessProposer(ConfiguredProposer):
    """Proposes the first untried fix for the dearest wrong guess. Subclasses say what the fixes are."""

    prior_success_rate = 0.45

    def __init__(self, start: Start) -> None:
        self._start = start

    def propose(self, brief: Brief) -> Edit | None:
        sdk = revised_sdk(self._start.sdk, brief.candidate.edits)
        made = {change for edit in brief.candidate.edits for change in edit.changes}
        costs = _rank(sdk, [*brief.failures, *brief.other_failures, *brief.wasteful])
        costs = {guess: tasks for guess, tasks in costs.items() if made.isdisjoint(_api_fixes(sdk, guess))}
        tried, aimed_at = brief.tried, {case.task.id for case in (*brief.failures, *brief.wasteful)}
        for guess, tasks in costs.items():
            if aimed_at.isdisjoint(tasks):
                continue
            for changes, what in self._fixes(sdk, brief, guess, costs):
                edit = Edit(
                    changes=changes,
                    proposer=self.name,
                    reason=f"{what} (guessed wrong in {len(tasks)} training task{'s' * (len(tasks) > 1)})",
                    failures=tuple(tasks),
                    concerns=tuple(tasks),
                )
                if edit.id not in tried and made.isdisjoint(changes):
                    return edit
        return None

    @abstractmethod
    def _fixes(self, sdk: Sdk, brief: Brief, guess: Guess, costs: dict[Guess, list[str]]) -> Iterator[_Fix]: ...


class ApiErrorsProposer(_GuessProposer):
    """Makes the guess right. That costs next to no tokens, and is screened by replay."""

    name = "errors:api"
    is_free = True

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        return cls(setup.start) if setup.config.scope.signatures else None

    def _fixes(self, sdk: Sdk, brief: Brief, guess: Guess, costs: dict[Guess, list[str]]) -> Iterator[_Fix]:
        for change in _api_fixes(sdk, guess) if _is_attested(guess, costs) else ():
            yield (change,), describe_change(change)
            # Fixing one mistake gains nothing where the same code goes on to make another.
            if len(together := _with_related_fixes(sdk, guess, costs, change)) > 1:
                yield together, "; ".join(map(describe_change, together))


class ErrorsProposer(_GuessProposer):
    """Tells the agent what is right: in an error, a docstring or the skill."""

    name = "errors"

    def __init__(self, start: Start, scope: Scope, *, agent_tries_again: bool) -> None:
        super().__init__(start)
        self._scope = scope
        self._agent_tries_again = agent_tries_again

    @classmethod
    def from_config(cls, setup: ProposerSetup) -> Self | None:
        start, config = setup.start, setup.config
        return cls(start, config.scope, agent_tries_again=config.agent.max_turns > 1) if start.sdk.packages else None

    def propose(self, brief: Brief) -> Edit | None:
        return super().propose(brief.where_skill_was_read())

    def _fixes(self, sdk: Sdk, brief: Brief, guess: Guess, costs: dict[Guess, list[str]]) -> Iterator[_Fix]:
        scope = self._scope
        if len(costs[guess]) < FEWEST_TASKS:
            return
        if scope.signatures and self._agent_tries_again and (pointer := _pointer(guess)):
            yield (pointer,), describe_change(pointer)
        if scope.docstrings and guess.about in sdk.symbols and (sentence := _advice(sdk, guess)):
            note = ExtendDocstring(symbol=guess.about, text=as_note(sentence))
            if self._start.would_show(brief.candidate, note):
                yield (note,), f"Say in {guess.about}: {sentence.rstrip('.')}"
        if scope.skill and (line := _skill_line(sdk, guess)):
            yield (AddBlock(text=f"- {line}", heading=HEADING),), f"Say in the skill: {line.rstrip('.')}"


def _rank(sdk: Sdk, cases: list[Case]) -> dict[Guess, list[str]]:
    """Each mistake with the tasks that made it, the dearest first. What it meant goes by a vote of those tasks."""
    votes: dict[Guess, Counter[Guess]] = defaultdict(Counter)
    tasks: dict[Guess, list[str]] = defaultdict(list)
    for case in cases:
        for guess in sorted(wrong_guesses(sdk, case)):
            mistake = guess._replace(right="", fits=False, candidates=())
            votes[mistake][guess] += 1
            tasks[mistake] += [case.task.id] * (case.task.id not in tasks[mistake])
    ranked = {}
    for mistake in sorted(tasks, key=lambda mistake: -len(tasks[mistake])):
        guess = max(
            votes[mistake],
            key=lambda guess: (bool(guess.right), bool(guess.right or guess.candidates), votes[mistake][guess]),
        )
        ranked[guess] = tasks[mistake]
    return ranked


def _is_attested(guess: Guess, costs: dict[Guess, list[str]]) -> bool:
    """Whether enough tasks made the guess. One cannot show that an unlike name is meant, unless no other could be."""
    if len(costs[guess]) >= FEWEST_TASKS or guess.kind not in ("name", "keyword") or len(guess.candidates) == 1:
        return True
    meant = guess.right.rpartition(".")[2]
    return bool({*guess.wrong.split("_")} & {*meant.split("_")} or closest_variant(guess.wrong, [meant]))


def _with_related_fixes(sdk: Sdk, guess: Guess, costs: dict[Guess, list[str]], own: ApiChange) -> tuple[ApiChange, ...]:
    """A fix, with the likeliest for each other guess that most of the same tasks also made."""
    alongside = [other for other, tasks in costs.items() if 2 * len({*tasks} & {*costs[guess]}) >= len(costs[guess])]
    others = [other for other in alongside if other != guess and _is_attested(other, costs)]
    fixes = [fix for other in others for fix in _api_fixes(sdk, other)[:1]]
    return tuple(sorted({own, *fixes[: MOST_TOGETHER - 1]}, key=describe_change))


def _api_fixes(sdk: Sdk, guess: Guess) -> list[ApiChange]:
    """The changes after which the guess may be right, the likeliest first."""
    meanings = [guess, *(guess._replace(right=candidate, fits=True) for candidate in guess.candidates)]
    return list(dict.fromkeys(filter(None, (_api_fix(sdk, meaning) for meaning in meanings))))


def _api_fix(sdk: Sdk, guess: Guess) -> ApiChange | None:
    """A change after which the guess is right."""
    meant = sdk.symbols.get(guess.right)
    if guess.kind == "name" and meant:
        name = meant.name.rpartition(".")[2]
        if name == guess.wrong and meant.kind in ("function", "class") and guess.about not in sdk.symbols:
            return Export(symbol=meant.name, module=guess.about)
        if guess.fits and sdk.find(f"{guess.about}.{name}") == meant:
            return AliasName(symbol=meant.name, name=guess.wrong)
    if guess.kind == "keyword" and guess.right:
        return AliasKeyword(symbol=guess.about, parameter=guess.right, name=guess.wrong)
    if guess.kind == "shape":
        return AcceptOneOrMany(
            symbol=guess.about, parameter=guess.parameter, takes="one" if guess.right == "one" else "many"
        )
    return None


def _pointer(guess: Guess) -> PointTo | None:
    """An error that names the right call, for an agent that gets another turn."""
    return (
        PointTo(symbol=guess.right, guess=f"{guess.about}.{guess.wrong}")
        if guess.kind == "name" and guess.right
        else None
    )


def _advice(sdk: Sdk, guess: Guess) -> str | None:
    """A sentence about `guess.about`, for its docstring, or for the skill after its name."""
    match guess.kind:
        case "keyword" if guess.right:
            return f"Takes `{guess.right}=`, not `{guess.wrong}=`."
        case "keyword":
            names = [p.name for p in sdk.symbols[guess.about].parameters if not p.kind.startswith("variadic")]
            own = f"; it takes {', '.join(f'`{name}`' for name in names[:MOST_KEYWORDS_LISTED])}" if names else ""
            return f"Has no `{guess.wrong}=`{own}."
        case "missing":
            return f"Needs `{guess.parameter}`."
        case "shape":
            what = "one item, not a list" if guess.right == "one" else "a list, even of one item"
            return f"Takes `{guess.parameter}` as {what}."
        case "value":
            right, wrong = (json.dumps(text, ensure_ascii=False) for text in (guess.right, guess.wrong))
            return f"Spells `{guess.parameter}` as {right}, not {wrong}."
        case "result" if guess.right in _LAZY:
            return "Returns an iterator: wrap it in `list()` to index, count or print it."
        case "result" | "item":
            what = "a value of type" if guess.kind == "result" else "items of type"
            lack = _HANDLINGS.get(guess.wrong, f"has no `{guess.wrong}`")
            return f"Returns {what} `{guess.right}`, and such a value {lack}."
    return None


def _skill_line(sdk: Sdk, guess: Guess) -> str | None:
    """A line for the skill. It never has the wrong name in full, which lint refuses and a small model would copy."""
    if guess.kind == "import":
        module, _, name = guess.about.rpartition(".")
        statement = f"from {module} import {name}" if sdk.find(guess.about) else f"import {guess.about}"
        return f"Begin with `{statement}`."
    if guess.kind == "name":
        meant = sdk.symbols.get(guess.right)
        if meant and meant.name.endswith(f".{guess.wrong}"):
            return f"`{guess.wrong}` is the {meant.kind} `{meant.name}`, and is not in `{guess.about}`."
        return f"`{guess.about}` has no `{guess.wrong}`{f': use `{guess.right}`' if meant else ''}."
    sentence = _advice(sdk, guess)
    return sentence and f"`{guess.about}` {sentence[0].lower()}{sentence[1:]}"
