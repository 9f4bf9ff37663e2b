"""What the built-in agent shows a capable model and a small local one, and the defaults that each gets."""

import pytest

from skilltune.agents.code_agent import INSTRUCTIONS, LAST_TURN, NO_CODE, NOT_SUBMITTED
from skilltune.tasks import Task
from skilltune.workspace import Config
from tests.skilltune.support.rollouts import rollout_of, runner_of
from tests.skilltune.support.scripted import ScriptedModel, fenced

TASK = Task(id="t", prompt="Add up [1, 2].", expected=3)


def roll_out(environment, *replies, model="openai/scripted", max_turns=4):
    scripted = ScriptedModel(*replies)
    runner = runner_of(environment, {model: scripted}, max_turns=max_turns)
    return rollout_of(runner, TASK), scripted.conversations


def test_what_a_capable_model_prints_while_exploring_is_not_its_answer(environment):
    looks = fenced("import abacus\nhelp(abacus.total)\nprint(abacus.total([5]))")
    rollout, asked = roll_out(environment, looks, "So it is 3.", fenced("submit(3)"))
    assert (rollout.score, len(asked)) == (1, 3)
    assert "Adds up." in asked[1][-1].content
    assert asked[2][-1].content == NOT_SUBMITTED


def test_a_printed_answer_still_stands_if_the_model_insists(environment):
    rollout, asked = roll_out(environment, fenced("print(3)"), "Done.", max_turns=9)
    assert (rollout.score, len(asked)) == (1, 3)


def test_submit_finishes_in_one_turn(environment):
    rollout, asked = roll_out(environment, fenced("submit(3)"), max_turns=2)
    assert (rollout.score, len(asked)) == (1, 1)
    assert "at most 2 replies" in asked[0][0].content
    assert not any(LAST_TURN in message.content for message in rollout.transcript)


@pytest.mark.parametrize("second", [fenced("print(2)"), "Let me think."])
def test_a_capable_model_is_told_of_its_last_turn(environment, second):
    _, asked = roll_out(environment, fenced("print(1)"), second, fenced("print(3)"), max_turns=3)
    assert [messages[-1].content.endswith(LAST_TURN) for messages in asked] == [False, False, True]


def test_a_small_local_model_gets_no_more_than_it_needs(environment):
    rollout, asked = roll_out(environment, "It is 3.", fenced("print(3)"), "Done.", model="local", max_turns=3)
    assert rollout.score == 1
    assert [message.content for message in asked[-1] if message.role != "assistant"] == [
        f"{INSTRUCTIONS}\n\n{environment.start.candidate.body}",
        TASK.prompt,
        NO_CODE,
        "Output:\n3",
    ]


def config(**sections):
    return Config.model_validate({"skill": {"path": "skill"}, "evals": {"tasks": "tasks.jsonl"}} | sections)


def limits(config):
    return config.agent.max_turns, config.sandbox.seconds, config.sandbox.output_chars


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({}, (3, 20, 4000)),
        ({"agent": {"model": ["local:1.7B", "openai/large"]}}, (3, 20, 4000)),
        ({"agent": {"model": "openai/large"}}, (20, 60, 20_000)),
        ({"agent": {"model": "handoff", "max_turns": 3}, "sandbox": {"seconds": 20}}, (3, 20, 20_000)),
        ({"agent": {"model": "openai/large", "preset": "codex"}}, (30, 60, 20_000)),
    ],
)
def test_the_defaults_suit_the_agents_model(sections, expected):
    assert limits(config(**sections)) == expected


def test_a_resumed_run_keeps_the_values_that_were_the_defaults_when_it_began():
    agent = {"model": "openai/large"}
    began = config(agent=agent | {"max_turns": 3}, sandbox={"seconds": 20, "output_chars": 4000})
    stored = Config.model_validate_json(began.model_dump_json())
    assert limits(config(agent=agent).with_defaults_of(stored)) == (3, 20, 4000)
    assert limits(config(agent=agent, sandbox={"seconds": 60}).with_defaults_of(stored)) == (3, 60, 4000)
