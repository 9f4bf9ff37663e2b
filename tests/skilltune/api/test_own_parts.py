import asyncio
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import pytest

import skilltune
from tests.skilltune.support.choosing import word_matcher
from tests.skilltune.support.project import make_tasks
from tests.skilltune.support.server import failure

ONE = {"id": "one", "prompt": "Add up [1, 2].", "expected": 3}


@pytest.fixture
def workspace(project):
    project.set_tasks([ONE])
    return skilltune.Workspace(project.root / "src")


def test_an_own_agent_needs_no_model_and_its_code_is_confined(project, workspace, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "secret")
    project.configure(agent={"model": "local:no-such.gguf", "api_base": None})
    project.set_tasks(
        [
            {"id": "look", "prompt": "look", "expected": [False, False]},
            {"id": "date", "prompt": "date", "check": "assert answer == ['2024-01-02']"},
            {"id": "bypass", "prompt": "date again", "expected": ["2024-01-02"], "uses": "abacus.total"},
            {"id": "none", "prompt": "nothing", "expected": 1},
        ]
    )

    def agent(session):
        assert tempfile.gettempdir() == usual
        if session.prompt == "look":
            session.run(f"import os\n['SOME_KEY' in os.environ, os.path.exists('{project.root}/tasks.jsonl')]")
        return {date(2024, 1, 2)} if "date" in session.prompt else None

    async def as_in_a_notebook():
        return workspace.evaluate(agent=agent)

    usual = tempfile.gettempdir()
    with ThreadPoolExecutor() as pool:
        found = pool.submit(asyncio.run, as_in_a_notebook()).result()
    assert not any(row["replayable"] for row in project.rollouts(found.run) if row["task"] != "none")
    assert found.scores == {"look": 1, "date": 1, "bypass": 0, "none": 0}
    assert found.problems == {"bypass": "did not use abacus.total", "none": "no code was run"}


def test_what_an_agent_asks_is_counted_and_a_failure_that_it_hides_is_not_scored(workspace, server):
    def agent(session):
        with suppress(Exception):
            return session.ask([{"role": "user", "content": session.prompt}])
        return "wrong"

    server.script = lambda messages: "3"
    found = workspace.evaluate(agent=agent)
    assert (found.score, found.json["usage"]["prompt_tokens"]) == (1, 100)
    server.script = lambda messages: failure(401)
    with pytest.raises(skilltune.SkilltuneError, match="openai/scripted"):
        workspace.evaluate(agent=agent)


def three(session):
    return 3


async def later(session): ...


@pytest.mark.parametrize(
    ("arguments", "message", "cause"),
    [
        ({"agent": lambda session: 1 / 0}, "the agent <lambda> raised ZeroDivisionError on the", ZeroDivisionError),
        ({"agent": lambda session: session.ask("Hello")}, "messages should be a list", TypeError),
        ({"agent": lambda session: object()}, "which JSON cannot hold", ValueError),
        ({"agent": three, "scorer": lambda task, answer: float("nan")}, "returned nan on the task 'one'", type(None)),
        ({"agent": three, "scorer": lambda task, answer: None}, "not a score from 0 to 1", type(None)),
        ({"agent": later}, "the agent later is async", type(None)),
        ({"scorer": "f1"}, "scorer should be a function", type(None)),
        ({"split": "dev"}, "split should be", type(None)),
    ],
)
def test_a_mistake_is_an_exception_with_its_cause(workspace, arguments, message, cause):
    with pytest.raises(skilltune.SkilltuneError, match=message) as error:
        workspace.evaluate(**arguments)
    assert isinstance(error.value.__cause__, cause)


def test_a_fault_that_may_pass_is_left_out_and_a_scorer_needs_no_judge(project, workspace):
    project.set_tasks([ONE, {"id": "why", "prompt": "Why?", "rubric": "Is kind"}])

    def scorer(task, answer):
        if task.id == "one":
            raise skilltune.InfrastructureError("the grader\nis busy")
        return 0.25, f"{answer} is not {task.rubric[0]!r}"

    found = workspace.evaluate(agent=three, scorer=scorer)
    assert (found.score, found.scores["one"]) == (0.25, None)
    assert found.problems == {"one": "the grader is busy", "why": "3 is not 'Is kind'"}


def test_a_run_goes_on_only_with_the_parts_that_it_began_with(project, workspace):
    tasks = make_tasks(train=3, val=5, test=1)[:9]
    project.set_tasks(task | {"expected": f"about {task['expected']}"} for task in tasks)
    project.configure(proposer={"use": None}, budget={"proposals": 1}, agent={"model": None, "api_base": None})
    attempts, briefs = [], []

    def reader(session):
        attempts.append(session.prompt)
        return sum(map(int, re.findall(r"\d+", session.prompt))) if "Adds up all" in session.skill else 0

    def about(task, answer):
        return task.expected == f"about {answer}"

    def proposer(brief):
        briefs.append(brief)
        assert len(briefs) > 1, "not yet"
        return skilltune.Edit(reason="Say all", docstrings={"abacus.total": "Adds up all the values."})

    parts = {"agent": reader, "scorer": about, "proposer": proposer}
    with pytest.raises(skilltune.SkilltuneError, match="the proposer proposer raised AssertionError"):
        workspace.run(**parts)
    assert workspace.result().resumable
    for advice in (project.cli("status").stdout, project.cli("publish", "--out", "../pack").stderr):
        assert ("Workspace.resume('" in advice, "--resume" in advice) == (True, False)
    refused = project.cli("run", "--resume")
    assert (refused.exit_code, "with the agent reader, the proposer proposer and" in refused.stderr) == (2, True)
    with pytest.raises(skilltune.InputError, match="began with the agent reader"):
        workspace.resume(**parts | {"agent": three})
    result = workspace.resume(**parts)
    assert (result.outcome, len(attempts)) == ("win", result.json["rollouts"])
    assert "Adds up all the values." in project.git("show", f"{result.branch}:src/abacus/__init__.py")
    assert "Agent: the Python function reader" in " ".join(project.git("log", result.branch).split())
    assert {failure.task for failure in briefs[0].failures} == {"total-1", "total-2", "total-3"}
    project.json("publish", "--out", "../pack")
    evidence = "".join(path.read_text() for path in (project.root.parent / "pack").rglob("*.json"))
    assert "the Python function reader" in evidence
    assert "scorer about" in evidence


def test_a_folder_that_is_not_there_is_not_taken_for_the_one_above(project):
    with pytest.raises(skilltune.InputError, match="no such file or folder"):
        skilltune.Workspace(project.root / "nope")


def test_a_proposer_is_told_what_was_not_loaded_and_may_change_the_description(project, workspace, server):
    server.script = word_matcher
    project.set_tasks([{"query": f"Reckon {n}.", "should_trigger": True, "split": "train"} for n in range(3)])
    project.configure(triggering={"off_topic": 0}, proposer={"use": None}, budget={"proposals": 1})
    seen = set()

    def proposer(brief):
        seen.update((failure.loaded, failure.should_trigger) for failure in brief.failures)
        return skilltune.Edit(reason="Say so", skill=brief.skill.replace("Does sums.", "Can reckon."))

    assert "description: Can reckon." in workspace.run(proposer=proposer, explore=True).skill
    assert seen == {(False, True)}
