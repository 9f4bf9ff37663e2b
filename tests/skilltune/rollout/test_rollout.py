"""Scripted replies, run by the real agent in the real sandbox."""

import pytest

from skilltune.checks.task_checks import task_problem
from skilltune.checks.vetting import EditChecker
from skilltune.errors import InfrastructureError, SkilltuneError, UnusableEditError
from skilltune.models import ContextOverflowError, DeclinedError
from skilltune.rollout import Job
from skilltune.skill import AddBlock, Edit, ExtendDocstring
from skilltune.tasks import Task
from tests.skilltune.support.rollouts import graders_of, run_jobs, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

TOTAL = "import abacus\nprint(abacus.total([1, 2]))"
NOTE = Edit(changes=(ExtendDocstring(symbol="abacus.total", text="Tuned."),), proposer="test", reason="test")


def task(**fields):
    return Task(**{"id": "t", "prompt": "Add up [1, 2].", "expected": 3} | fields)


def runner(environment, model):
    return runner_of(environment, model, max_turns=3)


def roll_out(environment, *replies, candidate=None, **fields):
    job = Job(candidate or environment.start.candidate, task(**fields))
    return run_jobs(runner(environment, ScriptedModel(*replies, "Done.")), [job])[0]


def test_the_agent_sees_errors_keeps_its_names_and_is_measured(environment):
    rollout = roll_out(environment, fenced("import abacus as a\nx = [1, 2]\na.add(x)"), fenced("submit(a.total(x))"))
    assert (rollout.status, rollout.score, rollout.answer, rollout.usage.tokens) == ("passed", 1, 3, 220)
    assert rollout.quality.model_dump() == {
        "ran_first_try": False,
        "errors": {"AttributeError": 1},
        "missing_names": ("abacus.add",),
    }
    system, user, _, observation, *_ = rollout.transcript
    assert system.content.endswith(environment.start.candidate.body)
    assert user.content == "Add up [1, 2]."
    assert "has no attribute 'add'" in observation.content


@pytest.mark.parametrize(
    "code",
    [
        "submit(3)",
        "print(3)",
        "1 + 2",
        "print('Total:', 3)",
        "print(f'{3}')",
        "import asyncio\nawait asyncio.sleep(0, 3)",
    ],
)
def test_every_way_of_answering_scores_the_same(environment, code):
    assert roll_out(environment, fenced(code)).score == 1


def test_prose_gets_a_reminder_and_a_loop_is_ended(environment):
    assert roll_out(environment, "It is 3.", fenced(TOTAL)).score == 1
    assert len(roll_out(environment, *[fenced("print(4)")] * 3).code) == 2


@pytest.mark.parametrize(
    ("code", "fields", "status", "problem"),
    [
        ("print(4)", {}, "failed", "wrong answer: 4"),
        ("print([1])", {"expected": [1, 2], "match": "f1"}, "partial", "partly wrong"),
        ("import abacus\nprint(3)", {"uses": ["abacus.total"]}, "failed", "did not use abacus.total"),
        (TOTAL, {"uses": ["abacus.total"], "forbid": ["abacus.spread"]}, "passed", ""),
        (TOTAL, {"forbid": ["abacus.total"]}, "failed", "forbids"),
        (
            "y = x + int(open('d/n').read())",
            {"expected": None, "check": "assert y == 3", "setup": "x = 1", "files": {"d/n": "2"}},
            "passed",
            "",
        ),
        ("print(4)", {"expected": None, "check": "assert answer == 3"}, "failed", "the check raised AssertionError"),
        ("print(3)\nimport os\nos._exit(0)", {}, "failed", "Crash"),
        ("print(3)\nwhile True: pass", {}, "timeout", "Timeout"),
    ],
)
def test_grades(environment, code, fields, status, problem):
    rollout = roll_out(environment, fenced(code), **fields)
    assert rollout.status == status
    assert problem in rollout.problem


def test_the_agent_imports_the_candidates_sdk_as_it_was_when_the_run_began(environment, project):
    project.write("src/abacus/__init__.py", "raise SystemExit")
    read = fenced("import abacus\nsubmit(abacus.total.__doc__.split()[-1])")
    assert roll_out(environment, read, candidate=environment.start.build([NOTE])).answer == "Tuned."
    assert roll_out(environment, read).answer == "up."


def test_an_overflow_scores_zero_and_a_fault_does_not(environment):
    overflow = roll_out(environment, ContextOverflowError("too long"))
    assert (overflow.status, overflow.score) == ("overflow", 0)
    fault = InfrastructureError("down")
    assert roll_out(environment, fault, fenced(TOTAL)).score == 1
    lost = roll_out(environment, fault, fault)
    assert (lost.status, lost.score, lost.problem) == ("fault", None, "down")


def test_a_refusal_gets_no_second_try(environment):
    refused = roll_out(environment, DeclinedError("a filter"), fenced(TOTAL))
    assert (refused.was_declined, refused.score, refused.problem) == (True, None, "refused by a filter")


def test_refusals_stop_the_run_unless_an_edit_may_be_their_cause(environment):
    refusing = runner(environment, ScriptedModel(DeclinedError("a filter")))
    assert len(run_jobs(refusing, [Job(environment.start.build([NOTE]), task())] * 6)) == 6
    with pytest.raises(SkilltuneError, match="5 of the last 5 rollouts met a fault: refused by a filter"):
        run_jobs(refusing, [Job(environment.start.candidate, task())] * 6)


def test_many_faults_stop_the_run_with_their_cause(environment):
    model = ScriptedModel(InfrastructureError("provider is down"))
    with pytest.raises(SkilltuneError, match="5 of the last 5 rollouts met a fault: provider is down"):
        run_jobs(runner(environment, model), [Job(environment.start.candidate, task())] * 30)
    assert len(model.conversations) == 10


def test_vetting_runs_the_sdks_tests_on_the_candidate(environment):
    candidate = environment.start.build([NOTE])
    EditChecker(runner_of(environment), ()).vet(candidate, NOTE)
    (environment.tests / "test_doc.py").write_text(
        "import abacus\ndef test_doc(): assert 'Tuned' not in abacus.total.__doc__"
    )
    with pytest.raises(UnusableEditError, match=r"tests fail: FAILED .*test_doc"):
        EditChecker(runner_of(environment), ()).vet(candidate, NOTE)


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        ("Severities are low or high.", False),
        ("Versions look like 1.2.3, and there are 3 vendors.", False),
        ("CVE-1 is rated by its vendor.", False),
        ("CVE-1 is high.", True),
        ("To count how often, use hits[1].", False),
        ("For France, say Paris.", True),
        ("When unsure, say 8.7.1.", True),
        ("print({'CVE-4': '2.0.1'})", True),
        ("retrieve('CVE-4')", False),
    ],
)
def test_vetting_rejects_answers_and_allows_advice(environment, text, leaks):
    suite = [
        task(id="1", prompt="How is CVE-1 rated?", expected="high"),
        task(id="2", prompt="How is CVE-2 rated?", expected="low"),
        task(id="3", prompt="What fixes CVE-3?", expected="8.7.1"),
        task(id="5", prompt="How often?", expected=1),
        task(id="6", prompt="Capital of France?", expected="Paris"),
        task(id="4", prompt="What fixes CVE-4?", expected={"CVE-4": "2.0.1"}),
    ]
    edit = Edit(changes=(AddBlock(text=text),), proposer="test", reason="test")
    try:
        EditChecker(runner_of(environment), suite).vet(environment.start.build([edit]), edit)
    except UnusableEditError:
        assert leaks
    else:
        assert not leaks


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"solution": TOTAL}, None),
        ({"solution": "print(4)"}, "its solution does not pass: wrong answer: 4"),
        ({"expected": None, "check": "assert answer != 4"}, "it passes when the agent does nothing"),
        ({"setup": "1 / 0"}, "its setup raised ZeroDivisionError: division by zero"),
    ],
)
def test_tasks_are_checked(environment, fields, problem):
    assert task_problem(graders_of(environment), environment.start.candidate, task(**fields)) == problem
