"""What must hold before anything is spent."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

from skilltune.agents import Agent
from skilltune.checks.sdk_checks import import_problem, tests_problem
from skilltune.checks.task_checks import task_problem
from skilltune.checks.vetting import EditChecker
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.execution.costs import MinimumBudget
from skilltune.execution.meter import Meter, amounts
from skilltune.execution.progress import Progress
from skilltune.graders import Grader, Graders
from skilltune.lint import check_skill
from skilltune.models import TOKENIZER, Model
from skilltune.models.retrying import PROBE, RetryingModel
from skilltune.rollout import Job, RolloutRunner
from skilltune.run.differences import listed
from skilltune.run.suite import Suite
from skilltune.sandbox import check_confinement
from skilltune.skill import Candidate
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.tasks import Task
from skilltune.workspace import Repository, Workspace

Models = Mapping[tuple[str, str], RetryingModel]  # by section of the config, and name


def check_sandbox(
    workspace: Workspace,
    environment: CandidateEnvironment,
    progress: Progress,
    rival: Candidate | None = None,
    *,
    agent: Agent | None = None,
) -> None:
    progress.begin("Checking the sandbox")
    with environment.services.checked(environment.policy(environment.start.candidate)) as policy:
        check_confinement(environment.sandbox, policy)
    progress.say(f"The sandbox ({environment.sandbox.name}) keeps out the network, secrets and answer keys.")
    has_gateway = workspace.config.sandbox.model or (agent and agent.uses_gateway)
    if reached := [*environment.services.addresses, *(["its model's gateway"] if has_gateway else [])]:
        progress.say(f"It connects to {', '.join(reached)}, and to nothing else.")
    if problem := import_problem(environment, environment.start.candidate):
        hint = "are its dependencies in sandbox.python?"
        if behind := environment.copier.left_out:
            hint += f" If it needs one of the files that were left out, name that in sandbox.read: {listed(behind)}"
        raise workspace.problem("sdk.path", f"in the sandbox, {problem}; {hint}")
    if rival and rival.sdk_files and (problem := import_problem(environment, rival)):
        raise workspace.problem("sdk.path", f"in the sandbox, with the edits, {problem}")


def check_version(
    workspace: Workspace, environment: CandidateEnvironment, candidate: Candidate, progress: Progress
) -> None:
    start = environment.start
    _require_no_submodule_edit(workspace, candidate)
    progress.begin("Checking the SDK")
    if problem := tests_problem(environment, candidate):
        raise workspace.problem("sdk.tests", f"in the sandbox, {problem}")
    if start.sdk.packages:
        tested = ", and its tests pass" if environment.tests else ""
        progress.say(f"The agent imports the candidate's {', '.join(start.sdk.import_names)}{tested}.")
    for note in start.sdk.notes:
        progress.say(f"Note: {note}.")
    over = "; a run will cut it to fit" if candidate.tokens > start.max_tokens else ""
    progress.say(f"The skill has {candidate.tokens:,} of {start.max_tokens:,} tokens ({TOKENIZER}){over}.")
    _warn_of_what_will_not_publish(environment, candidate, progress)


def _require_no_submodule_edit(workspace: Workspace, candidate: Candidate) -> None:
    """It would otherwise fail only after the gate, when the edit is committed."""
    for submodule in filter(None, map(Repository(workspace.root).submodule_of, candidate.files)):
        cause = "this submodule has changed, and neither a commit nor a patch of the SDK can hold its files"
        raise InputError(f"{cause}; commit it first, or measure it with `eval --against`", file=submodule)


def _warn_of_what_will_not_publish(environment: CandidateEnvironment, candidate: Candidate, progress: Progress) -> None:
    """Better known before the night than after it."""
    start = environment.version_of(candidate)
    if behind := environment.copier.left_out:
        progress.say(f"Left out, since they are hidden, ignored by git or outside the repository: {listed(behind)}.")
    name = read_frontmatter(candidate.skill).name or ""
    problems = check_skill(
        candidate.skill, folder_name=name, companions=candidate.companions, sdk=start.sdk, max_tokens=candidate.tokens
    )
    if errors := [problem for problem in problems if problem.severity == "error" and not problem.fixable]:
        progress.say(f"`publish` will refuse this skill until it passes `lint`: {errors[0].message}.")


def check_users_checks(workspace: Workspace, checker: EditChecker, candidate: Candidate, progress: Progress) -> None:
    if commands := checker.user_checks.commands:
        progress.begin("Running sdk.checks")
        if problem := checker.user_checks.problem(candidate):
            raise workspace.problem("sdk.checks", f"in the sandbox, {problem}")
        progress.say(f"The SDK passes {', '.join(f'`{command}`' for command in commands)}.")


def check_refusals(suite: Suite, runner: RolloutRunner) -> None:
    for task in suite.tasks:
        if cause := runner.refusal(task):
            raise suite.problem(task, cause)


def check_graders(suite: Suite, runner: RolloutRunner, candidate: Candidate, meter: Meter, progress: Progress) -> None:
    """Tries the model of each grader that has one, on each of its tasks."""

    def check(grader: Grader, task: Task) -> None:
        if problem := grader.try_model(Job(candidate, task)):
            raise suite.problem(task, problem)

    graders = [runner.graders.of(task) for task in suite.tasks]
    for grader in dict.fromkeys(grader for grader in graders if grader.model_section):
        tasks = [task for task, its in zip(suite.tasks, graders, strict=True) if its is grader]
        progress.begin(f"Checking the {grader.model_section}", len(tasks))
        pool = ThreadPoolExecutor(runner.environment.workspace.config.agent.concurrency)
        try:
            for _ in pool.map(check, repeat(grader), tasks):
                progress.advance()
        except KeyboardInterrupt:
            meter.stop("interrupted")
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        progress.say(grader.model_note(tasks))


def check_tasks(suite: Suite, graders: Graders, candidate: Candidate, progress: Progress) -> None:
    progress.begin("Checking the tasks", len(suite.tasks))
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        problems = pool.map(lambda task: task_problem(graders, candidate, task), suite.tasks)
        for task, problem in zip(suite.tasks, problems, strict=True):
            if problem:
                raise suite.problem(task, problem)
            progress.advance()
    finally:
        pool.shutdown(cancel_futures=True)
    train, val, test = (len(suite.split(name)) for name in ("train", "val", "test"))
    solved = sum(bool(task.solution) for task in suite.tasks)
    progress.say(
        f"{len(suite.tasks)} tasks: {train} training, {val} validation, {test} sealed. "
        f"{f'All {solved} solutions pass' if solved else 'None has a solution to check'}, and an empty answer fails."
    )
    if requests := sum(task.is_request for task in suite.tasks):
        progress.say(f"{requests} of them are requests that are scored only on whether the skill is loaded.")
    if gain := suite.confirmable_gain:
        progress.say(f"The gate will confirm a true gain of {gain * 100:.0f} points four times in five.")


def check_prices(workspace: Workspace, models: Models) -> None:
    for (section, name), model in models.items():
        if workspace.config.budget.dollars and model.prepare(PROBE).most.dollars is None:
            is_listed = section == "agent" and len(workspace.config.agent.model) > 1
            place = "its table in agent.model" if is_listed else f"[{section}]"
            raise workspace.problem(
                "budget.dollars",
                f"litellm has no price for {name}; limit tokens instead, or add "
                f"price = {{ prompt = 3, reply = 15 }} to {place}, with its dollars for a million tokens",
            )


def check_budget(models: Models, needs: MinimumBudget) -> None:
    dearest = [needs.guess.call, *(amounts(model.prepare(PROBE).most) for model in models.values())]
    call = {limit: max(each[limit] for each in dearest) for limit in needs.guess.call}
    needs.require(needs.guess._replace(call=call), "even if every rollout is one short, quick turn")


def check_model(workspace: Workspace, section: str, name: str, model: Model, progress: Progress) -> None:
    progress.begin(f"Checking the {section.removesuffix('.model')}'s model")
    reply = model.complete(PROBE)
    if reply.cut_short and not reply.text.strip():
        raise workspace.problem(f"{section}.max_reply_tokens", f"{name} spends it all on reasoning; raise or remove it")
    progress.say(f"The {section.removesuffix('.model')}'s model, {name}, answers.")
