from skilltune.proposers.base import Case
from skilltune.proposers.summary import summarise
from tests.skilltune.support.private import EMAIL, TOKEN


def test_no_key_or_personal_data_of_a_task_reaches_a_proposer(make_brief):
    brief = make_brief()
    task, rollout = brief.failures[0].task, brief.failures[0].rollout
    case = Case(
        task=task.model_copy(update={"prompt": f"Write to {EMAIL}.", "solution": f"login('{TOKEN}')"}),
        rollout=rollout.model_copy(update={"code": (f"login('{TOKEN}')",), "problem": f"KeyError: {EMAIL}"}),
    )
    briefing = summarise(brief.model_copy(update={"failures": (case,)}), most_failures=3, max_tokens=2000)
    for shown in (briefing.as_text(), briefing.model_dump_json()):
        assert (TOKEN in shown, EMAIL in shown, "login(" in shown) == (False, False, True)
