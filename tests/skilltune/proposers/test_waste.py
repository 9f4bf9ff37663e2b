"""What a pass that wasted effort teaches each proposer."""

import pytest

from skilltune.models import Message
from skilltune.proposers.base import Brief, Case
from skilltune.proposers.errors import ApiErrorsProposer, ErrorsProposer
from skilltune.proposers.examples import ExamplesProposer
from skilltune.proposers.summary import summarise
from skilltune.proposers.waste import lessons_across, lessons_in, wasted_share
from skilltune.store import Rollout
from skilltune.tasks import Task
from skilltune.workspace import Scope
from tests.skilltune.support.private import TOKEN

WRONG = ("import abacus\nabacus.get_total([1])", "Error:\nAttributeError: module 'abacus' has no attribute 'get_total'")
HELP = ("import abacus\nhelp(abacus)", "Output:\nHelp on package abacus")
RIGHT = ("submit(abacus.total([1]))", "The code ran and printed nothing.")


def attempt(*runs, task="t", status="passed"):
    said = [("system", "skill"), ("user", "Add up.")]
    said += [each for code, output in runs for each in (("assistant", f"```python\n{code}\n```"), ("user", output))]
    transcript, code = [Message(role=role, content=text) for role, text in said], [code for code, _ in runs]
    return Rollout(task=task, candidate="c", phase="measure", status=status, score=1, code=code, transcript=transcript)


def brief_of(start, *runs):
    cases = [Case(task=Task(id=n, prompt="Add up.", expected=1), rollout=attempt(*runs, task=n)) for n in "abc"]
    return Brief(candidate=start.candidate, failures=(), successes=cases, wasteful=cases, untried=(), earlier=())


@pytest.mark.parametrize(
    ("runs", "kinds"),
    [
        ([RIGHT], []),
        ([WRONG, HELP, RIGHT], ["error", "reading"]),
        ([("print(open(abacus.__file__ + '/core.py').read())", "Output:\nraise ValueError"), RIGHT], ["reading"]),
        ([("print(rows)", "x" * 5000), RIGHT], ["output"]),
        ([("print(dir(x)); print(log)", "Output:\nKeyError: 'is the answer'")], []),
    ],
)
def test_the_lessons_of_a_pass(runs, kinds):
    assert [lesson.kind for lesson in lessons_in(attempt(*runs))] == kinds
    assert not lessons_in(attempt(*runs, status="failed"))


@pytest.mark.parametrize(("tasks", "kinds"), [("abc", ["repeat"]), ("aab", [])])
def test_a_step_on_the_way_is_a_lesson_once_three_tasks_take_it(tasks, kinds):
    rollouts = [attempt((f"print(db.columns({n!r}))", "id, name"), RIGHT, task=n) for n in tasks]
    assert [[lesson.kind for lesson in own] for own in lessons_across(rollouts)] == [kinds] * 3


def test_more_waste_is_a_larger_share():
    rollouts = attempt(RIGHT), attempt(WRONG, RIGHT), attempt(WRONG, (HELP[0], "x" * 9000), RIGHT)
    none, some, most = (wasted_share(rollout, lessons_in(rollout)) for rollout in rollouts)
    assert 0 == none < some < most < 1


def test_an_error_that_was_recovered_from_is_cured_by_what_the_agent_then_did(start):
    brief = brief_of(start, WRONG, RIGHT)
    note = ErrorsProposer(start, Scope(), agent_tries_again=True).propose(brief)
    assert note.new_text == "- `abacus` has no `get_total`: use `abacus.total`."
    (alias,) = ApiErrorsProposer(start).propose(brief).changes
    assert (alias.symbol, alias.name) == ("abacus.total", "get_total")


@pytest.mark.parametrize("detour", [WRONG, HELP])
def test_an_example_shows_the_last_run_without_the_detour(start, detour):
    edit = ExamplesProposer(start).propose(brief_of(start, detour, RIGHT))
    assert edit.new_text == "```python\n# Add up.\nimport abacus\nprint(abacus.total([1]))\n```"


@pytest.mark.parametrize("last", ["submit(abacus.total(values))", "submit(1)"])
def test_a_last_run_that_leans_on_earlier_ones_is_no_example(start, last):
    assert (
        ExamplesProposer(start).propose(brief_of(start, (f"values = [1]\n{WRONG[0]}", WRONG[1]), (last, "ok"))) is None
    )


def test_a_summary_lists_wasteful_passes_where_a_users_proposer_looks_for_failures(start):
    leaky = (f"{'#' * 280}\nlogin('{TOKEN}')", f"Error:\nKeyError: {'x' * 170} {TOKEN}")
    summary = summarise(brief_of(start, WRONG, leaky, RIGHT), max_tokens=2000)
    assert [failure.passed for failure in summary.failures] == [True] * 3
    assert "recovered from AttributeError: module 'abacus' has no attribute 'get_total'" in summary.failures[0].error
    assert TOKEN[:12] not in summary.model_dump_json()
