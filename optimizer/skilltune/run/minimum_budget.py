"""Guesses the least that a run will cost, before it has made a rollout."""

from collections.abc import Sequence
from statistics import fmean

from skilltune.agents.code_agent import INSTRUCTIONS
from skilltune.execution.costs import Cost, MinimumBudget
from skilltune.execution.meter import amounts
from skilltune.models import CostBounded, Message, Usage
from skilltune.run.suite import FEWEST_SEARCH_ROLLOUTS, Suite
from skilltune.search import DEFAULT_SEARCH
from skilltune.workspace import Workspace

QUICKEST_ROLLOUT_SECONDS = 0.5
CHARACTERS_A_TOKEN = 4  # in a skill that has been cut to fit


def guess_minimum_budget(
    workspace: Workspace,
    suite: Suite,
    models: Sequence[CostBounded],
    skill: str,
    *,
    searches: bool,
    final: int,
    seconds: float,
) -> MinimumBudget:
    """A low guess, so that no budget that might do is refused on it. `seconds` were taken by the checks."""
    prompt = sorted((task.prompt for task in suite.tasks), key=len)[len(suite.tasks) // 2]
    skill = skill[: CHARACTERS_A_TOKEN * workspace.config.skill.max_tokens]
    messages = [Message(role="system", content=INSTRUCTIONS + skill), Message(role="user", content=prompt)]
    calls = [model.prepare(messages) for model in models]
    # What a user's function spends is unknown until it has made some rollouts.
    least = [amounts(call.least) for call in calls] or [amounts(Usage())]
    most = [amounts(call.most) for call in calls] or least
    count = len(workspace.config.agent.models)
    each = {limit: fmean(own[limit] for own in least) for limit in least[0]}
    call = {limit: max(own[limit] for own in most) for limit in most[0]}
    hours = QUICKEST_ROLLOUT_SECONDS / (workspace.config.agent.concurrency * count) / 3600
    jobs = DEFAULT_SEARCH.tasks_to_measure(len(suite.split("train")), 0) + FEWEST_SEARCH_ROLLOUTS
    return MinimumBudget(
        workspace,
        search=count * jobs if searches else 0,
        final=final,
        guess=Cost({"rollouts": 1.0, "hours": hours, **each}, call),
        hours_to_begin=seconds / 3600,
        no_skill=count * sum(not task.is_request for task in suite.split("test")) if final else 0,
    )
