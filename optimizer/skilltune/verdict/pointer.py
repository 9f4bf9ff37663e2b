"""Measures a pointer: one line in AGENTS.md or the like, for agents that pass over a skill which they must find."""

from skilltune.errors import BudgetSpentError
from skilltune.rollout import Job
from skilltune.skill.frontmatter import pointer_to
from skilltune.store import Difference, Pointer
from skilltune.verdict.gate import judge_round
from skilltune.verdict.pairs import Matchup, PairedRollouts
from skilltune.verdict.rule import passes_gate


def measure_pointer(matchup: Matchup, sealed: PairedRollouts, file: str) -> Pointer | None:
    """Runs the sealed tasks again with the line in `file`. It helps if it would pass a gate against the skill alone.

    Gives None if the budget ends first, or faults left nothing to compare with. Neither may cost the run its verdict.
    """
    if all(rollout.score is None for rollout in sealed.later):
        return None
    pointed = matchup.challenger.model_copy(update={"pointer": pointer_to(matchup.challenger.skill)})
    try:
        rollouts = matchup.evaluator.evaluate([Job(pointed, task) for task in sealed.tasks], "pointer")
    except BudgetSpentError:
        return None
    found = judge_round(matchup, PairedRollouts(sealed.tasks, sealed.later, rollouts))
    figures = {name: getattr(found, name) for name in (*Difference.model_fields, "effort", "triggering")}
    return Pointer(file=file, line=pointed.pointer, helps=passes_gate(found), **figures)
