"""Screens an edit that the agent would not see, by running the code that it has already written."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from skilltune.rollout.rollout import Job
from skilltune.search.evidence import Recorded
from skilltune.search.state import State
from skilltune.skill import Candidate, Edit
from skilltune.store import Rollout

MOST_REPLAYS = 120


class Replayed(NamedTuple):
    changed: list[Recorded]
    gains: list[float]  # of every program that was replayed
    of_all: int  # the programs that they were chosen from
    undecided: bool  # one that the edit should cure has no score, as when it goes on to call the sandbox's model

    @property
    def gain(self) -> float:
        """On the mean score, if those that were not replayed do not change."""
        return sum(self.gains) / max(self.of_all, 1)

    @property
    def deviation(self) -> float:
        """Other tasks would have given another count."""
        return math.hypot(*self.gains) / max(self.of_all, 1)

    @property
    def detail(self) -> str:
        fixed, broken = sum(gain > 0 for gain in self.gains), sum(gain < 0 for gain in self.gains)
        return f"replaying {len(self.gains)} of the agent's programs fixes {fixed} and breaks {broken}"


def can_replay(state: State, beneath: Candidate, candidate: Candidate, edit: Edit) -> bool:
    """A new error message, or a docstring for an agent that calls help(), could change what it writes next."""
    recorded = state.evidence.latest(beneath).values()
    if not all(rollout.replayable for _, rollout in recorded):
        return False
    # What only accepts more may lengthen a signature in the skill, but it is made for the code as it is.
    if edit.only_accepts_more:
        return True
    if candidate.skill != beneath.skill or edit.shows_outside_skill:
        return False
    return not (edit.docstring_changes and any(rollout.reads_docstrings for _, rollout in recorded))


def replay(state: State, beneath: Candidate, candidate: Candidate, edit: Edit) -> Replayed:
    """Passes are replayed as well as failures, so the result is as fair as the rollouts that it repeats."""
    programs = state.evidence.programs(beneath)

    def replayed_under(version: Candidate, some: Sequence[Recorded]) -> list[Rollout]:
        return state.executor.replay([(Job(version, state.evidence.tasks[task]), old) for task, _, old in some])

    # First those that it should cure, then those that it could break.
    chosen = sorted(programs, key=lambda each: (each.rollout.task not in edit.concerns, not each.rollout.score))
    changed, gains, undecided = [], [], False
    for program, new in zip(chosen, replayed_under(candidate, chosen[:MOST_REPLAYS]), strict=False):
        old = program.rollout
        gain = (new.score or 0) - (old.score or 0)
        # An agent that recovered from an error would have gone on differently without it.
        recovered = gain < 0 and old.quality.errors and len(old.code) > 1
        undecided |= new.score is None and old.task in edit.concerns
        if new.score is None or recovered:
            continue
        if not gain or replayed_under(beneath, [program])[0].score == old.score:
            gains.append(gain)
            if gain or new.problem != old.problem:
                changed.append(Recorded(program.task, program.edits | {edit.id}, new))
    return Replayed(changed, gains, len(programs), undecided)
