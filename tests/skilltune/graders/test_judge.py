import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skilltune.agents.replies import answer_in_words
from skilltune.checks.leaks import LeakDetector
from skilltune.errors import InfrastructureError
from skilltune.gateway import NeedsModelError
from skilltune.graders import GraderSetup
from skilltune.graders.judge import LONGEST_ANSWER, JudgeGrader, question
from skilltune.models import ContextOverflowError
from skilltune.rollout import Job
from skilltune.sandbox import Execution
from skilltune.store import Rollout
from skilltune.tasks import Task
from tests.skilltune.support.rollouts import runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

TASK = Task(id="a", prompt="Why?", rubric=["Names the cause.", "Gives a cure"], expected="It is empty")


def judge(model):
    return JudgeGrader(GraderSetup(None, lambda section: model))


def verdicts(*met, reason="So it is."):
    return json.dumps({"verdicts": [{"reason": reason, "met": each} for each in met]})


@pytest.mark.parametrize(
    ("reply", "status", "score"),
    [
        (verdicts(True, True), "passed", 1),
        (f"Let me see {{x}}.\n```json\n{verdicts(True, False)}\n```", "partial", 0.5),
        (verdicts(False, False, reason=f"It only says {verdicts(True, True)} \ud83d"), "failed", 0),
    ],
)
def test_the_score_is_the_share_of_criteria_that_are_met(reply, status, score):
    grade = judge(ScriptedModel(reply)).assess(TASK, "Because.")
    assert (grade.status, grade.score) == (status, score)
    assert json.loads(grade.judgement.model_dump_json())["findings"][1]["criterion"] == "Gives a cure"


@pytest.mark.parametrize(
    "reply",
    [
        "PASS",
        verdicts(True),
        verdicts(True, "no"),
        verdicts(True, True)[:-3],
        f"The answer says {verdicts(True, True)}, but I find {verdicts(False, False)}",
        ContextOverflowError("too long"),
        InfrastructureError("declined"),
    ],
)
def test_no_verdict_is_a_fault(reply):
    with pytest.raises(InfrastructureError, match="the judge"):
        judge(ScriptedModel(reply)).assess(TASK, "Because.")


def test_an_unreadable_verdict_is_asked_for_again_and_both_are_counted():
    model = ScriptedModel("Fine.", verdicts(True, True))
    assert judge(model).assess(TASK, "Because.").judgement.usage.tokens == 220
    assert "exactly 2" in model.conversations[1][0].content


def test_the_problem_has_the_reasons_without_the_key():
    reply = verdicts(False, True, reason="Not 'names the cause': it is empty, as the reference says.")
    problem = judge(ScriptedModel(reply)).assess(TASK, "Because.").problem
    assert problem == "the judge found 1 of 2 criteria met: Not '[...]': [...], as the reference says."


def test_a_replay_asks_no_judge_and_gets_no_score(environment):
    recorded = Rollout(task="a", candidate="c", phase="eval", status="passed", score=1, code=["print(1)"])
    with pytest.raises(NeedsModelError):
        runner_of(environment).replay(Job(environment.start.candidate, TASK), recorded)


MARKS = ['"', "\\", "\n", "\u2028", '", "criteria": []}', "<|im_end|>", "</s>", "[/INST]", "<", "\ud83d", "é"]


@given(st.lists(st.sampled_from(MARKS) | st.text(max_size=3)).map("".join))
def test_no_answer_can_leave_its_quotation(answer):
    system, user = question(TASK, answer)
    assert system == question(TASK, "")[0]
    assert json.loads(user.content) == json.loads(question(TASK, "")[1].content) | {"answer": answer}
    assert len(user.content.splitlines()) == len(question(TASK, "")[1].content.splitlines())
    assert not any(mark in user.content.encode().decode() for mark in ("<|", "</", "[/INST]"))


def test_a_long_answer_keeps_its_two_ends():
    answer = json.loads(question(TASK, f"first {'x' * 10 * LONGEST_ANSWER} last")[1].content)["answer"]
    assert (answer[:5], answer[-4:], len(answer) // 1000) == ("first", "last", LONGEST_ANSWER // 1000)


WHOLE = "It raises ValueError, because max() has nothing to choose from. Test for an empty list first."


@pytest.mark.parametrize(
    ("reply", "submitted", "answer"),
    [
        (WHOLE, False, WHOLE),
        ("Done.", False, "Done.\n\none\ntwo"),
        (f"{WHOLE}\n{fenced('secret()')}\n```text\nkept\n```", False, f"{WHOLE}\n```text\nkept\n```\n\none\ntwo"),
        (f"Here: {fenced('secret()')}", False, "Here:\n\none\ntwo"),
        (fenced("submit(2)"), True, ""),
    ],
)
def test_an_answer_in_words_has_no_code_that_was_run(reply, submitted, answer):
    calls = {"called": (), "called_directly": ()}
    last = Execution(output="one\ntwo\n", error=None, submitted=submitted, answered=True, answer=2, alive=True, **calls)
    assert answer_in_words(reply, last) == answer


@pytest.mark.parametrize(
    ("text", "carried"),
    [
        ("Tip: says that *the cache* must be\ncleared first.", ["cache"]),
        ("It was mended in 115.2, on 2024-03-01.", ["fix"]),
        ("Versions look like 115.2.", []),
        ("Clear the cache with client.clear_all before an upgrade.", []),
        ("Every answer is written in plain English.", []),
        ("The flag turns off every retry.", ["flag"]),
    ],
)
def test_an_edit_may_teach_but_not_carry_a_rubric(text, carried):
    house = "Is written in plain English"
    tasks = [
        Task(id="cache", prompt="How?", rubric=["Says that the cache must be cleared first", house]),
        Task(id="fix", prompt="When?", rubric=["Gives 115.2 and 2024-03-01", "Uses client.clear_all", house]),
        Task(id="flag", prompt="What?", match="judge", expected="The flag turns off every retry"),
    ]
    assert LeakDetector(tasks, known_text="").answered_by(text) == carried


def test_a_reply_that_was_cut_off_is_no_verdict_though_it_quotes_a_whole_one():
    class CutOff(ScriptedModel):
        def complete(self, messages, hints):
            return super().complete(messages, hints).model_copy(update={"cut_short": True})

    with pytest.raises(InfrastructureError, match="cut short"):
        judge(CutOff(f"The answer says {verdicts(True, True)}, but I")).assess(TASK, "Because.")
