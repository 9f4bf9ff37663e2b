"""One question to the workspace's agent, with nothing scored or stored."""

import time
from contextlib import suppress

from skilltune.agents import Attempt, Onlooker
from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.rollout.attempting import seated
from skilltune.rollout.scoring import OVERFLOW, describe
from skilltune.run.answer import Answer
from skilltune.run.checks import check_sandbox
from skilltune.run.context import RunContext
from skilltune.run.suite import Suite
from skilltune.tasks import Task
from skilltune.workspace import Workspace


class _AnySuite(Suite):
    """The tasks only choose what the skill shows of a large SDK, so a broken suite is as good as an empty one."""

    def __init__(self, workspace: Workspace) -> None:
        self.tasks = []
        with suppress(InputError):
            super().__init__(workspace)


def ask(workspace: Workspace, progress: Progress, question: str, onlooker: Onlooker) -> Answer:
    with RunContext(workspace, _AnySuite(workspace), progress, budget=workspace.config.budget) as context:
        environment, candidate = context.environment, context.start.candidate
        check_sandbox(workspace, environment, progress)
        agent = context.agent(onlooker)
        progress.pause()
        began = time.monotonic()
        account = environment.gateway.account(pays=True)
        try:
            with seated(environment, agent, candidate, Task.model_construct(id="", prompt=question), account) as seat:
                attempt = seat.attempt(context.start.sdk)
        except KeyboardInterrupt:
            context.meter.stop("interrupted")
            raise
        last = attempt.last
        answered = bool(last and last.answered and last.alive and not attempt.overflowed)
        return Answer(
            answered=answered,
            answer=last.answer if last and answered else None,
            problem=_problem(attempt),
            transcript=attempt.transcript,
            trace=attempt.trace,
            usage=attempt.usage + account.usage,
            seconds=round(time.monotonic() - began, 1),
        )


def _problem(attempt: Attempt) -> str:
    if attempt.overflowed:
        return OVERFLOW
    if not (last := attempt.last):
        return "no code was run"
    return describe(last.error) if last.error else "" if last.answered else "nothing was printed or submitted"
