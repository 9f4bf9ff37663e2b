"""Stops a command when one cause, which no edit could cure, leaves a model's every rollout at zero."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from skilltune.errors import SkilltuneError
from skilltune.rollout.mean import parts_of
from skilltune.store import Rollout
from skilltune.tasks import Task

_REMEDIES = {
    "overflow": "use a model with a larger context, or lower skill.max_tokens or agent.max_turns",
    "hang": "mend the agent's program, or raise its limit on seconds",
    "crash": "mend the agent's program; `skilltune ask` shows one attempt",
    "setup": "mend the tasks' setup",
}


class TotalFailureError(SkilltuneError):
    """Every rollout scored zero for one cause. It ends a run for good, since resuming would meet the same ones."""


def require_a_chance(tasks: Sequence[Task], rollouts: Iterable[Rollout]) -> None:
    """Raises if one such cause zeroed all of a model's rollouts.

    Wrong answers, and errors or timeouts of code that the model wrote, pass: curing those is what a skill is for.
    """
    attempted = {task.id for task in tasks if not task.is_request} or {task.id for task in tasks}
    by_model = defaultdict(list)
    for part in (part for rollout in rollouts for part in parts_of(rollout).values()):
        if part.task in attempted and part.score is not None:
            by_model[part.model].append(part)
    for model, own in by_model.items():
        are_alike = len({rollout.problem for rollout in own}) == 1
        cause = _cause(own[0], are_alike)
        if cause and all(not rollout.score and _cause(rollout, are_alike) == cause for rollout in own):
            which = f"all {len(own)} rollouts" if own[1:] else "the only rollout"
            whose = f" with {model}" if len(by_model) > 1 else ""
            raise TotalFailureError(f"{which}{whose} scored zero for one cause: {own[0].problem}; {_REMEDIES[cause]}")


def _cause(rollout: Rollout, are_alike: bool) -> str | None:
    if rollout.status == "overflow":
        return "overflow"
    if rollout.problem.startswith("its setup raised"):
        return "setup"
    was_not_asked = not rollout.usage.tokens
    if rollout.status == "timeout":
        return "hang" if was_not_asked and not rollout.code else None
    # A program that has heard from its model may have died of the model's code.
    is_its_own = was_not_asked or (are_alike and not rollout.code and not rollout.quality.missing_names)
    return "crash" if rollout.problem.startswith("Exit: status") and is_its_own else None
