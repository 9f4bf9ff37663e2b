"""Screens an edit that the agent would not see, by running the code that it has already written."""

from typing import NamedTuple

from skilltune.evaluation import Job
from skilltune.sdk.transforms import AcceptOneOrMany, AliasKeyword, AliasName, Export, GiveDefault, PointTo
from skilltune.search.state import State
from skilltune.skill import Candidate, Edit
from skilltune.store import Rollout

MOST_REPLAYS = 120


class Replayed(NamedTuple):
    rollouts: list[tuple[frozenset[str], Rollout]]  # each with the edits that it has in effect been run under
    fixed: int
    broken: int
    gain: float

    @property
    def detail(self) -> str:
        return f"replaying the agent's code on {len(self.rollouts)} tasks fixes {self.fixed} and breaks {self.broken}"


def can_replay(state: State, beneath: Candidate, candidate: Candidate, edit: Edit) -> bool:
    """A new error message, or a docstring for an agent that calls help(), could change what it writes next."""
    # What only accepts more may lengthen a signature in the skill, but it is made for the code as it is.
    if all(
        isinstance(change, AliasKeyword | AcceptOneOrMany | GiveDefault | AliasName | Export) for change in edit.changes
    ):
        return True
    if candidate.skill != beneath.skill or any(isinstance(change, PointTo) for change in edit.changes):
        return False
    recorded = state.evidence.latest(beneath).values()
    return not (edit.touches_docstrings and any(rollout.reads_docstrings for _, rollout in recorded))


def replay(state: State, beneath: Candidate, candidate: Candidate, edit: Edit) -> Replayed:
    """Passes are replayed as well as failures, so the result is as fair as the rollouts that it repeats."""
    latest = state.evidence.latest(beneath)
    tasks = sorted(state.rng.permutation(list(latest)).tolist(), key=lambda t: latest[t][1].task not in edit.concerns)
    recorded = [latest[task] for task in tasks[:MOST_REPLAYS]]
    jobs = [(Job(candidate, state.evidence.tasks[task]), old) for task, (_, old) in zip(tasks, recorded, strict=False)]
    pairs = [
        (under | {edit.id}, new, new.score - (old.score or 0))
        for (under, old), new in zip(recorded, state.evaluator.replay(jobs), strict=True)
        if new.score is not None
    ]
    gains = [gain for _, _, gain in pairs]
    return Replayed([pair[:2] for pair in pairs], sum(g > 0 for g in gains), sum(g < 0 for g in gains), sum(gains))
