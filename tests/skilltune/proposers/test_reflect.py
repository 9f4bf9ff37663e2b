import json

import pytest

from skilltune.errors import InfrastructureError, SkilltuneError, UnusableEditError
from skilltune.execution.meter import Meter
from skilltune.models import Message
from skilltune.proposers.reflect import ReflectProposer
from skilltune.skill import AddBlock, Edit
from skilltune.store import Quality
from skilltune.store.run_records import ProposalResult
from skilltune.workspace import Budget, Scope
from tests.skilltune.support.scripted import ScriptedModel


def reply(*steps):
    edits = [dict(zip(("action", "target", "text"), step, strict=False)) for step in steps]
    return f"I think {{so}}:\n```json\n{json.dumps({'reason': 'Name the call', 'edits': edits})}\n```\nDone {{}}"


def test_reads_failures_and_verdicts_and_edits_blocks_and_docstrings(start, make_brief):
    past = Edit(changes=(AddBlock(text="x"),), proposer="reflect", reason="An earlier idea")
    verdict = ProposalResult(trial=0, proposer="reflect", edit=past, outcome="pruned", detail="did nothing")
    model = ScriptedModel(
        reply(("rewrite", "B2", "Use {{ total }}."), ("drop", "B6"), ("docstring", "abacus.total", "Sums."))
    )

    edit = ReflectProposer(start, lambda: model, scope=Scope()).propose(make_brief(verdicts=[verdict]))

    prompt = "\n".join(message.content for message in model.conversations[0])
    for shown in ("Add up [1, 8].", "abacus.compute(x)", "NameError: x", "An earlier idea (pruned: did nothing)"):
        assert shown in prompt
    candidate = start.build([edit])
    assert edit.reason == "Name the call"
    assert "# abacus\n\nUse {{ total }}.\n" in candidate.skill
    assert "rainy" not in candidate.skill
    assert candidate.docstrings["abacus.total"] == "Sums."


def test_it_reads_the_skill_as_the_agent_did_and_the_error_behind_a_failure(start, make_brief):
    brief, model = make_brief(), ScriptedModel(reply(("add", "B2", "Use total.")))
    turns = ["system", "user", "assistant", "user"]
    texts = ["Rules", "Add up.", "abacus.compute(x)", "Error:\nTraceback\nAttributeError: no compute"]
    recovered = {
        "transcript": [Message(role=role, content=text) for role, text in zip(turns, texts, strict=True)],
        "quality": Quality(errors={"AttributeError": 1}),
        "problem": "wrong answer: 0",
    }
    case = brief.failures[0].model_copy(update={"rollout": brief.failures[0].rollout.model_copy(update=recovered)})

    ReflectProposer(start, lambda: model, Scope(docstrings=False)).propose(
        brief.model_copy(update={"failures": (case,)})
    )

    system, user = (message.content for message in model.conversations[0])
    assert "{{ api }}" not in system
    assert system.index("[B3]\n## API") < system.index("Highest minus lowest.") < system.index("[B5]\n## History")
    assert "wrong answer: 0, after AttributeError: no compute" in user


def test_a_copied_solution_makes_its_task_a_source(start, make_brief):
    model = ScriptedModel(reply(("add", "B2", "```python\nimport abacus\nprint(abacus.total([2, 11]))\n```")))
    assert ReflectProposer(start, lambda: model, scope=Scope(docstrings=False)).propose(make_brief()).sources == (
        "total-2",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": ' + "[" * 5000, "broken or cut short"),
        ("No idea.", "no JSON object"),
        ('{"reason": "cut sh', "broken or cut short"),
        (reply(*[("add", "B1", "x")] * 4), "at most 3"),
        (reply(("add", "B1", "word " * 500)), "more than 400 tokens"),
        (reply(("drop", "B4")), "not a block that it may edit"),
        (reply(("rewrite", "B99", "x")), "not a block that it may edit"),
        (reply(("docstring", "abacus.total", "x")), "not a docstring that it may edit"),
        (InfrastructureError("down"), "gave no reply: down"),
    ],
)
def test_an_unbounded_or_broken_reply_is_rejected(start, make_brief, text, cause):
    with pytest.raises(UnusableEditError, match=cause):
        ReflectProposer(start, lambda: ScriptedModel(text), scope=Scope(docstrings=False)).propose(make_brief())


def test_a_refusal_retires_the_proposer_and_not_the_run(start, make_brief):
    model = ScriptedModel(SkilltuneError("no credit"))
    proposer = ReflectProposer(start, lambda: model, scope=Scope(docstrings=False))
    with pytest.raises(UnusableEditError, match="no credit"):
        proposer.propose(make_brief())
    assert proposer.propose(make_brief()) is None


def test_a_run_that_stops_meanwhile_is_no_verdict_on_the_proposal(start, make_brief):
    meter = Meter(Budget())
    meter.stop("the agent's key is wrong")
    with pytest.raises(SkilltuneError, match=r"^the agent's key"):
        ReflectProposer(start, lambda: meter.watch(ScriptedModel("")), scope=Scope()).propose(make_brief())
