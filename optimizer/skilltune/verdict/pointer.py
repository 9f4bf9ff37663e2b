"""Measures a pointer: one line in AGENTS.md or the like, for agents that pass over a skill which they must find."""

from skilltune.errors import BudgetSpentError
from skilltune.rollout import Job
from skilltune.skill import Candidate
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.store import Difference, Pointer
from skilltune.verdict.gate import judge_round
from skilltune.verdict.pairs import Matchup, PairedRollouts
from skilltune.verdict.rule import passes_gate


def with_pointer(candidate: Candidate) -> Candidate:
    """The same skill, and a line that sends the agent to it. It names no path, since each installer has its own."""
    about = read_frontmatter(candidate.skill)
    skill = f"`{about.name}` skill" if about.name else "installed skill"
    line = f"Use the {skill} before you start on any task that it covers. {about.description or ''}"
    return candidate.model_copy(update={"pointer": " ".join(line.split())})


def measure_pointer(matchup: Matchup, sealed: PairedRollouts, file: str) -> Pointer | None:
    """Runs the sealed tasks again with the line in `file`. It helps if it would pass a gate against the skill alone.

    Gives None if the budget ends first, or faults left nothing to compare with. Neither may cost the run its verdict.
    """
    if all(rollout.score is None for rollout in sealed.later):
        return None
    pointed = with_pointer(matchup.challenger)
    try:
        rollouts = matchup.evaluator.evaluate([Job(pointed, task) for task in sealed.tasks], "pointer")
    except BudgetSpentError:
        return None
    found = judge_round(matchup, PairedRollouts(sealed.tasks, sealed.later, rollouts))
    figures = {name: getattr(found, name) for name in (*Difference.model_fields, "effort", "triggering")}
    return Pointer(file=file, line=pointed.pointer, helps=passes_gate(found), **figures)
