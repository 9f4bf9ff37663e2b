"""Screens an edit that the agent would not see, by running the code that it has already written."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from skilltune.rollout import Job
from skilltune.search.history import PastRollout
from skilltune.search.state import SearchState
from skilltune.skill import Candidate, Edit
from skilltune.store import Rollout


class Replayed(NamedTuple):
    """What an edit does to the programs that the agent has written."""

    changed: list[PastRollout]
    before: list[float]  # the score of every program that was replayed
    after: list[float]
    of_all: int  # the programs that they were chosen from
    is_undecided: bool  # one that the edit should cure has no score, as when it goes on to call the sandbox's model

    @property
    def gains(self) -> list[float]:
        return [new - old for old, new in zip(self.before, self.after, strict=True)]

    @property
    def gain(self) -> float:
        """The gain in the mean score, if those that were not replayed do not change."""
        return sum(self.gains) / max(self.of_all, 1)

    @property
    def deviation(self) -> float:
        """Of that gain, since other tasks would have given another count."""
        return math.hypot(*self.gains) / max(self.of_all, 1)

    @property
    def detail(self) -> str:
        fixed, broken = sum(gain > 0 for gain in self.gains), sum(gain < 0 for gain in self.gains)
        return f"replaying {len(self.gains)} of the agent's programs fixes {fixed} and breaks {broken}"


def can_replay(state: SearchState, base: Candidate, candidate: Candidate, edit: Edit) -> bool:
    """Whether replays can judge the edit: it must not change what the agent would write.

    A new error message could, and so could a docstring, for an agent that calls help().
    """
    recorded = state.history.latest(base).values()
    if not all(rollout.replayable for _, rollout in recorded):
        return False
    # What only accepts more may lengthen a signature in the skill, but it is made for the code as it is.
    if edit.only_accepts_more:
        return True
    if candidate.skill != base.skill or edit.shows_outside_skill:
        return False
    return not (edit.docstring_changes and any(rollout.reads_docstrings for _, rollout in recorded))


def replay(state: SearchState, base: Candidate, candidate: Candidate, edit: Edit) -> Replayed:
    """Runs the agent's programs under the edit. Passes are among them, so it is as fair as their rollouts were."""
    programs = state.history.programs(base)

    def replayed_under(version: Candidate, some: Sequence[PastRollout]) -> list[Rollout]:
        return state.executor.replay([(Job(version, state.history.tasks[task]), old) for task, _, old in some])

    # First those that it should cure, then those that it could break.
    chosen = sorted(programs, key=lambda each: (each.rollout.task not in edit.concerns, not each.rollout.score))
    chosen = chosen[: state.settings.most_replays]
    changed, before, after, is_undecided = [], [], [], False
    for program, new in zip(chosen, replayed_under(candidate, chosen), strict=True):
        old = program.rollout
        gain = (new.score or 0) - (old.score or 0)
        # An agent that recovered from an error would have gone on differently without it.
        recovered = gain < 0 and old.quality.errors and len(old.code) > 1
        is_undecided |= new.score is None and old.task in edit.concerns
        if new.score is None or recovered:
            continue
        if not gain or replayed_under(base, [program])[0].score == old.score:
            before.append(old.score or 0)
            after.append(new.score)
            if gain or new.problem != old.problem:
                changed.append(PastRollout(program.task, program.edits | {edit.id}, new))
    return Replayed(changed, before, after, len(programs), is_undecided)
