"""Rollouts by a real agent in the real sandbox, with models that a test brings."""

from skilltune.execution.meter import Meter
from skilltune.execution.rollout_pool import RolloutPool
from skilltune.graders import Graders, GraderSetup
from skilltune.rollout import Job, RolloutRunner
from skilltune.workspace import Budget
from skilltune.workspace.config import AgentSection


def runner_of(environment, model=None, *, inner=None, judge=None, own=(), **agent):
    """`model` may be several, by name. `inner` is the sandbox's, and `agent` has keys in place of the project's."""
    workspace, by_name = environment.workspace, model if isinstance(model, dict) else {"openai/scripted": model}
    if agent or len(by_name) > 1:
        section = AgentSection(model=list(by_name), **{"max_turns": 1} | agent)
        workspace.config = workspace.config.model_copy(update={"agent": section})

    def open_model(section, settings):
        return by_name[settings.model] if section == "agent" else {"sandbox.model": inner, "judge": judge}[section]

    return RolloutRunner(environment, open_model, own=dict(own))


def rollout_of(runner, task, candidate=None):
    job = Job(candidate or runner.environment.start.candidate, task)
    return runner.roll_out(job, runner.models[0], "eval")


def run_jobs(runner, jobs, *, meter=None, concurrency=1, reported=None):
    """The rollouts of every model, in the order in which they ended."""
    reported = [] if reported is None else reported
    pool = RolloutPool(runner, meter or Meter(Budget()), lambda _, rollout: reported.append(rollout), concurrency)
    with pool.open():
        pool.submit([(job, model) for job in jobs for model in runner.models], "eval")()
    return reported


def graders_of(environment):
    return Graders(GraderSetup(environment))
