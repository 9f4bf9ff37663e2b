"""What is counted as a rollout's effort."""

from contextlib import closing

import pytest

from skilltune.agents import Attempt
from skilltune.models import NO_HINTS, Hints, Message, Reply, Usage, count_tokens
from skilltune.models.base import CallSettings
from skilltune.rollout import Job
from skilltune.rollout.effort import CountingModel
from skilltune.rollout.mean import mean_of
from skilltune.store import Effort, Rollout, create_run
from skilltune.tasks import Task
from skilltune.user_function import UserFunction
from tests.skilltune.support.rollouts import rollout_of, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

TASK = Task(id="t", prompt="Add up [1, 2].", expected=3)
TOOLS, REASONING = 700, 300


def length(messages):
    return sum(count_tokens(message.content) for message in messages)


class Billing(ScriptedModel):
    """Bills as a provider does: for the whole prompt with its tools at each call, and for reasoning that it hides."""

    def complete(self, messages, hints=NO_HINTS):
        text = super().complete(messages, hints).text
        usage = Usage(prompt_tokens=TOOLS + length(messages), reply_tokens=REASONING + count_tokens(text), dollars=0.5)
        return Reply(text=text, usage=usage)


def test_each_token_counts_once_with_hidden_reasoning_and_what_was_printed_last(environment):
    replies = fenced("print('page ' * 200)"), fenced("print(200 * 'page ')"), fenced("print('x y ' * 90); submit(3)")
    rollout = rollout_of(runner_of(environment, Billing(*replies), max_turns=3), TASK)
    assert rollout.effort == Effort(turns=3, tokens=TOOLS + length(rollout.transcript) + 3 * REASONING, dollars=1.5)
    assert rollout.effort.size == pytest.approx((3 * rollout.effort.tokens) ** 0.5)


def said(*texts):
    return [Message(role="assistant" if text == "reply" else "user", content=text) for text in texts]


@pytest.mark.parametrize(
    ("calls", "once", "openings"),
    [
        ([["task"], ["title"], ["task", "reply", "output"]], ["task", "title", "output"], 2),
        ([["long " * 50, "task"], ["long " * 50, "summary"]], ["long " * 50, "task", "summary"], 2),
        ([["task"], ["task", "reply", "same"], ["task", "reply", "same", "reply", "same"]], ["task", *["same"] * 2], 1),
    ],
    ids=["two conversations", "a rewritten one", "the same output twice"],
)
def test_a_program_may_spread_its_work_over_conversations(calls, once, openings):
    counted = CountingModel(lambda: Billing("reply"))
    for call in calls:
        counted.complete(said(*call))
    effort = counted.effort(Attempt(), Usage(), sees_every_call=True)
    assert effort.turns == len(calls)
    assert effort.tokens == openings * TOOLS + length(said(*once)) + len(calls) * (REASONING + 1)


@pytest.mark.parametrize("is_sent_back", [False, True])
def test_a_programs_hidden_reasoning_counts_once_though_it_is_billed_again(is_sent_back):
    class Keeping(Billing):
        def complete(self, messages, hints=NO_HINTS):
            reply = super().complete(messages, hints)
            kept = is_sent_back * REASONING * sum(message.role == "assistant" for message in messages)
            return reply.model_copy(update={"usage": reply.usage + Usage(prompt_tokens=kept)})

    counted, conversation = CountingModel(lambda: Keeping("reply")), said("task", "reply", "one", "reply", "two")
    for end in (1, 3, 5):
        counted.complete(conversation[:end], Hints(asked=CallSettings()))
    tokens = counted.effort(Attempt(), Usage(), sees_every_call=True).tokens
    assert tokens == TOOLS + length(said("task", "one", "two")) + 3 * (REASONING + 1)


def test_a_function_that_calls_a_model_of_its_own_is_counted_by_its_transcript(environment):
    def agent(session):
        session.run("print('page ' * 200)")
        session.run("submit(3)")

    rollout = rollout_of(runner_of(environment, own={"agent": UserFunction("agent", agent, [])}), TASK)
    assert rollout.effort == Effort(turns=2, tokens=length(rollout.transcript), dollars=None)
    assert rollout.effort.tokens > 200


def test_a_replay_calls_no_model_so_it_says_nothing_of_effort(environment):
    runner = runner_of(environment, ScriptedModel(fenced("submit(3)")))
    recorded = rollout_of(runner, TASK)
    assert (recorded.effort.turns, runner.replay(Job(environment.start.candidate, TASK), recorded).effort) == (1, None)


def rollout(effort, score=1):
    return Rollout(task="t", candidate="c", phase="eval", status="partial", score=score, effort=effort)


def test_several_models_have_the_mean_effort_unless_one_met_a_fault():
    first, second = rollout(Effort(turns=1, tokens=100, dollars=1)), rollout(Effort(turns=2, tokens=300))
    assert mean_of([first, second]).effort == Effort(turns=1.5, tokens=200, dollars=None)
    assert mean_of([first, rollout(None, score=None)]).effort is None


@pytest.mark.parametrize("effort", [Effort(turns=2, tokens=300, dollars=0.25), None])
def test_it_is_stored(tmp_path, effort):
    with closing(create_run(tmp_path, "run")) as store:
        store.add_rollout(rollout(effort))
        assert store.rollout(1).effort == store.rollout_rows()[0].effort == effort
