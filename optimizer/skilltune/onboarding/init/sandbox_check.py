"""Tries a new workspace in the sandbox, so that its config promises nothing that `doctor` would refuse."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from skilltune.checks.sdk_checks import first_complaint, import_problem, tests_problem
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import SkilltuneError
from skilltune.sandbox import Policy
from skilltune.skill import Candidate
from skilltune.workspace import Workspace

TEST_SECONDS = 60

_ASK_FOR_HELP = """\
import subprocess
tries = [
    subprocess.run([{name!r}, word], stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    for word in ("--help", "--version", "help")
]
submit("" if any(each.returncode == 0 for each in tries) else tries[0].stderr or tries[0].stdout or "it says nothing")
"""


class SandboxCheck(NamedTuple):
    """What kept the SDK or its tests from working in the sandbox, if anything did."""

    problem: str | None = None  # with the SDK itself
    why_no_tests: str | None = None


class _QuickTestEnvironment(CandidateEnvironment):
    def tests_policy(self, candidate: Candidate) -> Policy:
        policy = super().tests_policy(candidate)
        return policy.model_copy(update={"limits": policy.limits.model_copy(update={"seconds": TEST_SECONDS})})


def try_in_sandbox(root: Path, tests: str | None) -> SandboxCheck:
    """Tries the SDK, its tests and the programs. The config on disk names no tests yet, in case this is cut short."""
    workspace = Workspace(root)
    sdk = workspace.config.sdk and workspace.config.sdk.model_copy(update={"tests": tests})
    workspace.config = workspace.config.model_copy(update={"sdk": sdk})
    untried = "they could not be tried"
    try:
        with closing(_QuickTestEnvironment(workspace)) as environment:
            if problem := import_problem(environment, environment.start.candidate):
                return SandboxCheck(f"In the sandbox, {problem}. {_cure(problem, workspace)}", untried)
            if problem := _start_problem(environment):
                return SandboxCheck(f"In the sandbox, {problem}. Name any file that it needs in sandbox.read.", untried)
            problem = tests_problem(environment, environment.start.candidate)
    except SkilltuneError as error:
        return SandboxCheck(f"The sandbox could not be tried: {error}", untried)
    if problem and "cannot run: Timeout" in problem:
        problem = f"they take over {TEST_SECONDS} s, and would run for each edit; name a quicker folder or file"
    return SandboxCheck(why_no_tests=problem)


def _cure(problem: str, workspace: Workspace) -> str:
    if "PackageNotFoundError" not in problem:
        return "Build it, or install what it needs."
    python = shlex.quote(workspace.config.sandbox.python or str(workspace.sandbox_python))
    return f"It reads its own metadata, so install it: run `{python} -m pip install -e .`, or its like with uv."


def _start_problem(environment: CandidateEnvironment) -> str | None:
    """What the first program that gives neither its help nor its version says, if there is one."""
    for name in environment.workspace.config.sandbox.programs:
        with environment.session(environment.start.candidate) as session:
            execution = session.run(_ASK_FOR_HELP.format(name=name))
        if said := execution.error.summary if execution.error else str(execution.answer):
            return f"`{name} --help` fails: {first_complaint(said.splitlines())}"
    return None
