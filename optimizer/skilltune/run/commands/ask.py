"""One question to the workspace's agent, with nothing scored or stored."""

import time
from contextlib import suppress

from skilltune.agents import Attempt, Onlooker
from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.graders.base import OVERFLOWED
from skilltune.run.context import RunContext
from skilltune.run.preflight.checks import check_sandbox
from skilltune.run.suite import Suite
from skilltune.store.eval_records import Answer
from skilltune.workspace import Workspace


class _AnySuite(Suite):
    """The tasks only choose what the skill shows of a large SDK, so a broken suite is as good as an empty one."""

    def __init__(self, workspace: Workspace) -> None:
        self.tasks = []
        with suppress(InputError):
            super().__init__(workspace)


def ask(workspace: Workspace, progress: Progress, question: str, onlooker: Onlooker) -> Answer:
    with RunContext(workspace, _AnySuite(workspace), progress, budget=workspace.config.budget) as context:
        check_sandbox(workspace, context.environment, progress, agent=context.runner.agent)
        context.runner.open_models(())
        progress.pause()
        began = time.monotonic()
        try:
            attempt = context.runner.ask(question, onlooker)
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
            usage=attempt.usage,
            seconds=round(time.monotonic() - began, 1),
        )


def _problem(attempt: Attempt) -> str:
    if attempt.overflowed:
        return OVERFLOWED.problem
    if not (last := attempt.last):
        return "no code was run"
    return last.error.summary if last.error else "" if last.answered else "nothing was printed or submitted"
