"""Checks a candidate's SDK in the sandbox, with no model."""

import re
from pathlib import Path

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.environment.pytest_settings import pytest_code
from skilltune.skill import Candidate

# A namespace has no file, and a single module no path.
_WHERE = "(lambda m: m.__file__ or list(m.__path__)[0])(__import__('importlib').import_module({name!r}))"


def import_problem(environment: CandidateEnvironment, candidate: Candidate) -> str | None:
    """Why the agent would not get this candidate's SDK, if it would not."""
    with environment.session(candidate) as session:
        for name in environment.start.sdk.module_names:
            execution = session.run(_WHERE.format(name=name))
            if execution.error:
                return f"importing {name} raises {execution.error.summary}"
            if not Path(str(execution.answer)).is_relative_to(environment.files.sdk_folder(candidate)):
                return f"`import {name}` finds another copy, at {execution.answer}"
    return None


def tests_problem(environment: CandidateEnvironment, candidate: Candidate) -> str | None:
    if not environment.tests:
        return None
    root = environment.tests_root
    with environment.session(candidate, policy=environment.tests_policy(candidate)) as session:
        execution = session.run(pytest_code(environment.tests, root))
    if execution.error:
        return f"the SDK's tests cannot run: {execution.error.summary}"
    if execution.answer != 0:
        lines = execution.output.strip().splitlines() or [f"pytest exited with {execution.answer}"]
        if refusal := re.search(r"error: (unrecognized arguments: .*)", execution.output):
            return f"pytest lacks a plugin that the SDK's settings need: {refusal[1]}"
        first_failure = next((line for line in lines if line.startswith(("FAILED", "ERROR"))), lines[-1])
        # An error in collecting is summarised without its cause.
        cause = next((line[1:].strip() for line in reversed(lines) if line.startswith("E  ")), "")
        summary = re.sub(r"(?<= )(\.\./?)+", "", first_failure.replace(f"{root}/", ""))
        return f"the SDK's tests fail: {summary}{f' - {cause}' if cause and ' - ' not in summary else ''}"
    return None
