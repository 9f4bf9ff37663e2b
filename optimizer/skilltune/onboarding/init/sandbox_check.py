"""Tries a new workspace in the sandbox, so that its config promises nothing that `doctor` would refuse."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from skilltune.checks.sdk_checks import import_problem, tests_problem
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import SkilltuneError
from skilltune.sandbox import Policy
from skilltune.skill import Candidate
from skilltune.workspace import Workspace

TEST_SECONDS = 60


class SandboxCheck(NamedTuple):
    """What kept the SDK or its tests from working in the sandbox, if anything did."""

    problem: str | None = None  # with the SDK itself
    why_no_tests: str | None = None


class _QuickTestEnvironment(CandidateEnvironment):
    def tests_policy(self, candidate: Candidate) -> Policy:
        policy = super().tests_policy(candidate)
        return policy.model_copy(update={"limits": policy.limits.model_copy(update={"seconds": TEST_SECONDS})})


def try_in_sandbox(root: Path, tests: str | None) -> SandboxCheck:
    """Imports the SDK and runs its tests. The config on disk names none yet, so it still works if this is cut short."""
    workspace = Workspace(root)
    sdk = workspace.config.sdk and workspace.config.sdk.model_copy(update={"tests": tests})
    workspace.config = workspace.config.model_copy(update={"sdk": sdk})
    untried = "they could not be tried"
    try:
        with closing(_QuickTestEnvironment(workspace)) as environment:
            if problem := import_problem(environment, environment.start.candidate):
                return SandboxCheck(f"In the sandbox, {problem}. Build it, or install what it needs.", untried)
            problem = tests_problem(environment, environment.start.candidate)
    except SkilltuneError as error:
        return SandboxCheck(f"The sandbox could not be tried: {error}", untried)
    if problem and "cannot run: Timeout" in problem:
        problem = f"they take over {TEST_SECONDS} s, and would run for each edit; name a quicker folder or file"
    return SandboxCheck(why_no_tests=problem)
