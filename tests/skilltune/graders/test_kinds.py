"""What must hold of every grader, and that a new one needs nothing but its registration."""

import json
import re

import pytest

from skilltune import graders
from skilltune.checks.task_checks import task_problem
from skilltune.graders import GRADERS, Grader
from skilltune.models import ModelSettings, Reply, Usage
from skilltune.tasks import Task
from skilltune.user_function import UserFunction
from skilltune.workspace.config import TriggeringSection
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.rollouts import rollout_of, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

RIGHT, WRONG = fenced("print(3)"), fenced("print(4)")
# The fields that give a task to each grader, and a reply that passes it and one that fails.
SAMPLES = {
    "scorer": ({"expected": "three"}, RIGHT, WRONG),
    "expected": ({"expected": 3}, RIGHT, WRONG),
    "judge": ({"rubric": "Says three."}, RIGHT, WRONG),
    "trigger": ({"should_trigger": True}, "abacus", "none"),
    "check": ({"check": "assert answer == 3"}, RIGHT, WRONG),
}
ATTEMPTED = [name for name in GRADERS if name != "trigger"]


class Judge:
    calls = 0

    def complete(self, messages, hints):
        self.calls += 1
        verdict = {"reason": "So it is.", "met": json.loads(messages[-1].content)["answer"] == "3"}
        return Reply(text=json.dumps({"verdicts": [verdict]}), usage=Usage(prompt_tokens=5000))


def runner_for(name, environment, *replies, judge=None):
    sections = {"judge": ModelSettings(model="judge"), "triggering": TriggeringSection() if name == "trigger" else None}
    environment.workspace.config = environment.workspace.config.model_copy(update=sections)
    own = {"scorer": UserFunction("scorer", lambda task, answer: answer == 3, [])} if name == "scorer" else {}
    return runner_of(environment, ScriptedModel(*replies), judge=judge or Judge(), own=own)


def task_for(name, **fields):
    return Task(id="t", prompt="Add up [1, 2].", **SAMPLES[name][0] | fields)


@pytest.mark.parametrize("name", GRADERS)
def test_a_grader_tells_right_from_wrong_and_says_why_at_no_cost_to_the_agent(name, environment):
    runner, task = runner_for(name, environment, *SAMPLES[name][1:]), task_for(name)
    right, wrong = rollout_of(runner, task), rollout_of(runner, task)
    assert (type(runner.graders.of(task)), runner.refusal(task)) == (GRADERS[name], None)
    assert (right.status, right.score, right.problem) == ("passed", 1, "")
    assert (wrong.status, wrong.score, bool(wrong.problem)) == ("failed", 0, True)
    assert right.usage.tokens == wrong.usage.tokens == 110


@pytest.mark.parametrize("name", ATTEMPTED)
def test_a_right_answer_must_also_meet_the_tasks_conditions(name, environment):
    runner = runner_for(name, environment, RIGHT)
    for fields, problem in [
        ({"uses": "abacus.total"}, "did not use abacus.total"),
        ({"check": "assert answer is None"}, "the check raised AssertionError"),
        ({"setup": "1 / 0"}, "its setup raised ZeroDivisionError"),
    ]:
        rollout = rollout_of(runner, task_for(name, **fields))
        assert (rollout.score, rollout.problem[: len(problem)]) == (0, problem)


@pytest.mark.parametrize("name", GRADERS)
def test_a_sound_task_passes_the_free_checks_with_no_model(name, environment):
    judge, solution = Judge(), {"solution": "print(3)"} if name in ATTEMPTED else {}
    runner, candidate = runner_for(name, environment, judge=judge), environment.start.candidate
    assert task_problem(runner.graders, candidate, task_for(name, setup="x = 1", **solution)) is None
    assert "its setup raised" in task_problem(runner.graders, candidate, task_for(name, setup="1 / 0", **solution))
    assert judge.calls == 0


def test_an_off_topic_request_with_a_setup_is_sound_though_doing_nothing_passes_it(environment):
    request = task_for("trigger", should_trigger=False, setup="x = 1")
    assert task_problem(runner_for("trigger", environment).graders, environment.start.candidate, request) is None


def test_a_new_grader_is_one_class_and_one_registration(project, server, monkeypatch):
    class PatternGrader(Grader):
        def takes(self, task):
            return str(task.expected).startswith("/")

        def match(self, task, attempt):
            return float(bool(re.fullmatch(task.expected.strip("/"), str(attempt.answer))))

    server.script = lambda messages: fenced("print(42)")
    expected = [r"/\d\d/", r"/\d/", 42, 7]
    project.set_tasks([task | {"expected": each} for task, each in zip(make_tasks(2, 0, 0), expected, strict=True)])
    monkeypatch.setattr(graders, "GRADERS", {"pattern": PatternGrader} | GRADERS)
    scores = {result["id"]: result["score"] for result in project.json("eval")["results"]}
    assert scores == {"total-1": 1, "total-2": 0, "spread-1": 1, "spread-2": 0}
