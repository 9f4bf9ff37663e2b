"""Stops a command when one cause, which no edit could cure, leaves a model's every rollout at zero."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from skilltune.errors import SkilltuneError
from skilltune.evaluation import parts_of
from skilltune.store import Rollout
from skilltune.tasks import Task

_REMEDIES = {
    "overflow": "use a model with a larger context, or lower skill.max_tokens or agent.max_turns",
    "timeout": "raise the limit on seconds, or mend what the agent waits for",
    "crash": "mend the agent's program; `skilltune ask` shows one attempt",
    "setup": "mend the tasks' setup",
}


class TotalFailureError(SkilltuneError):
    """Resuming would meet the same stored rollouts, so it ends a run for good."""


def require_a_chance(tasks: Sequence[Task], rollouts: Iterable[Rollout]) -> None:
    """Wrong answers and exceptions in the agent's code pass, however alike: curing those is what a skill is for."""
    attempted = {task.id for task in tasks if task.should_trigger is None} or {task.id for task in tasks}
    by_model = defaultdict(list)
    for part in (part for rollout in rollouts for part in parts_of(rollout).values()):
        if part.task in attempted and part.score is not None:
            by_model[part.model].append(part)
    for model, own in by_model.items():
        cause = _cause(own[0])
        if cause and all(not rollout.score and _cause(rollout) == cause for rollout in own):
            which = f"all {len(own)} rollouts" if own[1:] else "the only rollout"
            whose = f" with {model}" if len(by_model) > 1 else ""
            raise TotalFailureError(f"{which}{whose} scored zero for one cause: {own[0].problem}; {_REMEDIES[cause]}")


def _cause(rollout: Rollout) -> str | None:
    if rollout.status in ("overflow", "timeout"):
        return rollout.status
    if rollout.problem.startswith("its setup raised"):
        return "setup"
    # A program that got as far as running code of its own may have been led astray by the skill.
    return "crash" if rollout.problem.startswith("Exit: status") and not rollout.usage.tokens else None
