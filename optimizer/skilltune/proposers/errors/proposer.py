"""Ranks wrong guesses by the tasks that they cost, and proposes the cheapest cure that has not been tried."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator

from skilltune.proposers.base import Brief, Case
from skilltune.proposers.errors.cures import advice, api_cure, signpost, skill_line
from skilltune.proposers.errors.guess import Guess
from skilltune.proposers.errors.reading import wrong_guesses
from skilltune.proposers.errors.spelling import closest_variant
from skilltune.proposers.loading import where_read
from skilltune.sdk import Sdk, as_note
from skilltune.sdk.transforms import ApiChange, describe
from skilltune.skill import AddBlock, Change, Edit, ExtendDocstring, Start
from skilltune.skill.revision import revised_sdk
from skilltune.workspace import Scope

HEADING = "## Pitfalls"
MOST_TOGETHER = 3
FEWEST_TASKS = 2  # a guess that one task alone made is not worth tokens


_Cure = tuple[tuple[Change, ...], str]  # with what it does


class _GuessProposer(ABC):
    name: str

    def __init__(self, start: Start) -> None:
        self._start = start

    def propose(self, brief: Brief) -> Edit | None:
        sdk = revised_sdk(self._start.sdk, brief.candidate.edits)
        made = {change for edit in brief.candidate.edits for change in edit.changes}
        costs = _rank(sdk, [*brief.failures, *brief.other_failures])
        costs = {guess: tasks for guess, tasks in costs.items() if api_cure(sdk, guess) not in made}
        tried = {verdict.edit.id for verdict in brief.verdicts if verdict.edit}
        aimed_at = {case.task.id for case in brief.failures}
        for guess, tasks in costs.items():
            if aimed_at.isdisjoint(tasks):
                continue
            for changes, what in self._cures(sdk, brief, guess, costs):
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
    def _cures(self, sdk: Sdk, brief: Brief, guess: Guess, costs: dict[Guess, list[str]]) -> Iterator[_Cure]: ...


class ApiCuresProposer(_GuessProposer):
    """Makes the guess right. That costs next to no tokens, and is screened by replay."""

    name = "errors:api"
    prior_success_rate = 0.45
    needs_failures = True
    is_free = True
    is_concurrent = False

    def _cures(self, sdk: Sdk, brief: Brief, guess: Guess, costs: dict[Guess, list[str]]) -> Iterator[_Cure]:
        if _is_attested(guess, costs) and (change := api_cure(sdk, guess)):
            yield (change,), describe(change)
            # Curing one mistake gains nothing where the same code goes on to make another.
            if len(together := _with_it(sdk, guess, costs, change)) > 1:
                yield together, "; ".join(map(describe, together))


class ErrorsProposer(_GuessProposer):
    """Tells the agent what is right: in an error, a docstring or the skill."""

    name = "errors"
    prior_success_rate = 0.45
    needs_failures = True
    is_free = False
    is_concurrent = False

    def __init__(self, start: Start, scope: Scope, *, agent_tries_again: bool) -> None:
        super().__init__(start)
        self._scope = scope
        self._agent_tries_again = agent_tries_again

    def propose(self, brief: Brief) -> Edit | None:
        return super().propose(where_read(brief))

    def _cures(self, sdk: Sdk, brief: Brief, guess: Guess, costs: dict[Guess, list[str]]) -> Iterator[_Cure]:
        scope = self._scope
        if len(costs[guess]) < FEWEST_TASKS:
            return
        if scope.signatures and self._agent_tries_again and (pointer := signpost(guess)):
            yield (pointer,), describe(pointer)
        if scope.docstrings and guess.about in sdk.symbols and (sentence := advice(sdk, guess)):
            note = ExtendDocstring(symbol=guess.about, text=as_note(sentence))
            if self._start.would_show(brief.candidate, note):
                yield (note,), f"Say in {guess.about}: {sentence.rstrip('.')}"
        if scope.skill and (line := skill_line(sdk, guess)):
            yield (AddBlock(text=f"- {line}", heading=HEADING),), f"Say in the skill: {line.rstrip('.')}"


def _rank(sdk: Sdk, failures: list[Case]) -> dict[Guess, list[str]]:
    """Each mistake with the tasks that made it, the dearest first. What it meant goes by a vote of those tasks."""
    votes: dict[Guess, Counter[Guess]] = defaultdict(Counter)
    tasks: dict[Guess, list[str]] = defaultdict(list)
    for case in failures:
        for guess in sorted(wrong_guesses(sdk, case)):
            mistake = guess._replace(right="", fits=False)
            votes[mistake][guess] += 1
            tasks[mistake] += [case.task.id] * (case.task.id not in tasks[mistake])
    ranked = {}
    for mistake in sorted(tasks, key=lambda mistake: -len(tasks[mistake])):
        guess = max(votes[mistake], key=lambda guess: (bool(guess.right), votes[mistake][guess]))
        # A default must be what every one of them wanted.
        ranked[mistake if guess.kind == "missing" and len(votes[mistake]) > 1 else guess] = tasks[mistake]
    return ranked


def _is_attested(guess: Guess, costs: dict[Guess, list[str]]) -> bool:
    """One task is too little to show that an unlike name means the same, or that a default suits everyone."""
    if len(costs[guess]) >= FEWEST_TASKS:
        return True
    if guess.kind in ("name", "keyword"):
        meant = guess.right.rpartition(".")[2]
        return bool({*guess.wrong.split("_")} & {*meant.split("_")} or closest_variant(guess.wrong, [meant]))
    return guess.kind != "missing"


def _with_it(sdk: Sdk, guess: Guess, costs: dict[Guess, list[str]], own: ApiChange) -> tuple[ApiChange, ...]:
    alongside = [other for other, tasks in costs.items() if 2 * len({*tasks} & {*costs[guess]}) >= len(costs[guess])]
    cures = [api_cure(sdk, other) for other in alongside if _is_attested(other, costs)]
    return tuple(sorted({own, *list(filter(None, cures))[:MOST_TOGETHER]}, key=describe))
