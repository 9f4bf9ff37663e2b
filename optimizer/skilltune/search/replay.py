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
    # An overflow is the model's, and a replay cannot meet it.
    usable = [task for task in state.rng.permutation(list(latest)).tolist() if latest[task][1].status != "overflow"]
    tasks = sorted(usable, key=lambda task: latest[task][1].task not in edit.concerns)[:MOST_REPLAYS]

    def replayed_under(version: Candidate, some: list[int]) -> dict[int, Rollout]:
        jobs = [(Job(version, state.evidence.tasks[task]), latest[task][1]) for task in some]
        return dict(zip(some, state.evaluator.replay(jobs), strict=True))

    old = {task: latest[task][1] for task in tasks}
    new = replayed_under(candidate, tasks)
    control = replayed_under(beneath, [task for task in tasks if new[task].score != old[task].score])
    gains = {}
    for task in tasks:
        gain = (new[task].score or 0) - (old[task].score or 0)
        is_the_edits = task not in control or control[task].score == old[task].score
        # An agent that recovered from an error would have gone on differently without it.
        recovered = gain < 0 and old[task].quality.errors and len(old[task].code) > 1
        if new[task].score is not None and is_the_edits and not recovered:
            gains[task] = gain
    return Replayed(
        [(latest[task][0] | {edit.id}, new[task]) for task in gains],
        fixed=sum(gain > 0 for gain in gains.values()),
        broken=sum(gain < 0 for gain in gains.values()),
        gain=sum(gains.values()),
    )
