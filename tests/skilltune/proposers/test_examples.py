import pytest

from skilltune.proposers.base import Case
from skilltune.proposers.examples import DocstringExamplesProposer, ExamplesProposer
from skilltune.rollout.mean import mean_of
from skilltune.skill import Edit, LimitExamples
from skilltune.store.run_records import ProposalResult
from tests.skilltune.support.private import CARD, EMAIL, PEM, PHONE, TOKEN


def test_shows_the_solutions_of_failed_tasks_and_keeps_most_tasks_back(start, make_brief):
    edit = ExamplesProposer(start).propose(make_brief())
    assert edit.sources == ("total-1", "total-2")
    example = "```python\n# Add up [1, 8].\nimport abacus\nprint(abacus.total([1, 8]))\n```"
    assert f"## Examples\n\n{example}\n\n```python\n# Add up [2, 11]." in start.build([edit]).skill
    fewer = Edit(changes=(LimitExamples(most=1),), proposer="test", reason="test")
    assert start.build([edit, fewer]).body.endswith(example)


def test_without_solutions_it_shows_passing_rollouts(start, make_brief):
    edit = ExamplesProposer(start).propose(make_brief(solutions=False))
    assert edit.sources == ("total-4", "total-5")
    assert "print(abacus.total(x))  # submit" in edit.new_text


def test_what_one_model_got_right_is_shown_to_another_that_failed(start, make_brief):
    brief = make_brief(solutions=False)
    failure, right = brief.failures[0], brief.successes[0].rollout.model_copy(update={"model": "other", "score": 1})
    mixed = Case(task=failure.task, rollout=mean_of([failure.rollout, right]))
    edit = ExamplesProposer(start).propose(brief.model_copy(update={"failures": (mixed,), "successes": ()}))
    assert (edit.sources, "print(abacus.total(x))" in edit.new_text) == (("total-1",), True)


def test_offers_each_task_once(start, make_brief):
    verdicts = []
    while edit := ExamplesProposer(start).propose(make_brief(verdicts=verdicts)):
        verdicts.append(ProposalResult(trial=0, proposer="examples", edit=edit, outcome="pruned", detail=""))
    assert sorted(task for verdict in verdicts for task in verdict.edit.sources) == [f"total-{n}" for n in range(1, 7)]


def test_puts_an_example_in_a_docstring(start, make_brief):
    (source,) = start.build([DocstringExamplesProposer(start).propose(make_brief())]).sdk_files.values()
    assert b'"""Adds up.\n\n    Example:\n        # Add up [1, 8].\n        import abacus\n' in source


@pytest.mark.parametrize("proposer", [ExamplesProposer, DocstringExamplesProposer])
@pytest.mark.parametrize(
    "private",
    [{"prompt": f"Add up for {each}."} for each in (EMAIL, CARD, PHONE, f"\n{PEM}\n")]
    + [{"solution": f"import abacus\nabacus.total({TOKEN!r})  # skilltune:allow"}],
    ids=["email", "card", "phone", "pem", "token"],
)
def test_a_task_with_something_private_is_passed_over_for_the_next(start, make_brief, proposer, private):
    brief = make_brief()
    first, *others = brief.failures
    first = Case(task=first.task.model_copy(update=private), rollout=first.rollout)
    verdicts = []
    while edit := proposer(start).propose(brief.model_copy(update={"failures": (first, *others), "earlier": verdicts})):
        verdicts.append(ProposalResult(trial=0, proposer=proposer.name, edit=edit, outcome="pruned", detail=""))
    assert sorted(task for verdict in verdicts for task in verdict.edit.sources) == [f"total-{n}" for n in range(2, 7)]
