"""Checks that each model can be paid for, that it answers, and that a grader's model grades sensibly."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

from skilltune.execution.costs import MinimumBudget
from skilltune.execution.meter import amounts
from skilltune.execution.progress import Progress
from skilltune.graders import Grader
from skilltune.models import Model, is_handed_off
from skilltune.models.retrying import PROBE, RetryingModel
from skilltune.rollout import Job
from skilltune.run.context import RunContext
from skilltune.skill import Candidate
from skilltune.tasks import Task
from skilltune.workspace import Workspace

Models = Mapping[tuple[str, str], RetryingModel]  # by section of the config, and name


def check_prices(workspace: Workspace, models: Models) -> None:
    for (section, name), model in models.items():
        if workspace.config.budget.dollars and model.prepare(PROBE).most.dollars is None:
            is_listed = section == "agent" and len(workspace.config.agent.model) > 1
            place = "its table in agent.model" if is_listed else f"[{section}]"
            raise workspace.problem(
                "budget.dollars",
                f"litellm has no price for {name}; limit tokens instead, or add "
                f"price = {{ prompt = 3, reply = 15, cached = 0.3, cache_write = 3.75 }} to {place}, "
                "with its dollars for a million tokens",
            )


def check_budget(models: Models, minimum: MinimumBudget) -> None:
    dearest = [minimum.guess.call, *(amounts(model.prepare(PROBE).most) for model in models.values())]
    call = {limit: max(each[limit] for each in dearest) for limit in minimum.guess.call}
    minimum.require(minimum.guess._replace(call=call), "even if every rollout is one short, quick turn")


def check_model(workspace: Workspace, section: str, name: str, model: Model, progress: Progress) -> None:
    if is_handed_off(name):  # a probe would use up a worker
        progress.say(f"The {section.removesuffix('.model')}'s model is the hand-off, which `skilltune handoff` serves.")
        return
    progress.begin(f"Checking the {section.removesuffix('.model')}'s model")
    reply = model.complete(PROBE)
    if reply.cut_short and not reply.text.strip():
        raise workspace.problem(f"{section}.max_reply_tokens", f"{name} spends it all on reasoning; raise or remove it")
    progress.say(f"The {section.removesuffix('.model')}'s model, {name}, answers.")


def check_graders(context: RunContext, candidate: Candidate) -> None:
    """Tries the model of each grader that has one, on each of its tasks."""
    suite, runner, progress = context.suite, context.runner, context.progress

    def check(grader: Grader, task: Task) -> None:
        if problem := grader.try_model(Job(candidate, task)):
            raise suite.problem(task, problem)

    graders = [runner.graders.of(task) for task in suite.tasks]
    for grader in dict.fromkeys(grader for grader in graders if grader.model_section):
        tasks = [task for task, its in zip(suite.tasks, graders, strict=True) if its is grader]
        progress.begin(f"Checking the {grader.model_section}", len(tasks))
        pool = ThreadPoolExecutor(context.config.agent.concurrency)
        try:
            for _ in pool.map(check, repeat(grader), tasks):
                progress.advance()
        except KeyboardInterrupt:
            context.meter.stop("interrupted")
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        progress.say(grader.model_note(tasks))
