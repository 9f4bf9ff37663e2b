import json
import re
from collections import Counter
from contextlib import closing

import pytest

from evals.sqlite_example.build import KINDS, TASKS_FILE, build_tasks
from skilltune.checks import sdk_checks
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.models import count_tokens
from skilltune.onboarding.init.from_example import write_example
from skilltune.rollout import Job
from skilltune.tasks import Task
from skilltune.workspace import Workspace
from tests.skilltune.support.rollouts import graders_of

TASKS = {task.id: task for task in map(Task.model_validate_json, TASKS_FILE.read_text().splitlines())}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    root = tmp_path_factory.mktemp("example").resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        write_example("sqlite-utils", root)
        with closing(CandidateEnvironment(Workspace(root))) as environment:
            yield environment


def graded(environment, task, code):
    return graders_of(environment).of(task).grade_code(Job(environment.start.candidate, task), code).grade


def test_the_committed_tasks_are_what_the_generator_writes():
    assert TASKS_FILE.read_bytes() == build_tasks()


def test_every_kind_is_in_every_split():
    assert Counter(task.split for task in TASKS.values()) == {"train": 72, "val": 28, "test": 32}
    assert len({(task.id.partition("-")[0], task.split) for task in TASKS.values()}) == 3 * len(KINDS)


def test_no_task_is_a_copy_and_no_guess_pays():
    assert len({task.prompt for task in TASKS.values()}) == len({task.solution for task in TASKS.values()}) == 132
    answers = Counter(json.dumps(task.expected) for task in TASKS.values() if not task.check)
    assert max(answers.values()) <= 2


def test_prompts_name_no_method_and_solutions_are_short():
    methods = re.compile(r"\b(get|insert|upsert|update|delete|count|query|execute|transform|lookup)\b|_where", re.I)
    assert [task.id for task in TASKS.values() if methods.search(task.prompt)] == []
    assert max(count_tokens(task.solution) for task in TASKS.values()) <= 64


def test_the_agent_gets_the_workspaces_copy_and_it_passes_the_tests(environment):
    assert sdk_checks.import_problem(environment, environment.start.candidate) is None
    assert environment.tests
    assert sdk_checks.tests_problem(environment, environment.start.candidate) is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_solution_passes(environment, kind):
    task = TASKS[f"{kind}-02"]
    assert graded(environment, task, task.solution).status == "passed"


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("sqlite_utils.Database({file}).execute({sql})", ""),
        ("sqlite_utils.Database(sqlite3.connect({file})).executescript({sql})", ""),
        ("sqlite3.connect({file}).executescript({sql})", "did not use sqlite_utils.Database"),
        ("sqlite_utils.Database({file}).conn.executescript({sql})", "used sqlite3.Connection.executescript"),
        ("sqlite_utils.Database({file}).execute({sql} + ' or 1')", "the check raised AssertionError: wrong rows"),
    ],
)
def test_any_way_through_the_library_passes_and_none_round_it(environment, code, problem):
    task = TASKS["delete-01"]
    file, table, key = re.search(r'\((".*")\)\ndb\["(\w+)"\]\.delete\((.*)\)', task.solution).groups()
    column = re.search(r"whose (\w+) is", task.prompt)[1]
    code = code.format(file=file, sql=repr(f"delete from {table} where {column} = {json.loads(key)!r}"))

    result = graded(environment, task, f"import sqlite3, sqlite_utils\n{code}")

    assert (result.status, result.problem[: len(problem) or None]) == ("failed" if problem else "passed", problem)
