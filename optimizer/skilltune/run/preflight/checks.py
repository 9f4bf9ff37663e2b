"""Checks the sandbox, the SDK, the skill and the tasks. None of it calls a model."""

import os
from concurrent.futures import ThreadPoolExecutor

from skilltune.agents import Agent
from skilltune.checks.sdk_checks import import_problem, tests_problem
from skilltune.checks.task_checks import task_problem
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.execution.progress import Progress
from skilltune.lint import check_resources, check_skill, upload_refusals
from skilltune.models import TOKENIZER
from skilltune.printable import listed
from skilltune.run.context import RunContext
from skilltune.sandbox import check_confinement
from skilltune.skill import Candidate
from skilltune.skill.frontmatter import read_frontmatter
from skilltune.workspace import Repository, Workspace


def check_sandbox(
    workspace: Workspace,
    environment: CandidateEnvironment,
    progress: Progress,
    rival: Candidate | None = None,
    *,
    agent: Agent | None = None,
) -> None:
    """Checks that the sandbox confines code, and that the SDK imports in it."""
    progress.begin("Checking the sandbox")
    with environment.services.checked(environment.policy(environment.start.candidate)) as policy:
        check_confinement(environment.sandbox, policy)
    progress.say(f"The sandbox ({environment.sandbox.name}) keeps out the network, secrets and answer keys.")
    for note in environment.sandbox.notes:
        progress.say(f"Note: {note}")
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


def check_version(context: RunContext, candidate: Candidate) -> None:
    """Checks that the SDK passes its tests, and says what would keep the skill from being published."""
    workspace, environment, progress = context.workspace, context.environment, context.progress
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
    if environment.signatures_note:
        progress.say(environment.signatures_note)
    over = "; a run will cut it to fit" if candidate.tokens > start.max_tokens else ""
    progress.say(f"The skill has {candidate.tokens:,} of {start.max_tokens:,} tokens ({TOKENIZER}){over}.")
    _warn_of_what_will_not_publish(environment, candidate, progress)


def check_users_checks(context: RunContext, candidate: Candidate) -> None:
    """Runs `sdk.checks`, such as mypy and ruff."""
    if commands := context.checker.user_checks.commands:
        context.progress.begin("Running sdk.checks")
        if problem := context.checker.user_checks.problem(candidate):
            raise context.workspace.problem("sdk.checks", f"in the sandbox, {problem}")
        context.progress.say(f"The SDK passes {', '.join(f'`{command}`' for command in commands)}.")


def check_tasks(context: RunContext, candidate: Candidate) -> None:
    """Checks that each task's solution passes and that an empty answer fails."""
    suite, graders, progress = context.suite, context.runner.graders, context.progress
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
    if power := suite.gate_power:
        progress.say(power)
    if saving := suite.confirmable_saving:
        progress.say(
            f"The gate will confirm a true saving of {saving:.0%} of the effort four times in five, "
            "or far less often if the agent fails at random."
        )


def _require_no_submodule_edit(workspace: Workspace, candidate: Candidate) -> None:
    """Refuses an edit to a submodule, which would otherwise fail only after the gate, when it is committed."""
    for submodule in filter(None, map(Repository(workspace.root).submodule_of, candidate.files)):
        cause = "this submodule has changed, and neither a commit nor a patch of the SDK can hold its files"
        raise InputError(f"{cause}; commit it first, or measure it with `eval --against`", file=submodule)


def _warn_of_what_will_not_publish(environment: CandidateEnvironment, candidate: Candidate, progress: Progress) -> None:
    """Says what `publish` would refuse, which is better known before the night than after it."""
    start = environment.version_of(candidate)
    if behind := environment.copier.left_out:
        progress.say(f"Left out, since they are hidden, ignored by git or outside the repository: {listed(behind)}.")
    name = read_frontmatter(candidate.skill).name or ""
    problems = check_skill(
        candidate.skill, folder_name=name, resources=candidate.resources, sdk=start.sdk, max_tokens=candidate.tokens
    )
    files = environment.files.resource_files(candidate)
    problems += check_resources(candidate.skill, files, lambda path: files[path].read_bytes(), start.sdk)
    if errors := [problem for problem in problems if problem.severity == "error" and not problem.fixable]:
        place = f"{errors[0].file}: " if errors[0].file else ""
        progress.say(f"`publish` will refuse this skill until it passes `lint`: {place}{errors[0].message}.")
    if refusals := upload_refusals(candidate.skill):
        progress.say(f"Mend this before a run that you mean to publish: {'; '.join(refusals)}.")
